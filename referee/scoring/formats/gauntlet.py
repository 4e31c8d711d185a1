"""One challenger plays each of the others, once in each leg."""

from dataclasses import dataclass

from referee.scoring.formats.scheduler import Draw
from referee.scoring.series import Pairing
from referee.scoring.standings import Results, Standing, rank_by_series_won

STAGE = "gauntlet"


@dataclass(frozen=True)
class Gauntlet:
    challenger: str
    legs: int

    def series_count(self, entrants: int) -> int:
        return self.legs * (entrants - 1)

    def draw(self, results: Results) -> Draw | None:
        if results.series:
            return None
        pairs = [(self.challenger, bot) for bot in results.entrants if bot != self.challenger]
        return Draw(
            [
                Pairing(STAGE, leg, leg, board, (first, second) if leg % 2 else (second, first))
                for leg in range(1, self.legs + 1)
                for board, (first, second) in enumerate(pairs, start=1)
            ]
        )

    def standings(self, results: Results) -> list[Standing]:
        return rank_by_series_won(results)
