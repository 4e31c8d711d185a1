"""A night's table: what each bot has won, and the order that follows."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from referee.scoring.series import Series

_Key = TypeVar("_Key")

Merit = tuple[int, ...]
"""Compared from the left, and higher is better."""


@dataclass(frozen=True)
class Standing:
    """One row. It is stored in signed records, so its fields are part of their format."""

    place: int  # shared by bots that no tie-break parts
    bot: str
    series_won: int  # with byes: this is what a season adds up
    series_lost: int
    games_won: int  # with the points of a walkover
    games_lost: int
    forfeits: int
    series_tied: int = 0
    byes: int = 0
    buchholz: int = 0  # only in a Swiss night
    disqualified: bool = False

    @property
    def game_difference(self) -> int:
        return self.games_won - self.games_lost


@dataclass(frozen=True)
class Bye:
    """A place in the schedule without an opponent. It counts as a series won, with no games."""

    stage: str
    round: int
    board: int
    bot: str


@dataclass(frozen=True)
class Results:
    """A night so far."""

    entrants: Sequence[str]  # best seed first
    series: Sequence[Series] = ()
    byes: Sequence[Bye] = ()
    disqualified: frozenset[str] = frozenset()

    def of_stage(self, stage: str) -> "Results":
        return replace(
            self,
            series=[series for series in self.series if series.pairing.stage == stage],
            byes=[bye for bye in self.byes if bye.stage == stage],
        )


def tally(results: Results) -> list[Standing]:
    """Each bot's totals, in seed order and with no place yet."""
    counts = {bot: Counter[str]() for bot in results.entrants}
    for series in results.series:
        score, winner, is_over, games = series.score, series.winner, series.is_over, series.games
        for seat, bot in enumerate(series.bots):
            count = counts[bot]
            count["games won"] += score[seat]
            count["games lost"] += score[1 - seat]
            count["forfeits"] += sum(game.is_forfeit_by(seat) for game in games)
            if winner is not None:
                count["won" if winner == seat else "lost"] += 1
            elif is_over:
                count["lost" if series.both_lost else "tied"] += 1
    byes = Counter(bye.bot for bye in results.byes if bye.bot not in results.disqualified)
    return [
        Standing(
            place=0,
            bot=bot,
            series_won=count["won"] + byes[bot],
            series_lost=count["lost"],
            games_won=count["games won"],
            games_lost=count["games lost"],
            forfeits=count["forfeits"],
            series_tied=count["tied"],
            byes=byes[bot],
            disqualified=bot in results.disqualified,
        )
        for bot, count in counts.items()
    ]


def break_ties(
    rows: Sequence[Standing], merits: Mapping[str, Merit], series: Sequence[Series]
) -> list[Standing]:
    """Rank by merit, then by series won among the tied, then by game difference."""
    among_tied = Counter(
        one.bots[winner]
        for one in series
        if merits[one.bots[0]] == merits[one.bots[1]] and (winner := one.winner) is not None
    )
    return rank(rows, {row.bot: (*merits[row.bot], among_tied[row.bot], row.game_difference) for row in rows})


def rank_by_series_won(results: Results) -> list[Standing]:
    rows = tally(results)
    return break_ties(rows, {row.bot: (row.series_won,) for row in rows}, results.series)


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


def cross_table(all_series: Sequence[Series]) -> dict[tuple[str, str], list[tuple[int, int]]]:
    """For each (bot, opponent) that have begun to play, the score of each series from the bot's side."""
    table: dict[tuple[str, str], list[tuple[int, int]]] = {}
    for series in all_series:
        if series.history:
            (first, second), score = series.bots, series.score
            table.setdefault((first, second), []).append(score)
            table.setdefault((second, first), []).append((score[1], score[0]))
    return table
