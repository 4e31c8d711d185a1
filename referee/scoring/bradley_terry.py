"""The numerical part of ratings: the most likely strengths by Newton's method, and their covariance.

A strength is in log-odds: bot i beats bot j with probability 1 / (1 + exp(strength j − strength i)).
Among more, each place goes to one of those that are left, with odds in proportion to exp(strength).
"""

import math
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from referee.scoring.ratings import ELO_PER_LOG_ODDS

_WIDE_PRIOR = (500 / ELO_PER_LOG_ODDS) ** 2
"""The variance of each strength before any game. It keeps an unbeaten bot's finite."""

_WEIGHT_OF_WIDE_PRIOR = 3  # in bots
_TOLERANCE = 0.001 / ELO_PER_LOG_ODDS

_Array = NDArray[np.float64]


class _Orders(NamedTuple):
    """Finishing orders of one length."""

    bots: NDArray[np.intp]  # a row for each order, the winner first
    games: _Array


class _Results(NamedTuple):
    wins: _Array  # by winner and loser: games between two, and the last two places of the others
    contests: list[_Orders]  # for each higher place: who took it, and then those that were left


class Fit:
    """Each list has an item for each bot."""

    def __init__(self, numbers: Mapping[str, int], finishes: Mapping[tuple[str, ...], float]) -> None:
        """`numbers` counts the bots from 0, and `finishes` has the games that ended in each order."""
        size = len(numbers)
        results = _Results(np.zeros((size, size)), [])
        games, wins, have_met = np.zeros(size), np.zeros(size), np.zeros((size, size), dtype=np.bool_)
        for bots, count in _by_length(numbers, finishes):
            sides = bots.shape[1]
            np.add.at(results.wins, (bots[:, -2], bots[:, -1]), count)
            results.contests.extend(_Orders(bots[:, place:], count) for place in range(sides - 2))
            have_met[bots[:, :-1], bots[:, 1:]] = True
            for place, column in enumerate(bots.T):
                played = np.bincount(column, count, size)
                games += played
                wins += played * (1 - place / (sides - 1))
        groups = _groups(have_met | have_met.T)
        strengths, covariance = _most_likely(results, groups, _WIDE_PRIOR, start=np.zeros(size))
        # A Swiss pairs the lucky with the lucky, and a wide prior takes that for strength. So fit once more,
        # with a prior as wide as the field has turned out to be.
        squares = strengths @ strengths + covariance.trace()
        prior = (squares + _WEIGHT_OF_WIDE_PRIOR * _WIDE_PRIOR) / (
            size - groups.max() + _WEIGHT_OF_WIDE_PRIOR
        )
        strengths, self._covariance = _most_likely(results, groups, prior, start=strengths)
        variances = self._covariance.diagonal()
        self.elo: list[float] = (ELO_PER_LOG_ODDS * strengths).tolist()
        self.standard_errors: list[float] = (ELO_PER_LOG_ODDS * np.sqrt(variances)).tolist()
        self.groups: list[int] = groups.tolist()
        self.games: list[float] = games.tolist()
        self.wins: list[float] = wins.tolist()

    def difference(self, first: int, second: int) -> tuple[float, float]:
        """The first bot's lead in Elo, and its standard error."""
        if self.groups[first] != self.groups[second]:
            return 0, math.inf
        covariance = self._covariance
        variance = covariance[first, first] + covariance[second, second] - 2 * covariance[first, second]
        return self.elo[first] - self.elo[second], ELO_PER_LOG_ODDS * math.sqrt(variance)


def _by_length(numbers: Mapping[str, int], finishes: Mapping[tuple[str, ...], float]) -> Iterator[_Orders]:
    lengths = np.fromiter(map(len, finishes), np.intp)
    games = np.fromiter(finishes.values(), np.float64)
    bots = np.fromiter(map(numbers.__getitem__, chain.from_iterable(finishes)), np.intp)
    for length in np.flatnonzero(np.bincount(lengths)):
        fits = lengths == length
        yield _Orders(bots[np.repeat(fits, lengths)].reshape(-1, length), games[fits])


def _most_likely(
    results: _Results, groups: NDArray[np.intp], prior: float, start: _Array
) -> tuple[_Array, _Array]:
    """The strengths, each against the mean of its group, and their covariance."""
    strengths = start
    slope, information = _derivatives(strengths, results, prior)
    while np.abs(step := np.linalg.solve(information, slope)).max() > _TOLERANCE:
        steepness = np.linalg.norm(slope)
        # Lopsided results can make a whole step overshoot. A short enough one always flattens the slope.
        while True:
            slope, information = _derivatives(strengths + step, results, prior)
            if np.linalg.norm(slope) <= steepness:
                break
            step /= 2
        strengths = strengths + step
    # No game says anything about a group's mean, so that part of the covariance is just the prior's.
    of_means = np.equal.outer(groups, groups) * prior / np.bincount(groups)[groups]
    return strengths, np.linalg.inv(information) - of_means


def _derivatives(strengths: _Array, results: _Results, prior: float) -> tuple[_Array, _Array]:
    """The gradient of the log of the posterior, and its negated Hessian."""
    wins = results.wins
    chances = (1 + np.tanh(np.subtract.outer(strengths, strengths) / 2)) / 2  # never overflows, unlike exp
    expected = (wins + wins.T) * chances
    weights = expected * chances.T
    slope = (wins - expected).sum(axis=1) - strengths / prior
    for bots, games in results.contests:
        odds = np.exp(strengths[bots] - strengths[bots].max(axis=1, keepdims=True))
        shares = odds / odds.sum(axis=1, keepdims=True)
        np.add.at(slope, bots[:, 0], games)
        np.subtract.at(slope, bots, games[:, None] * shares)
        together = games[:, None, None] * shares[:, :, None] * shares[:, None, :]
        np.add.at(weights, (bots[:, :, None], bots[:, None, :]), together)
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
