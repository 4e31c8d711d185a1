"""What games say about bots, and how surely: means with their intervals, and a test that ends a match.

Between two bots the unit is a pair: one deal, played from both seats. The sequential probability ratio test
over pairs stops a match once the answer is known.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from statistics import NormalDist

from referee.base.errors import InputError
from referee.scoring.ratings import ELO_PER_LOG_ODDS, Z_95, elo_of, share_of

SHARES = (0, 0.25, 0.5, 0.75, 1)
"""What the first bot can take of a pair's two points."""
FEWEST_DEALS = 10
"""With fewer, the spread is so poorly known that a run of luck would pass for strength."""


_FEWEST_FOR_AN_INTERVAL = 5
_MAX_ELO = 1_000
_COUNT_FOR_NEVER_SEEN = 0.001
_BISECTIONS = 40


@dataclass(frozen=True)
class Mean:
    value: float
    error: float | None  # half the interval's width; None if the values are too few, or all alike


def mean_of(counted: Iterable[tuple[float, int]], doubt: float = 0.05) -> Mean | None:
    """Of values, each with how often it occurred. The interval misses the truth in `doubt` of all cases."""
    values = list(counted)
    if not (total := sum(count for _, count in values)):
        return None
    mean = sum(value * count for value, count in values) / total
    squares = sum((value - mean) ** 2 * count for value, count in values)
    if total < _FEWEST_FOR_AN_INTERVAL or squares < 1e-12:
        return Mean(mean, None)
    return Mean(mean, student_t(doubt, total - 1) * math.sqrt(squares / (total - 1) / total))


def share_interval(won: float, games: float, doubt: float = 0.05) -> tuple[float, float]:
    """Wilson's (1927), which stays within 0 and 1 and keeps its width when all games go one way."""
    z = NormalDist().inv_cdf(1 - doubt / 2)
    centre = (won + z**2 / 2) / (games + z**2)
    reach = z * math.sqrt(won * (games - won) / games + z**2 / 4) / (games + z**2)
    return max(0.0, centre - reach), min(1.0, centre + reach)


def student_t(doubt: float, freedom: float) -> float:
    """How many standard errors an interval reaches to each side (Abramowitz and Stegun, 26.7.5)."""
    z = NormalDist().inv_cdf(1 - doubt / 2)
    terms = (
        z,
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
    )
    return sum(term / freedom**power for power, term in enumerate(terms))


@dataclass(frozen=True)
class Estimate:
    """The first bot's lead. Errors are half the width of a 95% interval.

    While all pairs have ended alike, nothing shows how much they vary, and only `elo` is known.
    """

    elo: float
    error: float | None = None
    superiority: float | None = None  # the likelihood that the first bot is the stronger
    normalised_elo: float | None = None  # the lead in units of the spread, which sets how long a test takes
    normalised_error: float | None = None


@dataclass(frozen=True)
class Pairs:
    counts: tuple[int, ...] = (0, 0, 0, 0, 0)  # for each of SHARES

    @property
    def total(self) -> int:
        return sum(self.counts)

    def after(self, points: float) -> Pairs:
        """With one more pair, of which the first bot took these points: 1 for a win and ½ for a draw."""
        counts = list(self.counts)
        counts[SHARES.index(points / 2)] += 1
        return Pairs(tuple(counts))

    def stronger(self) -> int | None:
        """0 for the first bot and 1 for the second, or None if the 95% interval allows either."""
        if self.total < FEWEST_DEALS:
            return None
        mean, variance = self._moments()
        if abs(mean - 0.5) <= Z_95 * math.sqrt(variance / self.total):
            return None
        return 0 if mean > 0.5 else 1

    def estimate(self) -> Estimate | None:
        """None before the first pair."""
        if not self.total:
            return None
        mean, variance = self._moments()
        if variance == 0:
            return Estimate(elo_of(mean))
        standard_error = math.sqrt(variance / self.total)
        margin = Z_95 * standard_error
        normalising = 2 * ELO_PER_LOG_ODDS / math.sqrt(2 * variance)
        return Estimate(
            elo=elo_of(mean),
            error=(elo_of(mean + margin) - elo_of(mean - margin)) / 2,
            superiority=math.erfc((0.5 - mean) / standard_error / math.sqrt(2)) / 2,
            normalised_elo=normalising * (mean - 0.5),
            normalised_error=normalising * margin,
        )

    def _moments(self) -> tuple[float, float]:
        """The mean and the variance of the first bot's share."""
        outcomes = list(zip(SHARES, self.counts, strict=True))
        mean = sum(share * count for share, count in outcomes) / self.total
        return mean, sum((share - mean) ** 2 * count for share, count in outcomes) / self.total


class Hypothesis(StrEnum):
    H0 = "H0"  # the first bot's lead is `elo0`, or less
    H1 = "H1"  # it is `elo1`, or more


@dataclass(frozen=True)
class Sprt:
    elo0: float = 0
    elo1: float = 20
    alpha: float = 0.05  # how often H1 is accepted when the lead is `elo0`
    beta: float = 0.05  # how often H0 is accepted when it is `elo1`

    def __post_init__(self) -> None:
        if not -_MAX_ELO <= self.elo0 < self.elo1 <= _MAX_ELO:
            raise InputError(
                f"The test's elo0 is {self.elo0:g} and its elo1 is {self.elo1:g}. "
                f"Give an elo0 below elo1, both within ±{_MAX_ELO:,}."
            )
        if not (0 < self.alpha < 0.5 and 0 < self.beta < 0.5):
            raise InputError("The test's error rates must lie between 0 and 0.5, such as 0.05.")

    @property
    def bounds(self) -> tuple[float, float]:
        return math.log(self.beta / (1 - self.alpha)), math.log((1 - self.beta) / self.alpha)

    def llr(self, pairs: Pairs) -> float:
        """The log of how much likelier these pairs are under H1 than under H0."""
        if not pairs.total:
            return 0
        counts = [count or _COUNT_FOR_NEVER_SEEN for count in pairs.counts]
        return _log_likelihood(counts, self.elo1) - _log_likelihood(counts, self.elo0)

    def accepted(self, pairs: Pairs) -> Hypothesis | None:
        """None while the test must go on."""
        (lower, upper), llr = self.bounds, self.llr(pairs)
        return Hypothesis.H0 if llr <= lower else Hypothesis.H1 if llr >= upper else None


def _log_likelihood(counts: Sequence[float], elo: float) -> float:
    """Of the likeliest distribution whose mean fits `elo`, less that of the observed frequencies p.

    It is p / (1 + θd), where d is a share's distance from the mean, and θ makes it add up to 1.
    """
    mean = share_of(elo)
    terms = [(count, share - mean) for count, share in zip(counts, SHARES, strict=True)]
    low, high = -1 / (1 - mean), 1 / mean  # beyond these, a probability would be negative
    for _ in range(_BISECTIONS):
        theta = (low + high) / 2
        if sum([count * distance / (1 + theta * distance) for count, distance in terms]) > 0:
            low = theta
        else:
            high = theta
    return -sum(count * math.log1p(theta * distance) for count, distance in terms)
