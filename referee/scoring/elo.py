"""The Elo scale, on which 400 points are odds of ten to one."""

import math

ELO_PER_LOG_ODDS = 400 / math.log(10)

Z_95 = 1.959964
"""A 95% interval reaches this many standard errors to each side."""

_LEAST_SHARE = 0.001


def elo_of(share: float) -> float:
    """The lead that wins this share of the points. A sweep stays finite."""
    share = min(max(share, _LEAST_SHARE), 1 - _LEAST_SHARE)
    return ELO_PER_LOG_ODDS * math.log(share / (1 - share))


def share_of(elo: float) -> float:
    """The share of the points that this lead wins."""
    return 1 / (1 + 10 ** (-elo / 400))
