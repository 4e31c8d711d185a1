"""Does a season's fiftieth night start as fast as its second?

    python -m benchmarks.season [BOTS]

A start is all that `referee night` does before it seats a table. The earlier nights are really played.
"""

import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from referee.api import League, play_night
from referee.league.nights.integrity import in_charge
from tests.command import command_line
from tests.league.copying import stand_in
from tests.league.staging import make_league

_ROUNDS = 7
_STOP_BEFORE_PLAY = """
import os
from referee.league.nights.play import NightInPlay
NightInPlay.play = lambda *_: os._exit(0)
"""


def cpu_seconds_to_start(league: Path) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        copy = stand_in(league, Path(scratch, "league")).folder
        with in_charge(League(copy)):  # a copy's records are all read once, unlike those of a league in use
            before = _cpu_seconds_of_children()
        command = command_line("night", "--league", copy, prelude=_STOP_BEFORE_PLAY)
        subprocess.run(command, check=True, capture_output=True)
        return _cpu_seconds_of_children() - before


def _cpu_seconds_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main(bots: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        young, old = Path(scratch, "young"), Path(scratch, "old")
        league = make_league(old, *(f"bot {number}=greedy" for number in range(bots)), points=1)
        play_night(league)
        shutil.copytree(old, young, symlinks=True)
        for _ in range(48):
            play_night(league)
        pairs = [(cpu_seconds_to_start(young), cpu_seconds_to_start(old)) for _ in range(_ROUNDS)]
    ratios = sorted(fiftieth / second for second, fiftieth in pairs)
    second, fiftieth = map(statistics.median, zip(*pairs, strict=True))
    print(
        f"The start of night 50 against night 2, with {bots} bots: {statistics.median(ratios):.2f}×, from "
        f"{ratios[0]:.2f}× to {ratios[-1]:.2f}× (target: at most 1.1×); "
        f"{fiftieth:.2f} s and {second:.2f} s of CPU"
    )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 4)
