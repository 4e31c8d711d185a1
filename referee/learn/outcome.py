"""What a game was worth to a side: the environment's reward, and a data set's outcome."""

from collections.abc import Sequence


def outcome_of(side: int, places: Sequence[int]) -> float:
    """The share of the other sides that it finished ahead of, less the share that it finished behind."""
    own = places[side]
    return sum((place > own) - (place < own) for place in places) / (len(places) - 1)
