"""The numerical part of ratings: the most likely strengths by Newton's method, and their covariance.

A strength is in log-odds: bot i beats bot j with probability 1 / (1 + exp(strength j − strength i)).
"""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from referee.scoring.elo import ELO_PER_LOG_ODDS

_WIDE_PRIOR = (500 / ELO_PER_LOG_ODDS) ** 2
"""The variance of each strength before any game. It keeps an unbeaten bot's finite."""

_WEIGHT_OF_WIDE_PRIOR = 3  # in bots
_TOLERANCE = 0.001 / ELO_PER_LOG_ODDS

_Array = NDArray[np.float64]


class Fit:
    """Bots are numbered from 0, and each list has an item for each."""

    def __init__(self, size: int, results: Iterable[tuple[int, int, float]]) -> None:
        """`results` are (winner, loser, games), with each ordered pair at most once."""
        listed = np.fromiter(results, dtype=[("winner", np.intp), ("loser", np.intp), ("games", np.float64)])
        wins = np.zeros((size, size))
        wins[listed["winner"], listed["loser"]] = listed["games"]
        games = wins + wins.T
        groups = _groups(games > 0)
        strengths, covariance = _most_likely(wins, groups, _WIDE_PRIOR, start=np.zeros(size))
        # A Swiss pairs the lucky with the lucky, and a wide prior takes that for strength. So fit once more,
        # with a prior as wide as the field has turned out to be.
        squares = strengths @ strengths + covariance.trace()
        prior = (squares + _WEIGHT_OF_WIDE_PRIOR * _WIDE_PRIOR) / (
            size - groups.max() + _WEIGHT_OF_WIDE_PRIOR
        )
        strengths, self._covariance = _most_likely(wins, groups, prior, start=strengths)
        variances = self._covariance.diagonal()
        self.elo: list[float] = (ELO_PER_LOG_ODDS * strengths).tolist()
        self.standard_errors: list[float] = (ELO_PER_LOG_ODDS * np.sqrt(variances)).tolist()
        self.groups: list[int] = groups.tolist()
        self.games: list[float] = games.sum(axis=1).tolist()
        self.wins: list[float] = wins.sum(axis=1).tolist()

    def difference(self, first: int, second: int) -> tuple[float, float]:
        """The first bot's lead in Elo, and its standard error."""
        if self.groups[first] != self.groups[second]:
            return 0, math.inf
        covariance = self._covariance
        variance = covariance[first, first] + covariance[second, second] - 2 * covariance[first, second]
        return self.elo[first] - self.elo[second], ELO_PER_LOG_ODDS * math.sqrt(variance)


def _most_likely(
    wins: _Array, groups: NDArray[np.intp], prior: float, start: _Array
) -> tuple[_Array, _Array]:
    """The strengths, each against the mean of its group, and their covariance."""
    strengths = start
    slope, information = _derivatives(strengths, wins, prior)
    while np.abs(step := np.linalg.solve(information, slope)).max() > _TOLERANCE:
        steepness = np.linalg.norm(slope)
        # Lopsided results can make a whole step overshoot. A short enough one always flattens the slope.
        while True:
            slope, information = _derivatives(strengths + step, wins, prior)
            if np.linalg.norm(slope) <= steepness:
                break
            step /= 2
        strengths = strengths + step
    # No game says anything about a group's mean, so that part of the covariance is just the prior's.
    of_means = np.equal.outer(groups, groups) * prior / np.bincount(groups)[groups]
    return strengths, np.linalg.inv(information) - of_means


def _derivatives(strengths: _Array, wins: _Array, prior: float) -> tuple[_Array, _Array]:
    """The gradient of the log of the posterior, and its negated Hessian."""
    chances = (1 + np.tanh(np.subtract.outer(strengths, strengths) / 2)) / 2  # never overflows, unlike exp
    expected = (wins + wins.T) * chances
    weights = expected * chances.T
    slope = (wins - expected).sum(axis=1) - strengths / prior
    return slope, np.diag(weights.sum(axis=1) + 1 / prior) - weights


def _groups(have_met: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Numbers the connected groups from 1, in the order of their first bots."""
    groups = np.zeros(len(have_met), dtype=np.intp)
    while not groups.all():
        number = groups.max() + 1
        reached = np.flatnonzero(groups == 0)[:1]
        while reached.size:
            groups[reached] = number
            reached = np.flatnonzero(have_met[reached].any(axis=0) & (groups == 0))
    return groups
