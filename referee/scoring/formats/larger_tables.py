"""The round robin and the Swiss at tables of three to five sides."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise, permutations

from referee.scoring.formats import round_robin, swiss
from referee.scoring.formats.designs import patterns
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
