"""Who has which part in a bout, and in what order the sides have finished.

A seat holds a hand, and a side scores: one seat, or in teams seats 0 and 2 against 1 and 3. A side has the
number of its first seat. Clockwise is the next higher seat.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

Out = tuple[tuple[int, ...], ...]
"""The seats that have gone out, in order. Those that went out together are in one group."""


class Roles(NamedTuple):
    defender: int
    attackers: tuple[int, ...]  # in the order in which they may add: the opener first
    drawers: tuple[int, ...]  # in the order in which they draw: the defender last


def side_count(seats: int, teams: bool) -> int:
    return 2 if teams else seats


@cache
def still_in(seats: int, out: Out, first: int = 0) -> tuple[int, ...]:
    """The seats that are in the game, clockwise from `first`."""
    clockwise = ((first + step) % seats for step in range(seats))
    return tuple(seat for seat in clockwise if not any(seat in group for group in out))


@cache
def roles(seats: int, teams: bool, out: Out, opener: int) -> Roles:
    """The opener may be out itself, having played its last card."""
    sides, ring = side_count(seats, teams), still_in(seats, out, opener)
    if sides_in(seats, teams, out) < 2:  # the game is over, and they stand as they last did
        return roles(seats, teams, out[:-1], opener)
    defender = next(seat for seat in ring if seat % sides != opener % sides)
    attackers = tuple(seat for seat in ring if seat % sides != defender % sides)
    return Roles(defender, attackers, (*(seat for seat in ring if seat != defender), defender))


@cache
def sides_in(seats: int, teams: bool, out: Out) -> int:
    return len({seat % side_count(seats, teams) for seat in still_in(seats, out)})


@cache
def side_places(seats: int, teams: bool, out: Out) -> tuple[int, ...]:
    """A side has finished when all its seats have. Those that have not share the last place."""
    sides = side_count(seats, teams)
    turn_of = {seat: turn for turn, group in enumerate(out) for seat in group}
    return places_by(
        [max(turn_of.get(seat, seats) for seat in range(side, seats, sides)) for side in range(sides)]
    )


def places_by(costs: Sequence[float]) -> tuple[int, ...]:
    """Each one's place is one more than the number that have a lower cost."""
    return tuple(1 + sum(other < cost for other in costs) for cost in costs)


def alone_in(place: int, places: Sequence[int]) -> int | None:
    """Who has this place, unless it is shared."""
    return places.index(place) if places.count(place) == 1 else None
