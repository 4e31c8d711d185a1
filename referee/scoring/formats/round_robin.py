"""Everybody plays everybody, once in each leg."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from referee.scoring.formats.scheduler import Draw, Scheduler
from referee.scoring.series import Pairing
from referee.scoring.standings import Played

STAGE = "round-robin"


@dataclass(frozen=True)
class RoundRobin(Scheduler):
    legs: int

    def series_count(self, entrants: int) -> int:
        return self.legs * entrants * (entrants - 1) // 2

    def draw(self, results: Played) -> Draw | None:
        if results.series:
            return None
        rounds = list(_circle(results.entrants))
        return Draw(
            [
                Pairing(STAGE, number, leg, board, (first, second) if leg % 2 else (second, first))
                for leg in range(1, self.legs + 1)
                for number, pairs in enumerate(rounds, start=(leg - 1) * len(rounds) + 1)
                for board, (first, second) in enumerate(pairs, start=1)
            ]
        )


def _circle(entrants: Sequence[str]) -> Iterator[list[tuple[str, str]]]:
    """The circle method. Nobody plays twice in a round, so a night in progress is fair to look at."""
    ring = list(range(len(entrants) + len(entrants) % 2))
    for _ in range(len(ring) - 1):
        pairs = (sorted((ring[i], ring[-1 - i])) for i in range(len(ring) // 2))
        # In an odd field, whoever faces the empty chair sits out.
        yield [(entrants[better], entrants[worse]) for better, worse in pairs if worse < len(entrants)]
        ring.insert(1, ring.pop())
