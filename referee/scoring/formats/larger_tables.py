"""The round robin and the Swiss at tables of three to five sides, and the search for balanced tables."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations, pairwise, permutations

from referee.scoring.formats import round_robin, swiss
from referee.scoring.formats.scheduler import Draw, Scheduler, rounds_drawn
from referee.scoring.series import Pairing
from referee.scoring.standings import Bye, Played, Standing, tally

MOST_IN_ROUND_ROBIN = 2_000

_Table = tuple[int, ...]  # seeds from 0, by seat


@dataclass(frozen=True)
class LargerRoundRobin(Scheduler):
    """All play equally often, and any two meet and are neighbours as nearly equally often as can be."""

    legs: int
    sides: int

    def series_count(self, entrants: int) -> int:
        if self._is_tiny(entrants):
            return self.legs * len(_all_orders(entrants, self.sides))
        return self.legs * entrants * len(patterns(entrants, self.sides, 1))

    def draw(self, results: Played) -> Draw | None:
        if results.series:
            return None
        bots = results.entrants
        rounds = list(self._rounds(len(bots)))
        in_a_leg = len(rounds) // self.legs
        return Draw(
            [
                Pairing(round_robin.STAGE, index + 1, index // in_a_leg + 1, board, _named(table, bots))
                for index, tables in enumerate(rounds)
                for board, table in enumerate(tables, start=1)
            ]
        )

    def _is_tiny(self, entrants: int) -> bool:
        """So few that they play in every order. For six at tables of three, the search finds no balance."""
        return entrants <= (6 if self.sides == 3 else self.sides)

    def _rounds(self, entrants: int) -> Iterator[list[_Table]]:
        if self._is_tiny(entrants):
            yield from [_all_orders(entrants, self.sides)] * self.legs
            return
        for pattern in patterns(entrants, self.sides, self.legs):
            yield [tuple((start + sitter) % entrants for sitter in pattern) for start in range(entrants)]


@dataclass(frozen=True)
class LargerSwiss:
    """Bots with like scores sit together. Meeting again cannot always be avoided, and is kept rare."""

    rounds: int
    sides: int

    def series_count(self, entrants: int) -> int:
        return self.rounds * (entrants // self.sides)

    def draw(self, results: Played) -> Draw | None:
        number = rounds_drawn(results) + 1
        if number > self.rounds:
            return None
        ranked = sorted(tally(results), key=lambda row: -row.total)
        boards, left_over = divmod(len(ranked), self.sides)
        lowest_first = reversed(ranked)
        resting = [row.bot for row in sorted(lowest_first, key=lambda row: row.byes)[:left_over]]
        line = [row.bot for row in ranked if row.bot not in resting]
        if number == 1:  # the best seeds are kept apart
            line = [bot for board in range(boards) for bot in line[board::boards]]
        tables = self._tables(line, [series.bots for series in results.series])
        return Draw(
            [Pairing(swiss.STAGE, number, 1, board, table) for board, table in enumerate(tables, 1)],
            [Bye(swiss.STAGE, number, board, bot) for board, bot in enumerate(resting, boards + 1)],
        )

    def standings(self, results: Played) -> list[Standing]:
        return swiss.rank_with_buchholz(results)

    def _tables(self, line: list[str], earlier: Sequence[tuple[str, ...]]) -> Iterator[tuple[str, ...]]:
        meetings = Counter(pair for table in earlier for pair in permutations(table, 2))
        neighbours = Counter(pair for table in earlier for pair in _neighbours(table))
        while line:
            table = [line.pop(0)]
            while len(table) < self.sides:
                near = line[: 2 * self.sides]
                table.append(min(near, key=lambda bot: sum(meetings[bot, other] for other in table)))
                line.remove(table[-1])
            orders = ((table[0], *others) for others in permutations(table[1:]))
            yield min(orders, key=lambda order: sum(neighbours[pair] for pair in _neighbours(order)))


def _all_orders(entrants: int, sides: int) -> list[_Table]:
    """Each group in each order round the table. The cut decides who deals, so turning it changes nothing."""
    groups = combinations(range(entrants), sides)
    return [(first, *order) for first, *others in groups for order in permutations(others)]


def _named(table: _Table, entrants: Sequence[str]) -> tuple[str, ...]:
    return tuple(entrants[seed] for seed in table)


def _neighbours(table: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    """Each bot, with the one on its left."""
    return pairwise((*table, table[0]))


# Balanced tables. A verifier repeats the search in docs/specification/pairings.md. The entrants stand in a
# circle. A pattern seats some of them, and is played from each place in the circle, so all play equally often
# and in each seat. How often two meet then depends only on how far apart they stand.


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
