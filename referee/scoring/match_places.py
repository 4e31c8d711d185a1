"""What a match says about three or more bots. Its unit is a deal, played once with each bot in each seat."""

from collections import Counter
from collections.abc import Sequence
from math import comb

from referee.scoring.means import Mean, mean_of
from referee.scoring.pairs import FEWEST_DEALS
from referee.scoring.results import shared_evenly


class DealPlaces:
    """Each bot's mean place in each complete deal."""

    def __init__(self, bots: int) -> None:
        self._bots = bots
        self._deals: Counter[tuple[float, ...]] = Counter()

    @property
    def total(self) -> int:
        return self._deals.total()

    def add(self, games: Sequence[Sequence[int]]) -> None:
        """The places, by bot, in each game of one deal."""
        by_bot = zip(*map(shared_evenly, games), strict=True)
        self._deals[tuple(sum(places) / len(games) for places in by_bot)] += 1

    def mean_place(self, bot: int) -> Mean | None:
        """None before the first deal is complete."""
        return mean_of((places[bot], count) for places, count in self._deals.items())

    def is_ahead(self, bot: int, other: int) -> bool:
        """Beyond chance. Among equals, 5 matches in 100 at most would find any bot ahead of any other."""
        leads = ((places[other] - places[bot], count) for places, count in self._deals.items())
        lead = mean_of(leads, doubt=0.05 / comb(self._bots, 2))
        return lead is not None and self.total >= FEWEST_DEALS and lead.value > (lead.error or 0)
