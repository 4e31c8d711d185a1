"""What a match says about two bots. Its unit is a pair: one deal, played from both seats."""

from __future__ import annotations

import math
from dataclasses import dataclass

from referee.scoring.elo import ELO_PER_LOG_ODDS, Z_95, elo_of

SHARES = (0, 0.25, 0.5, 0.75, 1)
"""What the first bot can take of a pair's two points."""

FEWEST_DEALS = 10
"""With fewer, the spread is so poorly known that a run of luck would pass for strength."""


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
