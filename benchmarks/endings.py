"""How many endings between the sample bots are solved within a second of CPU time each?

    python -m benchmarks.endings

An ending is solved when every move that was made with the stock empty is judged.
"""

import argparse
import itertools
import statistics
import time

from referee.durak import Rules
from referee.records.endings import solve_ending
from referee.sdk.practice import play_games
from tests.samples.strategies import strategy_of

_BOTS = ("random", "greedy", "counter")
_EFFORT = 1_000_000  # more than a second's worth


def measure(rules: Rules, games: int) -> list[float]:
    """The seconds that each ending took, and infinity for one that was not solved."""
    pairs = list(itertools.combinations_with_replacement(_BOTS, 2))
    seconds = []
    for first, second in pairs:
        strategies = strategy_of(first), strategy_of(second)
        for game in play_games(*strategies, -(-games // len(pairs)), seed=first + second, rules=rules):
            began = time.process_time()
            ending_from, solved_from, _ = solve_ending(game.replay, _EFFORT)
            if ending_from:
                seconds.append(time.process_time() - began if solved_from == ending_from else float("inf"))
    return seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--games", type=int, default=204)
    parser.add_argument("--preset", default="classic")
    arguments = parser.parse_args()
    times = measure(Rules.preset(arguments.preset), arguments.games)
    quick = sum(seconds <= 1 for seconds in times)
    print(f"{quick} of {len(times)} endings within a second: {quick / len(times):.0%} (target: 90%)")
    print(f"The median ending took {statistics.median(times) * 1000:.0f} ms.")
