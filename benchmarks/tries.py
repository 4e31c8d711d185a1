"""How soon does a try show a game, and does a whole class get through at once?

    python -m benchmarks.tries [--students 30] [--repeats 5]

It starts its own servers, on the loopback. The bot is the Python starter, as it is and with 25 ms of thought
for each move. Its games alone are a match of as many as a try has, at one table that is already open.
A try is timed through HTTP up to the first game's storyboard, and in Chromium up to its painted table.
"""

import argparse
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from playwright.sync_api import Page, sync_playwright

from referee.api import League, Venue, play_match
from referee.bots.starters import sample_path
from referee.runner.trying import MOST_GAMES
from tests.league.staging import make_league
from tests.organiser import invite
from tests.processes import wait_until
from tests.web.serving import Answer, Server, served

TARGET_SECONDS, TARGET_RATIO, TARGET_SECONDS_TO_GIVE_WAY = 3, 2, 1
SECONDS_OF_READING = 5  # between opening the page and the first try
STARTER = (sample_path("greedy").parent / "lines" / "python" / "bot.py").read_text()
_FIRST_LINE = "    trump = request.trump_card[1]\n"


def thinking(seconds: float) -> str:
    assert _FIRST_LINE in STARTER
    return STARTER.replace(_FIRST_LINE, f"    import time; time.sleep({seconds})\n{_FIRST_LINE}")


def succeeded(answer: Answer) -> Answer:
    if answer.status >= 300:
        sys.exit(f"A request failed with {answer.status}: {answer.body!r}")
    return answer


def follow(server: Server, token: str, bot: str) -> tuple[float, list[Any]]:
    """As the page does. Returns the seconds to the first storyboard, and all the news up to the verdict."""
    began, seconds = time.monotonic(), 0.0
    news = [succeeded(server.upload(token, bot.encode(), purpose="try", opponent="greedy")).json]
    path = f"api/v1/uploads/{news[0]['id']}"
    while news[-1]["stage"] != "done":
        time.sleep(1 if news[-1]["ahead"] > 1 else 0.25)
        news.append(succeeded(server.ask(path, token)).json)
        if news[-1]["games"] and not seconds:
            succeeded(server.ask(f"{path}/games/1", token))
            seconds = time.monotonic() - began
    if news[-1]["problem"]:
        sys.exit(f"A try failed: {news[-1]['problem']}")
    return seconds, news


def through_http(server: Server, token: str, bot: str) -> float:
    return follow(server, token, bot)[0]


def on_the_page(page: Page, bot: str) -> float:
    page.get_by_role("textbox", name="Code").fill(bot)
    page.get_by_label("Opponent").select_option("greedy")
    shown = page.evaluate("document.querySelector('iframe')?.src ?? ''")
    began = time.monotonic()
    page.click("#try-draft")
    page.wait_for_function(
        """(shown) => [...document.querySelectorAll("iframe")].some(
          (frame) => frame.src !== shown && frame.contentDocument?.querySelector(".card"))""",
        arg=shown,
    )
    seconds = time.monotonic() - began
    page.locator("#trying").wait_for(state="hidden")
    return seconds


def alone(league: League, bot: str) -> float:
    (path := league.folder.parent / "bot.py").write_text(bot)
    with Venue(jobs=1).kept_open() as venue:
        play = partial(play_match, path, "greedy", conditions=league.settings().conditions, venue=venue)
        play(games=2)
        began = time.monotonic()
        play(games=MOST_GAMES)
        return time.monotonic() - began


def report(what: str, measure: Callable[[], float], repeats: int, games_alone: float) -> bool:
    taken, target = [measure() for _ in range(repeats)], max(TARGET_SECONDS, TARGET_RATIO * games_alone)
    print(
        f"{what}: a game after {statistics.median(taken):.2f} s (median), at most {max(taken):.2f} s "
        f"(target: {target:.1f} s; its games alone take {games_alone:.2f} s)",
        flush=True,
    )
    return max(taken) <= target


def crowd(server: Server, students: int) -> bool:
    tokens = [invite(server.league, f"student-{number}") for number in range(students)]
    with ThreadPoolExecutor(students) as threads:
        waits, news = zip(*threads.map(lambda token: follow(server, token, STARTER), tokens), strict=True)
    places = [[each["ahead"] for each in own if each["stage"] == "waiting"] for own in news]
    print(
        f"{students} at once: none of {sum(map(len, news)) + students} requests failed; "
        f"{sum(map(bool, places))} saw a place in the queue, the last of them {1 + max(chain(*places))}; "
        f"a game after {statistics.median(waits):.1f} s (median), at most {max(waits):.1f} s",
        flush=True,
    )
    return sum(map(bool, places)) >= students - 1  # the first may be played at once


def giving_way(server: Server, token: str) -> bool:
    upload = server.upload(token, thinking(5).encode(), purpose="try")
    wait_until(lambda: server.news(token, upload)["digest"])
    time.sleep(1)
    began = time.monotonic()
    with server.league.locks.night():
        seconds = time.monotonic() - began
    print(f"A night waits {seconds:.2f} s for a slow try (target: {TARGET_SECONDS_TO_GIVE_WAY} s)")
    return seconds <= TARGET_SECONDS_TO_GIVE_WAY


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--students", type=int, default=30)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        league = make_league(Path(folder, "league"))
        token, bots = invite(league, "ada"), {"The starter": STARTER, "A slower bot": thinking(0.025)}
        seconds = {name: alone(league, bot) for name, bot in bots.items()}
        found = shutil.which("chromium-headless-shell") or shutil.which("chromium")
        page = playwright.chromium.launch(executable_path=found, args=["--disable-gpu"]).new_page()
        with served(league) as server:
            page.goto(f"{server.url}enter.html#{token}")
            time.sleep(SECONDS_OF_READING)
            first = partial(on_the_page, page, STARTER)
            held = [
                report(
                    f"A server's first try, {SECONDS_OF_READING} s after the page opens",
                    first,
                    1,
                    seconds["The starter"],
                )
            ]
            for name, bot in bots.items():
                for way, measure in (
                    ("through HTTP", partial(through_http, server, token, bot)),
                    ("on the page", partial(on_the_page, page, bot)),
                ):
                    held.append(report(f"{name}, {way}", measure, options.repeats, seconds[name]))
            held += [crowd(server, options.students), giving_way(server, token)]
    sys.exit(0 if all(held) else 1)


if __name__ == "__main__":
    main()
