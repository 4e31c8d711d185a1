"""Arranges a night's series for the eye: as a cross table, as rounds, or as a bracket."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from referee.league.results.nights import SeriesSummary
from referee.scoring.formats import FormatKind
from referee.scoring.formats.gauntlet import HOUSE_STAGE
from referee.scoring.formats.knockout import PLAY_OFF_STAGE, STAGE, Knockout
from referee.scoring.standings import Played, cross_table

MOST_IN_CROSS_TABLE = 40

_LAST_ROUNDS = {1: "Final", 2: "Semi-finals", 4: "Quarter-finals"}


class Round(NamedTuple):
    title: str
    boards: list[SeriesSummary | None]  # in a bracket, None is a bye or is not drawn yet
    byes: Sequence[str] = ()  # in a bracket, one for each None


class Schedule(NamedTuple):
    cross: dict[tuple[str, str], list[tuple[SeriesSummary, int, int]]]  # by bot and opponent
    rounds: list[Round]
    bracket: list[Round]


def arrange(
    all_series: Iterable[SeriesSummary], seeds: Sequence[str], entrants: Sequence[str] = ()
) -> Schedule:
    """`seeds` are the bots of the knockout, if there is one. `entrants` are those that can have a bye."""
    round_robin = []
    rounds: defaultdict[int, list[SeriesSummary | None]] = defaultdict(list)
    knockout = {}
    house: defaultdict[str, list[SeriesSummary | None]] = defaultdict(list)
    for series in all_series:
        pairing = series.pairing
        if pairing.stage in (STAGE, PLAY_OFF_STAGE):
            knockout[pairing.round, pairing.board] = series
        elif pairing.stage == HOUSE_STAGE:
            house[pairing.bots[0]].append(series)
        elif pairing.stage == FormatKind.ROUND_ROBIN and len(pairing.bots) == 2:
            round_robin.append(series)
        else:
            rounds[pairing.round].append(series)
    listed = [
        Round(f"Against the house bot {bot}, not for the table", boards) for bot, boards in house.items()
    ]
    listed += [
        Round(f"Round {number}", boards, _absent(entrants, boards)) for number, boards in rounds.items()
    ]
    return Schedule(cross_table(round_robin), listed, _bracket(knockout, seeds) if knockout else [])


def _absent(bots: Sequence[str], boards: Iterable[SeriesSummary | None]) -> list[str]:
    seated = {bot for series in boards if series for bot in series.pairing.bots}
    return [bot for bot in bots if bot not in seated]


def _bracket(placed: dict[tuple[int, int], SeriesSummary], seeds: Sequence[str]) -> list[Round]:
    depth = (len(seeds) - 1).bit_length()
    rounds = []
    for number in range(1, depth + 1):
        size = 2 ** (depth - number)
        boards = [placed.get((number, board)) for board in range(1, size + 1)]
        rounds.append(Round(_LAST_ROUNDS.get(size, f"Round {number}"), boards))
    return [rounds[0]._replace(byes=_byes(rounds, seeds)), *rounds[1:]]


def _byes(rounds: Sequence[Round], seeds: Sequence[str]) -> list[str]:
    """From the second round once it is drawn, since the order of a play-off's seeds is then hidden."""
    if len(rounds) > 1 and all(rounds[1].boards):
        seconds = [bot for series in rounds[1].boards if series for bot in series.pairing.bots]
        return _absent(seconds, rounds[0].boards)
    draw = Knockout().draw(Played(seeds))
    return [bye.bot for bye in draw.byes] if draw else []
