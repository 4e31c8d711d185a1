"""The numerical part of ratings: the most likely strengths by Newton's method, and their covariance.

A strength is in log-odds: bot i beats bot j with probability 1 / (1 + exp(strength j − strength i)).
"""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from referee.scoring.elo import ELO_PER_LOG_ODDS

PRIOR_ELO = 500
"""The standard deviation of each rating before any game. It keeps an unbeaten bot's finite."""

_PRIOR_VARIANCE = (PRIOR_ELO / ELO_PER_LOG_ODDS) ** 2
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
        strengths, information = _most_likely(wins, games)
        groups = _groups(games > 0)
        self._covariance = np.linalg.inv(information)
        # No game says anything about a group's mean, so that part of the variance is just the prior's.
        variances = self._covariance.diagonal() - _PRIOR_VARIANCE / np.bincount(groups)[groups]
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


def _most_likely(wins: _Array, games: _Array) -> tuple[_Array, _Array]:
    """The strengths, and the information matrix at that point."""
    strengths = np.zeros(len(wins))
    slope, information = _derivatives(strengths, wins, games)
    while np.abs(step := np.linalg.solve(information, slope)).max() > _TOLERANCE:
        steepness = np.linalg.norm(slope)
        # Lopsided results can make a whole step overshoot. A short enough one always flattens the slope.
        while True:
            slope, information = _derivatives(strengths + step, wins, games)
            if np.linalg.norm(slope) <= steepness:
                break
            step /= 2
        strengths += step
    return strengths, information


def _derivatives(strengths: _Array, wins: _Array, games: _Array) -> tuple[_Array, _Array]:
    """The gradient of the log of the posterior, and its negated Hessian."""
    chances = (1 + np.tanh(np.subtract.outer(strengths, strengths) / 2)) / 2  # never overflows, unlike exp
    expected = games * chances
    weights = expected * chances.T
    slope = (wins - expected).sum(axis=1) - strengths / _PRIOR_VARIANCE
    return slope, np.diag(weights.sum(axis=1) + 1 / _PRIOR_VARIANCE) - weights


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
