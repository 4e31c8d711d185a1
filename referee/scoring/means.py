"""A mean with its interval."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import NormalDist

_FEWEST_FOR_AN_INTERVAL = 5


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


def share_interval(won: float, games: int, doubt: float = 0.05) -> tuple[float, float]:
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
