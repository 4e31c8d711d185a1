"""The tables of a night and of a season: what each bot has won, and the order that follows.

A season adds up nights, by entrant and across the versions of its bot.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import permutations
from typing import Protocol, TypeVar

from referee.base.since import Format2
from referee.scoring.series import Pairing, Series


class _Scored(Protocol):
    @property
    def pairing(self) -> Pairing: ...
    @property
    def score(self) -> tuple[int, ...]: ...


_Key = TypeVar("_Key")
_S = TypeVar("_S", bound=_Scored)

Merit = tuple[int, ...]
"""Compared from the left, and higher is better."""


class Totals:
    """What a row of a night's table and of a season's have in common."""

    series_won: int
    games_won: int
    games_lost: int
    ahead_of: int | None

    @property
    def total(self) -> int:
        """What decides places, and what a season adds up. Between two sides the two are the same."""
        return self.series_won if self.ahead_of is None else self.ahead_of

    @property
    def game_difference(self) -> int:
        return self.games_won - self.games_lost


@dataclass(frozen=True)
class Standing(Totals):
    """One row. It is stored in signed records, so its fields are part of their format."""

    place: int  # shared by bots that no tie-break parts
    bot: str
    series_won: int  # between two sides, with byes
    series_lost: int
    games_won: int  # with the points of a walkover
    games_lost: int
    forfeits: int
    series_tied: int = 0
    byes: int = 0
    buchholz: int = 0  # only in a Swiss night
    disqualified: bool = False
    ahead_of: Format2[int | None] = None  # how many opponents it finished ahead of; None between two sides


@dataclass(frozen=True)
class Bye:
    """A place in the schedule without an opponent. It counts as finishing ahead of half a table."""

    stage: str
    round: int
    board: int
    bot: str


@dataclass(frozen=True)
class Played:
    """A night so far."""

    entrants: Sequence[str]  # best seed first
    series: Sequence[Series] = ()
    byes: Sequence[Bye] = ()
    disqualified: frozenset[str] = frozenset()
    sides: int = 2  # at each table

    def of_stage(self, stage: str) -> "Played":
        return replace(
            self,
            series=[series for series in self.series if series.pairing.stage == stage],
            byes=[bye for bye in self.byes if bye.stage == stage],
        )


def tally(results: Played) -> list[Standing]:
    """Each bot's totals, in seed order and with no place yet."""
    counts = {bot: Counter[str]() for bot in results.entrants}
    for series in results.series:
        score, scored, games = series.score, series.games_scored, series.games
        places = series.places if series.is_over else None
        for side, bot in enumerate(series.bots):
            count = counts[bot]
            count["games won"] += score[side]
            count["games lost"] += scored - score[side]
            count["forfeits"] += sum(game.is_forfeit_by(side) for game in games)
            if places is None:
                continue
            count["ahead of"] += sum(place > places[side] for place in places)
            if places[side] > 1:
                count["lost"] += 1
            elif places.count(1) == 1:
                count["won"] += 1
            else:
                count["lost" if series.all_lost else "tied"] += 1
    byes = Counter(bye.bot for bye in results.byes if bye.bot not in results.disqualified)
    is_two_sided = results.sides == 2
    return [
        Standing(
            place=0,
            bot=bot,
            series_won=count["won"] + (byes[bot] if is_two_sided else 0),
            series_lost=count["lost"],
            games_won=count["games won"],
            games_lost=count["games lost"],
            forfeits=count["forfeits"],
            series_tied=count["tied"],
            byes=byes[bot],
            disqualified=bot in results.disqualified,
            ahead_of=None if is_two_sided else count["ahead of"] + byes[bot] * (results.sides // 2),
        )
        for bot, count in counts.items()
    ]


def break_ties(
    rows: Sequence[Standing], merits: Mapping[str, Merit], series: Sequence[Series]
) -> list[Standing]:
    """Rank by merit, then by finishing ahead of those with the same merit, then by game difference."""
    with_ties = (one for one in series if len({merits[bot] for bot in one.bots}) < len(one.bots))
    among_tied = Counter[str]()
    for (bot, opponent), times in times_ahead(one for one in with_ties if one.is_over).items():
        among_tied[bot] += times if merits[bot] == merits[opponent] else 0
    return rank(rows, {row.bot: (*merits[row.bot], among_tied[row.bot], row.game_difference) for row in rows})


def rank(rows: Sequence[Standing], merits: Mapping[str, Merit]) -> list[Standing]:
    """Rank by merit alone, with the disqualified last. Rows that share a place keep their order."""
    by_bot = {row.bot: row for row in rows}
    order = places({row.bot: () if row.disqualified else merits[row.bot] for row in rows})
    return [replace(by_bot[bot], place=place) for bot, place in order.items()]


def places(merits: Mapping[_Key, Merit]) -> dict[_Key, int]:
    """Best first. Equal merits share a place, and the next is left out: 1, 2, 2, 4."""
    first_with: dict[Merit, int] = {}
    return {
        key: first_with.setdefault(merits[key], position)
        for position, key in enumerate(sorted(merits, key=merits.__getitem__, reverse=True), start=1)
    }


def times_ahead(finished: Iterable[Series]) -> Counter[tuple[str, str]]:
    """For each bot and opponent: in how many of these series the bot finished ahead."""
    return Counter(
        (bot, opponent)
        for series in finished
        for (bot, own), (opponent, theirs) in permutations(zip(series.bots, series.places, strict=True), 2)
        if own < theirs
    )


def cross_table(all_series: Iterable[_S]) -> dict[tuple[str, str], list[tuple[_S, int, int]]]:
    """For each bot and opponent: their series, each with the bot's score and the opponent's."""
    cells: dict[tuple[str, str], list[tuple[_S, int, int]]] = {}
    for series in all_series:
        for (bot, own), (opponent, theirs) in permutations(
            zip(series.pairing.bots, series.score, strict=True), 2
        ):
            cells.setdefault((bot, opponent), []).append((series, own, theirs))
    return cells


@dataclass(frozen=True)
class SeasonStanding(Totals):
    """The totals are those of the nights that count."""

    place: int
    bot: str
    series_won: int
    series_lost: int
    games_won: int
    games_lost: int
    forfeits: int
    series_tied: int
    byes: int
    nights: int  # that it took part in
    nights_dropped: int
    ahead_of: int | None = None  # None if all the season's nights had two sides


def season_standings(rows: Iterable[Standing], best_nights: int | None = None) -> list[SeasonStanding]:
    """`rows` are those of all the season's nights, oldest first."""
    nights_of = defaultdict(list)
    for row in rows:
        nights_of[row.bot].append(row)
    has_places = any(night.ahead_of is not None for nights in nights_of.values() for night in nights)
    totals = {bot: _sum_of(nights_of[bot], best_nights, has_places) for bot in sorted(nights_of)}
    order = places({bot: _merit(total) for bot, total in totals.items()})
    return [replace(totals[bot], place=place) for bot, place in order.items()]


def _merit(row: Totals) -> Merit:
    return row.total, row.game_difference


def _sum_of(nights: Sequence[Standing], best_nights: int | None, has_places: bool) -> SeasonStanding:
    best = sorted(nights, key=_merit, reverse=True)[:best_nights]
    return SeasonStanding(
        place=0,
        bot=nights[0].bot,
        series_won=sum(night.series_won for night in best),
        series_lost=sum(night.series_lost for night in best),
        games_won=sum(night.games_won for night in best),
        games_lost=sum(night.games_lost for night in best),
        forfeits=sum(night.forfeits for night in best),
        series_tied=sum(night.series_tied for night in best),
        byes=sum(night.byes for night in best),
        nights=len(nights),
        nights_dropped=len(nights) - len(best),
        ahead_of=sum(night.total for night in best) if has_places else None,
    )
