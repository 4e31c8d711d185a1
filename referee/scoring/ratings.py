"""Ratings with 95% intervals, on the Elo scale, where 400 points are odds of ten to one.

The model is Plackett–Luce, which between two sides is Bradley–Terry. docs/reference/results.md gives it.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise, permutations, product

from referee.base.text import counted, listed

ELO_PER_LOG_ODDS = 400 / math.log(10)

Z_95 = 1.959964
"""A 95% interval reaches this many standard errors to each side."""


_MOST_NAMES_IN_A_NOTE = 5
_LEAST_SHARE = 0.001

Finishes = Mapping[tuple[str, ...], float]
"""How many games ended with these bots in this order, the winner first."""


def elo_of(share: float) -> float:
    """The lead that wins this share of the points. A sweep stays finite."""
    share = min(max(share, _LEAST_SHARE), 1 - _LEAST_SHARE)
    return ELO_PER_LOG_ODDS * math.log(share / (1 - share))


def share_of(elo: float) -> float:
    """The share of the points that this lead wins."""
    return 1 / (1 + 10 ** (-elo / 400))


@dataclass(frozen=True)
class Rating:
    elo: float  # the mean of the bot's group is 0
    error: float  # half the width of the 95% interval
    games: int
    wins: float  # each game counts as the share of its opponents that the bot finished ahead of
    group: int  # from 1; ratings can be compared only among bots that games connect
    like_next: bool  # the games cannot tell it apart from the bot in the next row


def finishes_of(bots: Sequence[str], games: Iterable[Sequence[int]]) -> dict[tuple[str, ...], float]:
    """Each game is the places of `bots`. One with shared places is spread over all the orders that fit it."""
    finishes: defaultdict[tuple[str, ...], float] = defaultdict(float)
    for places in games:
        groups = (
            [bot for bot, own in zip(bots, places, strict=True) if own == place]
            for place in sorted({*places})
        )
        orders = list(product(*map(permutations, groups)))
        for order in orders:
            finishes[tuple(chain(*order))] += 1 / len(orders)
    return dict(finishes)


def rate(bots: Sequence[str], finishes: Finishes) -> dict[str, Rating]:
    """`bots` are in the order of their table. One that has played no game gets no rating."""
    if not all(finishes.values()):
        finishes = {order: count for order, count in finishes.items() if count}
    playing = set(chain.from_iterable(finishes))
    rated = [bot for bot in bots if bot in playing]
    if not rated:
        return {}
    from referee.scoring.bradley_terry import Fit  # brings in numpy, which is slow to import

    index = {bot: row for row, bot in enumerate(rated)}
    fit = Fit(index, finishes)
    like_next = {
        upper
        for upper, lower in pairwise(bots)
        if upper in index and lower in index and not _differ(*fit.difference(index[upper], index[lower]))
    }
    return {
        bot: Rating(
            elo=fit.elo[row],
            error=Z_95 * fit.standard_errors[row],
            games=round(fit.games[row]),
            wins=fit.wins[row],
            group=fit.groups[row],
            like_next=bot in like_next,
        )
        for bot, row in index.items()
    }


def caveats(ratings: Mapping[str, Rating]) -> list[str]:
    """What a reader of these ratings should be told, in plain sentences."""
    notes = []
    if unbeaten := [bot for bot, rating in ratings.items() if rating.wins == rating.games]:
        notes.append(f"{_listed(unbeaten)} lost no game, so may be much stronger than rated.")
    if winless := [bot for bot, rating in ratings.items() if rating.wins == 0]:
        notes.append(f"{_listed(winless)} won no game, so may be much weaker than rated.")
    if (groups := len({rating.group for rating in ratings.values()})) > 1:
        notes.append(
            f"The bots fall into {groups} groups that no game connects. Compare only within a group."
        )
    return notes


def _differ(difference: float, standard_error: float) -> bool:
    return abs(difference) > Z_95 * standard_error


def _listed(bots: Sequence[str]) -> str:
    names = list(bots[:_MOST_NAMES_IN_A_NOTE])
    if others := len(bots) - len(names):
        names.append(counted(others, "other"))
    return listed(names)
