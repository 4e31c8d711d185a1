"""One challenger plays each of the others, and in each leg has it once in each other seat."""

from collections.abc import Sequence
from dataclasses import dataclass

from referee.scoring.formats.scheduler import Draw, Scheduler
from referee.scoring.series import Pairing
from referee.scoring.standings import Played

STAGE = "gauntlet"


def gauntlet_tables(challenger: str, others: Sequence[str], sides: int) -> list[tuple[str, ...]]:
    ring = [*others, *others]
    return [(challenger, *ring[start : start + sides - 1]) for start in range(len(others))]


@dataclass(frozen=True)
class Gauntlet(Scheduler):
    challenger: str
    legs: int
    sides: int = 2

    def series_count(self, entrants: int) -> int:
        return self.legs * (entrants - 1)

    def draw(self, results: Played) -> Draw | None:
        if results.series:
            return None
        others = [bot for bot in results.entrants if bot != self.challenger]
        tables = gauntlet_tables(self.challenger, others, self.sides)
        return Draw(
            [
                Pairing(STAGE, leg, leg, board, table if leg % 2 else table[::-1])
                for leg in range(1, self.legs + 1)
                for board, table in enumerate(tables, start=1)
            ]
        )
