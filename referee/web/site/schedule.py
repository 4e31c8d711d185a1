"""Arranges a night's series for the eye: as a cross table, as rounds, or as a bracket."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from referee.league.results.nights import SeriesSummary
from referee.scoring.formats import FormatKind
from referee.scoring.formats.knockout import PLAY_OFF_STAGE, STAGE

MOST_IN_CROSS_TABLE = 40

_LAST_ROUNDS = {1: "Final", 2: "Semi-finals", 4: "Quarter-finals"}


class Round(NamedTuple):
    title: str
    boards: list[SeriesSummary | None]  # in a bracket, None is a bye or is not drawn yet


class Schedule(NamedTuple):
    cross: dict[tuple[str, str], list[SeriesSummary]]  # by bot and opponent
    rounds: list[Round]
    bracket: list[Round]


def arrange(all_series: Iterable[SeriesSummary], in_knockout: int) -> Schedule:
    """`in_knockout` is how many bots the knockout has, if there is one."""
    cross = defaultdict(list)
    rounds: defaultdict[int, list[SeriesSummary | None]] = defaultdict(list)
    knockout = {}
    for series in all_series:
        pairing = series.pairing
        if pairing.stage in (STAGE, PLAY_OFF_STAGE):
            knockout[pairing.round, pairing.board] = series
        elif pairing.stage == FormatKind.ROUND_ROBIN:
            cross[pairing.bots].append(series)
            cross[pairing.bots[1], pairing.bots[0]].append(series)
        else:
            rounds[pairing.round].append(series)
    listed = [Round(f"Round {number}", boards) for number, boards in rounds.items()]
    return Schedule(dict(cross), listed, _bracket(knockout, in_knockout) if knockout else [])


def _bracket(placed: dict[tuple[int, int], SeriesSummary], bots: int) -> list[Round]:
    depth = (bots - 1).bit_length()
    rounds = []
    for number in range(1, depth + 1):
        size = 2 ** (depth - number)
        boards = [placed.get((number, board)) for board in range(1, size + 1)]
        rounds.append(Round(_LAST_ROUNDS.get(size, f"Round {number}"), boards))
    return rounds
