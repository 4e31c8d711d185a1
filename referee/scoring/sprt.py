"""A sequential probability ratio test over pairs, which stops a match once the answer is known."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from referee.base.errors import InputError
from referee.scoring.elo import share_of
from referee.scoring.pairs import SHARES, Pairs

_MAX_ELO = 1_000
_COUNT_FOR_NEVER_SEEN = 0.001
_BISECTIONS = 40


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
