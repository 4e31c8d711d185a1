"""A few rounds, in each of which bots with like scores meet. No two meet twice, and none has two byes."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace
from itertools import combinations, groupby, pairwise, permutations

from referee.scoring.formats.scheduler import Draw, rounds_drawn
from referee.scoring.series import Pairing
from referee.scoring.standings import Bye, Played, Standing, break_ties, tally

STAGE = "swiss"
MAX_ROUNDS = 30

_SECTION = 32
"""Matching takes cubic time, so a long line of bots is paired in sections of about this many."""

_NOBODY = ""
"""The opponent of the bot that has the bye."""


def usual_rounds(entrants: int) -> int:
    """Enough to leave at most one bot unbeaten."""
    return (entrants - 1).bit_length()


def most_rounds(entrants: int) -> int:
    """While each bot is new to half the field, a round without a repeat exists (Dirac's theorem)."""
    return min((entrants + 1) // 2, MAX_ROUNDS)


@dataclass(frozen=True)
class Swiss:
    rounds: int

    def series_count(self, entrants: int) -> int:
        return self.rounds * (entrants // 2)

    def draw(self, results: Played) -> Draw | None:
        number = rounds_drawn(results) + 1
        if number > self.rounds:
            return None
        scores = {row.bot: row.series_won for row in sorted(tally(results), key=lambda row: -row.series_won)}
        met = {frozenset(series.bots) for series in results.series}
        met |= {frozenset((bye.bot, _NOBODY)) for bye in results.byes}
        # Dirac's theorem holds for each section, as long as it has two bots for each round.
        sections = _sections(_line_up(scores), max(_SECTION, 2 * number))
        pairs = [pair for section in sections for pair in _best_pairs(section, scores, met)]
        byes = [Bye(STAGE, number, len(pairs), bot) for bot, other in pairs if other == _NOBODY]
        playing = [pair for pair in pairs if _NOBODY not in pair]
        return Draw([Pairing(STAGE, number, 1, board, pair) for board, pair in enumerate(playing, 1)], byes)

    def standings(self, results: Played) -> list[Standing]:
        return rank_with_buchholz(results)


def rank_with_buchholz(results: Played) -> list[Standing]:
    rows = tally(results)
    totals = {row.bot: row.total for row in rows}
    # A bye counts as a table of opponents with the bot's own score, so that it costs no tie-break.
    buchholz = {row.bot: row.byes * (results.sides - 1) * row.total for row in rows}
    for series in results.series:
        for bot, opponent in permutations(series.bots, 2):
            buchholz[bot] += totals[opponent]
    rows = [replace(row, buchholz=buchholz[row.bot]) for row in rows]
    return break_ties(rows, {row.bot: (row.total, row.buchholz) for row in rows}, results.series)


def _line_up(scores: Mapping[str, int]) -> list[str]:
    """Each bot beside its ideal opponent: within a score, the upper half of the seeds faces the lower."""
    line: list[str] = []
    left_over: list[str] = []
    for _, level in groupby(scores, key=scores.__getitem__):
        group = [*left_over, *level]
        half = len(group) // 2
        line += [bot for pair in zip(group[:half], group[half : 2 * half], strict=True) for bot in pair]
        left_over = group[2 * half :]
    return [*line, *left_over, _NOBODY] if left_over else line


def _sections(line: Sequence[str], size: int) -> list[Sequence[str]]:
    """The last section takes the remainder too."""
    starts = [index * size for index in range(max(1, len(line) // size))]
    return [line[start:end] for start, end in pairwise([*starts, len(line)])]


def _best_pairs(
    line: Sequence[str], scores: Mapping[str, int], met: Set[frozenset[str]]
) -> list[tuple[str, str]]:
    """Pair everybody with a new opponent. `scores` is in order of rank: by score, and then by seed.

    First the bye goes to the lowest rank that it can. Then the squared differences in score add up to the
    least. Then each bot, from the top, gets the nearest opponent in the line. These are the digits of one
    whole number, which no two matchings share, so the answer does not depend on how the library finds it.
    """
    import networkx  # slow to import, and no other format needs it

    size = len(line)
    lowest_first = [bot for bot in scores if bot in line][::-1] if _NOBODY in line else []
    score_unit = size**size
    bye_unit = score_unit * size * MAX_ROUNDS**2
    graph = networkx.Graph()
    for upper, lower in combinations(range(size), 2):
        if frozenset((line[upper], line[lower])) in met:
            continue
        cost = (lower - upper) * size ** (size - 1 - upper)
        if line[lower] == _NOBODY:
            cost += lowest_first.index(line[upper]) * bye_unit
        else:
            cost += (scores[line[upper]] - scores[line[lower]]) ** 2 * score_unit
        graph.add_edge(upper, lower, weight=size * bye_unit - cost)
    # The weights pass 160 bits, so the matching must be exact in integers, as this one is.
    matching = networkx.max_weight_matching(graph, maxcardinality=True)
    return [(line[upper], line[lower]) for upper, lower in sorted(map(sorted, matching))]
