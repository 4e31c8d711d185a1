"""The gauntlet: one challenger plays each of the others, and in each leg has it once in each other seat.

House bots are yardsticks. Each plays a gauntlet against everyone, and the table takes no notice of it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from referee.scoring.formats.scheduler import Draw, Scheduler
from referee.scoring.series import Pairing
from referee.scoring.standings import Played, Standing

STAGE = "gauntlet"

HOUSE_STAGE = "house"
"""It has a round for each house bot, which is the first side of each of that round's series."""


def _gauntlet_tables(challenger: str, others: Sequence[str], sides: int) -> list[tuple[str, ...]]:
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
        tables = _gauntlet_tables(self.challenger, others, self.sides)
        return Draw(
            [
                Pairing(STAGE, leg, leg, board, table if leg % 2 else table[::-1])
                for leg in range(1, self.legs + 1)
                for board, table in enumerate(tables, start=1)
            ]
        )


@dataclass(frozen=True)
class WithHouse:
    contest: Scheduler  # among the others
    house: Sequence[str]

    def series_count(self, entrants: int) -> int:
        others = entrants - len(self.house)
        return self.contest.series_count(others) + others * len(self.house)

    def draw(self, results: Played) -> Draw | None:
        contest = self._without_house(results)
        draw = self.contest.draw(contest)
        if results.series or draw is None:
            return draw
        pairings = [
            Pairing(HOUSE_STAGE, number, 1, board, table)
            for number, bot in enumerate(self.house, start=1)
            for board, table in enumerate(_gauntlet_tables(bot, contest.entrants, results.sides), start=1)
        ]
        return Draw([*draw.pairings, *pairings], draw.byes)

    def standings(self, results: Played) -> list[Standing]:
        return self.contest.standings(self._without_house(results))

    def _without_house(self, results: Played) -> Played:
        house = set(self.house)
        return replace(
            results,
            entrants=[bot for bot in results.entrants if bot not in house],
            series=[series for series in results.series if series.pairing.stage != HOUSE_STAGE],
        )
