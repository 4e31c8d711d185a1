"""The geometry of the plots of ratings. Places are percentages, so a plot fits any width with sharp text."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from referee.scoring.ratings import Rating

_MARGIN = 4  # percent
_MOST_TICKS = 6
_MOST_NIGHT_LABELS = 10


class Axis(NamedTuple):
    """A range of Elo with round ends."""

    low: int
    high: int
    step: int

    @staticmethod
    def around(ratings: Iterable[Rating], *, errors: bool = True) -> "Axis":
        ends = [rating.elo + side * rating.error * errors for rating in ratings for side in (-1, 1)]
        low, high = min([*ends, -1]), max([*ends, 1])
        steps = (digit * 10**power for power in range(1, 9) for digit in (1, 2, 5))
        step = next(step for step in steps if math.ceil(high / step) - math.floor(low / step) <= _MOST_TICKS)
        return Axis(math.floor(low / step) * step, math.ceil(high / step) * step, step)

    @property
    def ticks(self) -> range:
        return range(self.low, self.high + 1, self.step)

    def across(self, elo: float) -> str:
        return _percent((elo - self.low) / (self.high - self.low))

    def down(self, elo: float) -> str:
        return _percent((self.high - elo) / (self.high - self.low))


class History(NamedTuple):
    axis: Axis
    labels: list[tuple[str, str]]  # a place, and a night
    lines: dict[str, list[tuple[str, Rating]]]  # for each bot: a place, and the rating there


def history_plot(history: Mapping[str, Mapping[str, Rating]], bots: Sequence[str]) -> History:
    """A plot of one bot has room for its error bars."""
    nights = list(history)
    places = {night: _percent((index + 0.5) / len(nights)) for index, night in enumerate(nights)}
    lines = {
        bot: [(places[night], history[night][bot]) for night in nights if bot in history[night]]
        for bot in bots
    }
    axis = Axis.around((rating for line in lines.values() for _, rating in line), errors=len(bots) == 1)
    labelled = nights[:: math.ceil(len(nights) / _MOST_NIGHT_LABELS) or 1]
    return History(axis, [(places[night], night) for night in labelled], lines)


def _percent(fraction: float) -> str:
    return f"{_MARGIN + fraction * (100 - 2 * _MARGIN):.2f}%"
