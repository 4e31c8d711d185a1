"""The schedule of a match, and so of an exam.

Among n bots a deal is played n times, and all move on by one seat in between.
"""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain, repeat

from referee.scoring.series import Batch

Seating = tuple[int, ...]
"""For each side of a game, which of the match's bots plays it."""

_ORDERS: dict[int, tuple[str, ...]] = {
    2: ("01",),
    3: ("012", "021"),
    4: ("0123", "0321", "0132", "0231", "0213", "0312"),
    5: ("01234", "04321", "02413", "03142"),
}
"""Deals take these orders round the table in turn. Each bot has each other equally often at each distance."""

_DEALS_IN_A_STRETCH = 50
"""Enough to pay for starting the bots. An exam's record depends on it."""

_FIRST_BATCHES = (5, 15)
"""The most games in each batch of the first stretches, so that deals are soon complete on few tables."""


@cache
def seatings(sides: int) -> tuple[Seating, ...]:
    """Those of the first games. The later ones repeat them."""
    return tuple(
        tuple(int(order[side - turn]) for side in range(sides))
        for order in _ORDERS[sides]
        for turn in range(sides)
    )


def seating_of(game: int, sides: int) -> Seating:
    return seatings(sides)[(game - 1) % len(seatings(sides))]


def deal_of(game: int, sides: int) -> int:
    return (game - 1) // sides + 1


def balanced_length(games: int, sides: int) -> int:
    """Rounded up, so that each seating is played equally often."""
    return games + -games % len(seatings(sides))


def batches(games: int, tables: int, sides: int) -> Iterator[Batch]:
    """One for each seating in each stretch of deals. Bots start afresh for it, so none sees a deal twice."""
    cycle = len(seatings(sides))
    stretches_at_once = max(1, -(-tables // cycle))
    share = min(-(-games // stretches_at_once), _DEALS_IN_A_STRETCH * sides)
    longest = balanced_length(share, sides)
    lengths = chain((min(batch * cycle, longest) for batch in _FIRST_BATCHES), repeat(longest))
    for stretch, index, numbers in _split(games, lengths, cycle):
        suffix = "" if index == 0 else "-mirror" if sides == 2 else f"-seating-{index + 1}"
        yield Batch(f"batch-{stretch}{suffix}", numbers)


def fixed_batches(games: int, sides: int) -> list[range]:
    """Whole deals for one bot among copies of another, where only its own seat matters.

    They do not depend on the tables, so a bot that remembers earlier games meets the same ones anywhere.
    """
    stretches = repeat(_DEALS_IN_A_STRETCH * sides)
    return [numbers for *_, numbers in _split(games + -games % sides, stretches, sides)]


def _split(games: int, lengths: Iterable[int], cycle: int) -> Iterator[tuple[int, int, range]]:
    left = range(1, games + 1)
    for stretch, length in enumerate(lengths, start=1):
        if not left:
            return
        numbers, left = left[:length], left[length:]
        for index in range(min(cycle, len(numbers))):
            yield stretch, index, numbers[index::cycle]
