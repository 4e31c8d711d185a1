"""The schedule and the score of a match. Games 2k − 1 and 2k are deal k, with the bots' seats swapped."""

from collections.abc import Iterator
from typing import NamedTuple

from referee.scoring.pairs import Pairs
from referee.scoring.results import GameResult, Reason
from referee.scoring.series import Batch
from referee.scoring.sprt import Hypothesis, Sprt

_MOST_DEALS_IN_A_BATCH = 50
"""Enough to pay for starting the bots, and few enough that pairs are soon complete."""


class MatchGame(NamedTuple):
    number: int
    attempt: int
    winner: int | None  # 0 for the match's first bot, wherever it sat
    reason: Reason


def deal_of(game: int) -> int:
    return (game + 1) // 2


def is_mirrored(game: int) -> bool:
    """The match's first bot has seat 1."""
    return game % 2 == 0


def batches(games: int, tables: int) -> Iterator[Batch]:
    """Each batch of deals, and then its mirror. Bots start afresh for a batch, so none sees a deal twice."""
    batches_at_once = max(1, (tables + 1) // 2)
    span = 2 * min(-(-deal_of(games) // batches_at_once), _MOST_DEALS_IN_A_BATCH)
    for number, first in enumerate(range(1, games + 1, span), start=1):
        numbers = range(first, min(first + span, games + 1))
        yield Batch(f"batch-{number}", numbers[0::2])
        if len(numbers) > 1:
            yield Batch(f"batch-{number}-mirror", numbers[1::2])


class MatchScore:
    """Counts games in schedule order. In the order of finishing, short games would bias a test's stop."""

    def __init__(self, planned: int, sprt: Sprt | None = None) -> None:
        self.planned = planned
        self.sprt = sprt
        self.games: list[MatchGame] = []
        self.wins = [0, 0]
        self.forfeits = [0, 0]
        self.pairs = Pairs()
        self.accepted: Hypothesis | None = None
        self._early: dict[int, GameResult] = {}

    @property
    def draws(self) -> int:
        return sum(game.reason is Reason.DRAW for game in self.games)

    @property
    def played(self) -> int:
        """With the games that wait for an earlier one before they are counted."""
        return len(self.games) + len(self._early)

    @property
    def win_rate(self) -> float | None:
        """The first bot's, with half a game for a draw."""
        return (1 + (self.wins[0] - self.wins[1]) / len(self.games)) / 2 if self.games else None

    @property
    def ended_by_no_start(self) -> bool:
        return bool(self.games) and self.games[-1].reason is Reason.NO_START

    @property
    def is_over(self) -> bool:
        return len(self.games) == self.planned or self.accepted is not None or self.ended_by_no_start

    def record(self, result: GameResult) -> None:
        if result.reason is not Reason.VOID:
            self._early[result.number] = result
        while not self.is_over and (due := self._early.pop(len(self.games) + 1, None)):
            self._count(due)

    def _count(self, result: GameResult) -> None:
        seats = (1, 0) if is_mirrored(result.number) else (0, 1)
        for bot, seat in enumerate(seats):
            self.wins[bot] += result.winner == seat
            self.forfeits[bot] += result.is_forfeit_by(seat)
        winner = None if result.winner is None else seats.index(result.winner)
        self.games.append(MatchGame(result.number, result.attempt, winner, result.reason))
        if is_mirrored(result.number) and not self.ended_by_no_start:
            points = [0.5 if game.winner is None else 1 - game.winner for game in self.games[-2:]]
            self.pairs = self.pairs.after(sum(points))
            self.accepted = self.sprt.accepted(self.pairs) if self.sprt else None
