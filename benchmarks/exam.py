"""Is an exam's time linear in its games, and its memory flat?

    python -m benchmarks.exam [GAMES]

All bots are copies of the C lines starter, so nearly all the time is the referee's. Each student plays 200
games against one house bot, unless told otherwise. It takes ten minutes.
"""

import sys

from benchmarks.nights import measure_night
from referee.base.units import format_size
from tests.command import CHECKOUT

_BOT = str(CHECKOUT / "sample_bots/lines/c")


def main(games: int = 200) -> None:
    before, large, after = (measure_night(bots, 2, _BOT, games) for bots in (20, 200, 20))
    small_ms = [1000 * exam.seconds / (20 * games) for exam in (before, after)]
    large_ms = 1000 * large.seconds / (200 * games)
    ratio = 2 * large_ms / sum(small_ms)
    print(
        f"200 students against 20, for each game: {ratio:.2f}× (target: at most 1.1×); {large_ms:.1f} ms "
        f"on two tables, against {small_ms[0]:.1f} ms before and {small_ms[1]:.1f} ms after"
    )
    print(
        f"200 students against 20, memory: {large.peak_memory / before.peak_memory:.2f}× "
        f"(target: at most 1.2×); {format_size(large.peak_memory)} and {format_size(before.peak_memory)}"
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
