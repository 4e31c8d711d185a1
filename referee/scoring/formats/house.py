"""House bots are yardsticks. Each plays a gauntlet against everyone, and the table takes no notice of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from referee.scoring.formats.gauntlet import gauntlet_tables
from referee.scoring.formats.scheduler import Draw, Scheduler
from referee.scoring.series import Pairing
from referee.scoring.standings import Played, Standing

HOUSE_STAGE = "house"
"""It has a round for each house bot, which is the first side of each of that round's series."""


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
            for board, table in enumerate(gauntlet_tables(bot, contest.entrants, results.sides), start=1)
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
