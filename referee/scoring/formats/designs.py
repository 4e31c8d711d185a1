"""Balanced tables of three to five. A verifier repeats the search in docs/specification/pairings.md.

The entrants stand in a circle. A pattern seats some of them, and is played from each place in the circle, so
all play equally often and in each seat. How often two meet then depends only on how far apart they stand.
"""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache

Pattern = tuple[int, ...]
"""By seat, how far round the circle each sitter stands."""

_MOST_TRIES = 24
_TRIES_OF_EACH_SIZE = 4
_STEPS_PER_ENTRANT = 50
_STEPS_PER_PATTERN = 20


@lru_cache(maxsize=16)
def patterns(entrants: int, sides: int, legs: int) -> tuple[Pattern, ...]:
    """Each leg has equally many."""
    if legs == 1:
        return _one_leg(entrants, sides)
    first = patterns(entrants, sides, 1)
    start = [pattern[::-1] if leg % 2 else pattern for leg in range(legs) for pattern in first]
    design = _Design(entrants, start)
    design.improve(_STEPS_PER_ENTRANT * entrants + _STEPS_PER_PATTERN * len(start), _random_numbers())
    return tuple(design.patterns)


def _one_leg(entrants: int, sides: int) -> tuple[Pattern, ...]:
    """Balance is easy to find where two meet about 1½ times. A small field can afford more than that."""
    others = entrants - 1
    fewest = max(math.ceil(3 * others / (2 * sides * (sides - 1))), min(3, math.ceil(others / sides)))
    numbers = _random_numbers()
    for tried in range(_MOST_TRIES):
        design = _Design(entrants, [tuple(range(sides))] * (fewest + tried // _TRIES_OF_EACH_SIZE))
        design.improve(_STEPS_PER_ENTRANT * entrants, numbers)
        if not design.imbalance:
            break
    return tuple(design.patterns)


class _Design:
    def __init__(self, entrants: int, start: Sequence[Pattern]) -> None:
        self.patterns = list(start)
        self._entrants, self._sides = entrants, len(start[0])
        # By distance round the circle: how often two sit at one table, and one on the other's left.
        self._meetings, self._neighbours = [0] * entrants, [0] * entrants
        seats = len(start) * self._sides
        least = _least_squares(seats, entrants - 1) + _least_squares(seats * (self._sides - 1), entrants - 1)
        self.imbalance = sum(self._count(pattern, +1) for pattern in start) - least

    def improve(self, steps: int, numbers: Iterator[int]) -> None:
        """Put someone else in one seat at a time, and keep each change that does no harm."""
        for _ in range(steps):
            if not self.imbalance:
                return
            index, seat = next(numbers) % len(self.patterns), next(numbers) % self._sides
            old, sitter = self.patterns[index], next(numbers) % self._entrants
            swap = {old[seat]: sitter, sitter: old[seat]}
            new = tuple(swap.get(each, each) for each in old)
            change = self._count(old, -1) + self._count(new, +1)
            if change <= 0:
                self.patterns[index] = new
                self.imbalance += change
            else:
                self._count(new, -1)
                self._count(old, +1)

    def _count(self, pattern: Pattern, times: int) -> int:
        """Add a pattern, or take it away. Returns the change in the sum of all the counts' squares."""
        change, meetings, neighbours = 0, self._meetings, self._neighbours
        for seat, sitter in enumerate(pattern):
            distance = sitter - pattern[seat - 1]  # a negative one counts from the end, and so goes round
            change += 2 * times * neighbours[distance] + 1
            neighbours[distance] += times
            for other in pattern:
                if distance := sitter - other:
                    change += 2 * times * meetings[distance] + 1
                    meetings[distance] += times
        return change


def _least_squares(total: int, counts: int) -> int:
    """The sum of the squares of counts that share a total as evenly as can be."""
    each, rest = divmod(total, counts)
    return (counts - rest) * each**2 + rest * (each + 1) ** 2


def _random_numbers() -> Iterator[int]:
    """Park and Miller's generator, which any language can repeat."""
    number = 1
    while True:
        number = number * 48_271 % (2**31 - 1)
        yield number
