"""How soon is a game's page usable on a slow phone?

    python -m benchmarks.game_page [--loads 7]

It serves a league on the loopback, and opens a game in Chromium with an empty cache. The phone is that of
Lighthouse: 150 ms for a round trip, 1.6 Mbit/s, and a processor four times slower than this one. A page is
usable once the table is painted and its controls work. That wants a quiet machine. A busy one disturbs the
CPU time of a load at full speed less, so that is given too. It includes what is drawn just after the table.
"""

import argparse
import shutil
import statistics
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from playwright.sync_api import Browser, sync_playwright

from referee.league.results.queries import GameFilter, find_games
from referee.web.site import addresses
from tests.records.staging import league_of, play
from tests.web.serving import served

TARGET_MS = 1000
TABLES = {"two players": (2, []), "five, perevodnoy": (5, ["rules.preset=perevodnoy", "rules.players=5"])}

_NETWORK = {"offline": False, "latency": 150, "downloadThroughput": 200_000, "uploadThroughput": 93_750}
# The viewer listens before it draws. A timer that is set in a frame fires after that frame is painted.
_STOPWATCH = """window.usable = new Promise((resolve) => new MutationObserver((_, observer) => {
  if (!document.querySelector(".card")) return;
  observer.disconnect();
  requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
}).observe(document, { childList: true, subtree: true }));"""


class Load(NamedTuple):
    usable_ms: float
    cpu_ms: float  # of the page's main thread
    kilobytes: float


def load(browser: Browser, url: str, *, throttled: bool) -> Load:
    with browser.new_context(viewport={"width": 360, "height": 740}, is_mobile=True, has_touch=True) as phone:
        page = phone.new_page()
        page.add_init_script(_STOPWATCH)
        tools = phone.new_cdp_session(page)
        tools.send("Performance.enable", {"timeDomain": "threadTicks"})
        if throttled:
            tools.send("Network.enable")
            tools.send("Network.emulateNetworkConditions", _NETWORK)
            tools.send("Emulation.setCPUThrottlingRate", {"rate": 4})
        page.goto(url, wait_until="commit")
        usable_ms = page.evaluate("usable")
        metrics = {each["name"]: each["value"] for each in tools.send("Performance.getMetrics")["metrics"]}
        sizes = page.evaluate("performance.getEntries().map((entry) => entry.transferSize ?? 0)")
        page.keyboard.press("ArrowRight")
        assert page.inner_text("#counter").startswith("1 /")
        return Load(usable_ms, 1000 * metrics["TaskDuration"], sum(sizes) / 1000)


def measure(browser: Browser, folder: Path, table: str, loads: int) -> bool:
    seats, settings = TABLES[table]
    league = league_of(folder, [f"bot-{seat}" for seat in range(seats)])
    play(league, "series.points=1", *settings)
    game = max(find_games(league, GameFilter()), key=lambda game: game.moves)
    with served(league) as server:
        url = server.url + addresses.game(game.replay)
        work = load(browser, url, throttled=False)  # which also has the server make its pages
        taken = [load(browser, url, throttled=True).usable_ms for _ in range(loads)]
    median = statistics.median(taken)
    print(
        f"{table}, {game.moves} moves: usable after {median:.0f} ms (median), from {min(taken):.0f} to "
        f"{max(taken):.0f} ms (target: under {TARGET_MS} ms)\n"
        f"  at full speed, {work.cpu_ms:.0f} ms of CPU time in the main thread; {work.kilobytes:.0f} kB",
        flush=True,
    )
    return median < TARGET_MS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--loads", type=int, default=7)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        # The whole browser also opens a window for each load, on the same cores, which adds about 0.15 s.
        found = shutil.which("chromium-headless-shell") or shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=found, args=["--disable-gpu"])
        held = [measure(browser, Path(folder, str(n)), name, options.loads) for n, name in enumerate(TABLES)]
    sys.exit(0 if all(held) else 1)


if __name__ == "__main__":
    main()
