"""How much quicker are the rules than those of the durakgame package, over random games?

    python -m benchmarks.rules

Both play the same game, with draws and six attacks at most, and each shuffles in its own way.
"""

import random
import time
from collections.abc import Callable
from typing import NamedTuple

import durakgame

from referee.durak import Rules, deal, shuffled_deck

_RULES = Rules(ending="draw", attack_limit=6)
_THEIR_RULES = durakgame.GameConfiguration(MaxTossBD=6)


class Speeds(NamedTuple):
    """Games in a second of CPU time."""

    ours: float
    durakgame: float

    @property
    def ratio(self) -> float:
        return self.ours / self.durakgame


class _TheirRandomPlayer(durakgame.Player):
    def nextMove(self, state: durakgame.GameState, options: list[durakgame.Move]) -> int:  # noqa: N802
        # After a take it offers to pile on. The first option declines.
        return 0 if state.table.isForfeited else random.randrange(len(options))


def measure_rules(games: int = 100, rounds: int = 10) -> Speeds:
    """The engines take turns, and the best round of each counts, so that a busy moment harms neither."""
    times = [(_cpu_seconds(_our_game, games), _cpu_seconds(_their_game, games)) for _ in range(rounds)]
    return Speeds(*(games / min(each) for each in zip(*times, strict=True)))


def _cpu_seconds(play: Callable[[], None], games: int) -> float:
    random.seed(0)
    began = time.process_time()
    for _ in range(games):
        play()
    return time.process_time() - began


def _our_game() -> None:
    state = deal(shuffled_deck(random.randbytes(32)), 0, _RULES)
    while moves := state.legal_moves():
        state = state.play(moves[random.randrange(len(moves))])


def _their_game() -> None:
    durakgame.play(_TheirRandomPlayer(), _TheirRandomPlayer(), gameConfig=_THEIR_RULES)


if __name__ == "__main__":
    speeds = measure_rules()
    print(f"ours: {speeds.ours:,.0f} games a second; durakgame: {speeds.durakgame:,.0f}")
    print(f"{speeds.ratio:.2f}× as quick (target: 3×)")
