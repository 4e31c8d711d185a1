"""What does syncing cost a night, and how many tables can one coordinator feed?

    python -m benchmarks.coordinator [BOTS [ROUNDS]]

The bots are copies of the C lines starter, the quickest that there is. The leagues are under build/, so it is
the checkout's disk that is measured. It takes three minutes.

A game's cost is the coordinator's CPU time and its waits for the disk, since it does one thing at a time.
The numbers of tables follow from that: no night of that size is played.
"""

import json
import math
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import dask
import psutil  # it comes with Dask

from referee.api import League, Venue, play_night, submit
from referee.runner.cluster import tables, tasks
from tests.command import CHECKOUT, command_line
from tests.league.staging import replays_in
from tests.processes import wait_until

# In place of the C library's, and so for the tables and SQLite too.
_NO_SYNCS = "int fsync(int file) { return 0; } int fdatasync(int file) { return 0; }"
_LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


class Cost(NamedTuple):
    """For a game, in seconds."""

    wall: float
    cpu: float
    disk: float
    scheduler: float
    tasks: float  # how many of Dask's

    @property
    def coordinator(self) -> float:
        return self.cpu + self.disk


@contextmanager
def copy_of(league: League) -> Iterator[League]:
    copy = shutil.copytree(league.folder, league.folder.with_name("copy"), symlinks=True)
    subprocess.run(["sync", "--file-system", copy], check=True)  # or this night would pay for the last
    yield League(copy)
    shutil.rmtree(copy)


def seconds_of_night(league: League, env: dict[str, str]) -> float:
    with copy_of(league) as copy:
        began, words = time.monotonic(), command_line("night", "--seed", "bench", "--league", copy.folder)
        subprocess.run(words, env=os.environ | env, capture_output=True, check=True)
        return time.monotonic() - began


def compare_syncing(league: League, rounds: int) -> None:
    library = league.folder.with_name("no-syncs.so")
    subprocess.run(["cc", "-shared", "-xc", "-o", library, "-"], input=_NO_SYNCS, text=True, check=True)
    sides = {"on": {}, "off": {"LD_PRELOAD": str(library)}}
    # Only the stand-in can sync a file that is not open.
    subprocess.run([sys.executable, "-c", "import os; os.fsync(99)"], env=sides["off"], check=True)
    pairs = [
        {side: seconds_of_night(league, sides[side]) for side in sorted(sides, reverse=number % 2 == 1)}
        for number in range(rounds)
    ]
    ratios = [pair["on"] / pair["off"] for pair in pairs]
    on, off = (statistics.median(pair[side] for pair in pairs) for side in sides)
    print(
        f"A night with its syncs against none: {statistics.median(ratios):.2f}×, from {min(ratios):.2f}× to "
        f"{max(ratios):.2f}× (target: at most 1.1×); {on:.1f} s and {off:.1f} s",
        flush=True,
    )


def cost_of_game(league: League, venue: Venue, scheduler: psutil.Process | None = None) -> tuple[Cost, float]:
    """On one table, from the night's first game to its last. Also gives the moves in a game."""
    waited, begun, readings = 0.0, 0, []
    fsync, run_on = os.fsync, tables._run_on

    def timed_fsync(file: int) -> None:
        nonlocal waited
        began = time.monotonic() - time.thread_time()
        fsync(file)
        waited += time.monotonic() - time.thread_time() - began

    def counted_run_on(*arguments):
        nonlocal begun
        begun += 1
        return run_on(*arguments)

    def read(progress) -> None:
        if progress.games_played == 1 or progress.series_over == progress.series_expected:
            theirs = sum(scheduler.cpu_times()[:2]) if scheduler else 0
            readings.append(Cost(time.monotonic(), time.process_time(), waited, theirs, begun))

    with (
        copy_of(league) as copy,
        mock.patch("os.fsync", timed_fsync),
        mock.patch.object(tables, "_run_on", counted_run_on),
    ):
        night = play_night(copy, seed="bench", venue=venue, on_progress=read)
        moves = [len(replay.moves) for replay in replays_in(night.folder)]
    cost = Cost(*((last - first) / (len(moves) - 1) for first, last in zip(*readings, strict=True)))
    return cost, statistics.mean(moves)


@contextmanager
def dask_cluster(folder: Path) -> Iterator[tuple[str, psutil.Process]]:
    """With TLS, by the manual's recipe. Gives the scheduler's address and process."""
    recipe = (CHECKOUT / "docs/guides/use-a-cluster.md").read_text().split("```sh")[1].split("```")[0]
    env = os.environ | {"HOME": str(folder)}
    subprocess.run(["sh", "-ec", recipe], env=env, capture_output=True, check=True)
    with ExitStack() as cleanup:
        cleanup.callback(dask.config.refresh)
        dask.config.refresh(paths=[str(folder / ".config/dask")])
        about = folder / "scheduler.json"

        def start(*words: str) -> psutil.Process:
            command = [sys.executable, "-m", "dask", *words, "--protocol=tls", "--scheduler-file", about]
            process = psutil.Popen([*command, *_LOOPBACK], env=env, stderr=subprocess.DEVNULL)
            cleanup.enter_context(process)
            cleanup.callback(process.kill)
            return process

        scheduler = start("scheduler", "--port=0")
        wait_until(lambda: about.exists() and about.read_text().rstrip().endswith("}"))
        start("worker", "--nthreads=1", "--no-nanny", f"--local-directory={folder}")
        yield json.loads(about.read_text())["address"], scheduler


def count_tables(league: League) -> None:
    here, moves = cost_of_game(league, Venue(jobs=1))
    print(
        f"On one machine a game costs the coordinator {here.coordinator * 1000:.1f} ms "
        f"({here.disk * 1000:.1f} ms of it for the disk), and takes a table {here.wall * 1000:.1f} ms "
        f"for {moves:.0f} moves. So it feeds {here.wall / here.coordinator:.1f} tables of instant bots, "
        f"or {moves / here.coordinator:,.0f} at 1 s a move",
        flush=True,
    )
    with dask_cluster(league.folder.parent) as (address, scheduler):
        there, _ = cost_of_game(league, Venue(scheduler=address), scheduler)
    # A slow game takes many tasks, since each waits only so long for it.
    slow_tasks = math.ceil(moves / tasks._SECONDS_TO_WAIT_FOR_A_GAME)
    task, schedulers_task = (there.cpu - here.cpu) / there.tasks, there.scheduler / there.tasks
    slow_game = max(here.coordinator + slow_tasks * task, slow_tasks * schedulers_task)
    print(
        f"On Dask it costs the coordinator {there.coordinator * 1000:.1f} ms and the scheduler "
        f"{there.scheduler * 1000:.1f} ms, in {there.tasks:.2f} tasks. At 1 s a move it takes {slow_tasks} "
        f"tasks, which cost the busier of the two {slow_game * 1000:.0f} ms. So they feed "
        f"{here.wall / max(there.coordinator, there.scheduler):.1f} tables of instant bots, "
        f"or {moves / slow_game:,.0f} at 1 s a move"
    )


def main(bots: int = 20, rounds: int = 5) -> None:
    (build := CHECKOUT / "build").mkdir(exist_ok=True)
    if subprocess.check_output(["stat", "-fc%T", build], text=True).strip() in ("tmpfs", "ramfs"):
        sys.exit(f"{build} is in memory, where a sync costs nothing. Put the checkout on a disk.")
    with tempfile.TemporaryDirectory(dir=build) as folder:
        league = League.create(Path(folder, "league"))
        for number in range(bots):
            submit(league, CHECKOUT / "sample_bots/lines/c", name=f"bot {number}", check=False)
        compare_syncing(league, rounds)
        count_tables(league)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
