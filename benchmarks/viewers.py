"""Do viewers disturb a night, and how quickly does a long season serve its standings?

    python -m benchmarks.viewers [--viewers 100] [--bots 16]

It starts its own servers, on the loopback. The bots get 50 ms a move and no bank.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException
from itertools import cycle
from pathlib import Path

from benchmarks.standings import made_up_league
from referee.league.results.index import ANY_FORFEIT
from referee.league.results.queries import GameFilter, find_games, list_nights
from referee.records.layout import NIGHT_RECORD
from referee.web.site import addresses
from tests.command import command_line
from tests.league.staging import make_league
from tests.web.serving import Server, served

SECONDS_BETWEEN_LOOKS = 2  # as in live.js
LONGEST_NIGHT_SECONDS = 1800
TARGET_SECONDS = 0.2


def watch(server: Server, address: str, delay: float, is_over: threading.Event) -> list[float | None]:
    """Look at a page as a browser does. Returns the seconds of each request, or None for one that failed."""
    taken: list[float | None] = []
    etag = ""
    with server.connection() as connection:
        for _ in range(LONGEST_NIGHT_SECONDS // SECONDS_BETWEEN_LOOKS):
            if is_over.wait(SECONDS_BETWEEN_LOOKS if taken else delay):
                break
            began = time.monotonic()
            try:
                connection.request(
                    "GET", f"/{address}", None, {"If-None-Match": etag, "Accept-Encoding": "gzip"}
                )
                response = connection.getresponse()
                response.read()
                etag = response.headers.get("ETag", "")
                taken.append(time.monotonic() - began if response.status in (200, 304) else None)
            except (OSError, HTTPException):
                connection.close()
                taken.append(None)
    return taken


def night_with_viewers(folder: Path, viewers: int, bots: int) -> bool:
    names = [f"bot {number}" for number in range(bots)]
    league = make_league(folder, *(f"{name}=greedy" for name in names), points=5)
    # Most watch the standings, and a quarter the page of their own bot.
    pages = cycle(page for name in names for page in ("projector.html", "", "", addresses.bot(name)))
    night = command_line("night", "--league", folder, "--set", "move_time=50ms", "--set", "bank=0")
    is_over = threading.Event()
    with served(league) as server, ThreadPoolExecutor(viewers) as pool:
        began, cpu_before = time.monotonic(), cpu_seconds(server.process.pid)
        watchers = [
            pool.submit(watch, server, next(pages), SECONDS_BETWEEN_LOOKS * index / viewers, is_over)
            for index in range(viewers)
        ]
        try:
            subprocess.run(night, capture_output=True, check=True, timeout=LONGEST_NIGHT_SECONDS)
        finally:
            is_over.set()
        requests = [seconds for watcher in watchers for seconds in watcher.result()]
        share = (cpu_seconds(server.process.pid) - cpu_before) / (time.monotonic() - began)
    answered = [seconds for seconds in requests if seconds is not None]
    failed, forfeits = len(requests) - len(answered), len(find_games(league, GameFilter(reason=ANY_FORFEIT)))
    percentiles = statistics.quantiles(answered, n=100)
    print(
        f"{viewers} viewers during {len(find_games(league, GameFilter())):,} games: {forfeits} forfeits, "
        f"{failed} of {len(requests):,} requests failed (target: none of either)\n"
        f"  answers took {percentiles[49] * 1000:.1f} ms (median) and {percentiles[98] * 1000:.0f} ms (99%); "
        f"the server used {share:.1%} of a core",
        flush=True,
    )
    return not failed and not forfeits


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def long_season(folder: Path, games: int = 50_000, bots: int = 25, changes: int = 5) -> bool:
    league = made_up_league(folder, bots, games)
    latest = league.nights_folder / list_nights(league)[-1].id
    latest.mkdir(parents=True)
    (latest / NIGHT_RECORD).touch()  # the front page looks for it, but shows only what the database holds
    with served(league) as server:
        fresh = [seconds_after_a_change(server) for _ in range(changes)]
        again = [timed(server)[0] for _ in range(20)]
    print(
        f"Standings of a season of {games:,} games: {statistics.median(fresh) * 1000:.0f} ms (median) and "
        f"{max(fresh) * 1000:.0f} ms (worst) when all is made afresh (target: under 200 ms), "
        f"{statistics.median(again) * 1000:.1f} ms after that"
    )
    return max(fresh) < TARGET_SECONDS


def seconds_after_a_change(server: Server) -> float:
    """Change every night, so that nothing that the server has kept is of use, and time the first new page."""
    _, before = timed(server)
    with server.league.database() as db:
        db.executescript(
            """BEGIN;
               UPDATE standings SET standing = json_set(standing, '$.games_won', random() & 0xFFFF);
               UPDATE nights SET revision = revision + 1;
               COMMIT;"""
        )
    for _ in range(300):
        time.sleep(0.2)
        seconds, page = timed(server)
        if page != before:
            return seconds
    raise TimeoutError("the standings never changed")


def timed(server: Server) -> tuple[float, bytes]:
    began = time.monotonic()
    answer = server.ask("")
    assert answer.status == 200
    return time.monotonic() - began, answer.body


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--viewers", type=int, default=100)
    parser.add_argument("--bots", type=int, default=16)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        held = [
            night_with_viewers(Path(folder, "night"), options.viewers, options.bots),
            long_season(Path(folder, "season")),
        ]
    sys.exit(0 if all(held) else 1)


if __name__ == "__main__":
    main()
