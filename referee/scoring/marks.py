"""Turns a bot's shares against the house bots into a mark, and says how far luck may have moved it.

docs/reference/exams.md gives the method.
"""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import correlation, fmean, variance
from typing import NamedTuple

from referee.scoring.statistics import share_interval

DECIMALS = 2  # of a mark

Deals = Mapping[Hashable, float]
"""The share that a bot took of each deal, over all the seats from which it played it."""


class Interval(NamedTuple):
    value: float
    low: float  # these two hold the truth in 95 cases of 100
    high: float


@dataclass(frozen=True)
class Scale:
    """Nothing up to `start`, all the points from `end`, and a straight line between."""

    points: float
    start: float = 0
    end: float = 1

    def points_for(self, share: float) -> float:
        return self.points * min(1, max(0, (share - self.start) / (self.end - self.start)))

    def error_towards(self, share: float, bound: float) -> float:
        """In points. The line is drawn on past its far end, or a share near there would seem sure."""
        if self.points_for(bound) == self.points_for(share):
            return 0
        return self.points * abs(bound - min(self.end, max(self.start, share))) / (self.end - self.start)


def total_of(scales: Iterable[Scale]) -> float:
    return round(sum(scale.points for scale in scales), DECIMALS)


def share_of_deals(deals: Deals) -> Interval:
    """Wilson's interval, for as many separate games as would vary as little as these deals do.

    The spread is taken with one more deal lost and one more won, since deals that all went alike hide it.
    """
    share, padded = fmean(deals.values()), [*deals.values(), 0, 1]
    games = len(deals) * fmean(padded) * (1 - fmean(padded)) / variance(padded)
    return Interval(share, *share_interval(share * games, games))


def mark_of(parts: Sequence[tuple[Scale, Interval, Deals]]) -> Interval:
    """Each part is against one house bot. Their errors add up as far as the same deals were lucky in both.

    It is Zou and Donner's (2008) recovery of variances from each part's own interval.
    """
    links = [[_link(one, other) for *_, other in parts] for *_, one in parts]

    def reach(errors: Sequence[float]) -> float:
        terms = (one * other * links[i][j] for i, one in enumerate(errors) for j, other in enumerate(errors))
        return math.sqrt(sum(terms))

    points = (map(scale.points_for, share) for scale, share, _ in parts)
    mark, least, most = map(sum, zip(*points, strict=True))
    below = reach([scale.error_towards(share.value, share.low) for scale, share, _ in parts])
    above = reach([scale.error_towards(share.value, share.high) for scale, share, _ in parts])
    return Interval(mark, max(least, mark - below), min(most, mark + above))


def _link(one: Deals, other: Deals) -> float:
    """Never below 0, so that a chance pattern cannot narrow an interval."""
    if one is other:
        return 1
    shared = [(one[deal], other[deal]) for deal in one if deal in other]
    if len({own for own, _ in shared}) < 2 or len({theirs for _, theirs in shared}) < 2:
        return 0
    return max(0, correlation(*zip(*shared, strict=True)))


def expected_reach(scales: Sequence[Scale], games: int) -> float:
    """Half the width of the interval of a bot in the middle of each scale, if mirroring cancels no luck."""
    middles = [(scale, (scale.start + scale.end) / 2) for scale in scales]
    mark = mark_of([(scale, Interval(at, *share_interval(at * games, games)), {}) for scale, at in middles])
    return (mark.high - mark.low) / 2
