"""The standings of a night or a season, with ratings beside them."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from os import PathLike

from msgspec import json

from referee.base.errors import InputError
from referee.league.league import League
from referee.league.results.index import Results
from referee.league.results.queries import (
    COUNTS_IN_SEASON,
    NightSummary,
    latest_night,
    list_nights,
    season_called,
    snapshot,
    summaries,
)
from referee.records.formats import decode
from referee.records.history import rulings_in
from referee.scoring.formats.exam import EXAM_STAGE
from referee.scoring.formats.gauntlet import HOUSE_STAGE
from referee.scoring.ratings import Finishes, Rating, rate
from referee.scoring.rulings import Ruling
from referee.scoring.standings import SeasonStanding, Standing, season_standings

_FINISHES = json.Decoder(list[list[tuple[tuple[str, ...], float]]])


@dataclass(frozen=True)
class NightResults:
    night: NightSummary
    standings: list[Standing]
    ratings: dict[str, Rating]  # from this night's games; a bot that has played none is left out
    digests: dict[str, str]  # the version with which each bot played
    rulings: list[Ruling]
    ruled_series: dict[str, tuple[str, ...]]  # the bots of each series that a ruling names


@dataclass(frozen=True)
class SeasonResults:
    season: str
    nights: list[str]  # those that count
    best_nights: int | None
    standings: list[SeasonStanding]
    ratings: dict[str, Rating]  # from all games of those nights, also of a night that a bot has dropped


def night_table(league: League, night: str | PathLike[str] | None = None) -> NightResults:
    """A night by its number, date or name. The default is the latest, as `latest_night` has it."""
    results = Results.of(league)
    latest = latest_night(list_nights(results)) if night is None else None
    return night_results(results, latest.id if latest else league.night_folder(night).name)


def night_results(results: Results, night: str) -> NightResults:
    with snapshot(results) as db:
        if not (found := summaries(db, night)):
            index = results.league_for("--night").database_file
            raise InputError(f"{index} lacks night {night}. Run `referee rebuild`.")
        rows = db.execute("SELECT * FROM standings WHERE night = ? ORDER BY position", (night,)).fetchall()
        finishes = _finishes(db, [night])
        rulings = [record.ruling for record in rulings_in(results.nights_folder / night)]
        query = "SELECT bot FROM series_sides WHERE night = ? AND series = ? ORDER BY side"
        ruled = {
            series: tuple(bot for (bot,) in db.execute(query, (night, series)))
            for series in filter(None, (ruling.series for ruling in rulings))
        }
    standings = [decode(row["standing"].encode(), Standing) for row in rows]
    digests = {row["bot"]: row["digest"] for row in rows}
    return NightResults(found[0], standings, rate(list(digests), finishes), digests, rulings, ruled)


def season_table(league: League, season: str | None = None, best_nights: int | None = None) -> SeasonResults:
    """The defaults are the season and the `best_nights` that the league's settings have now."""
    results = Results.of(league)
    return Season(results, season_called(results, season), best_nights or league.settings().best_nights).table


def season_places(league: League, season: str, best_nights: int | None) -> dict[str, int]:
    """Of the bots that have played in the season. It spares the work of ratings."""
    with snapshot(results := Results.of(league)) as db:
        rows = Season(results, season, best_nights).standings(db)
    return {row.bot: row.place for row in rows}


class Season:
    """Under today's names. It reads no settings, which may have changed since the caller did."""

    def __init__(self, results: Results, name: str, best_nights: int | None) -> None:
        self._results, self.name, self._best_nights = results, name, best_nights

    @cached_property
    def table(self) -> SeasonResults:
        with snapshot(self._results) as db:
            nights, standings = self._nights(db), self.standings(db)
            finishes = self._finishes(db, nights)
        ratings = rate([row.bot for row in standings], finishes)
        return SeasonResults(self.name, nights, self._best_nights, standings, ratings)

    @cached_property
    def history(self) -> dict[str, dict[str, Rating]]:
        """For each night that counts, oldest first: the season's ratings once it was over."""
        history, so_far = {}, defaultdict[tuple[str, ...], float](float)
        with snapshot(self._results) as db:
            for night in self._nights(db):
                for order, games in self._finishes(db, [night]).items():
                    so_far[order] += games
                history[night] = rate(sorted({*chain.from_iterable(so_far)}), so_far)
        return history

    def standings(self, db: sqlite3.Connection) -> list[SeasonStanding]:
        query, current = "SELECT standing FROM standings WHERE night = ?", self._results.names.current
        stored = (text for night in self._nights(db) for (text,) in db.execute(query, (night,)))
        rows = (decode(text.encode(), Standing) for text in stored)
        renamed = (row if (name := current(row.bot)) == row.bot else replace(row, bot=name) for row in rows)
        return season_standings(renamed, self._best_nights)

    def _nights(self, db: sqlite3.Connection) -> list[str]:
        query = f"SELECT id FROM nights WHERE season = ? AND {COUNTS_IN_SEASON} ORDER BY number"
        return [night for (night,) in db.execute(query, (self.name,))]

    def _finishes(self, db: sqlite3.Connection, nights: list[str]) -> Finishes:
        finishes, current = _finishes(db, nights), self._results.names.current
        query = "SELECT bot FROM standings WHERE night = ?"
        if any(current(bot) != bot for night in nights for (bot,) in db.execute(query, (night,))):
            for order in list(finishes):
                games = finishes.pop(order)
                finishes[tuple(map(current, order))] += games
        return finishes


def _finishes(db: sqlite3.Connection, nights: Iterable[str]) -> defaultdict[tuple[str, ...], float]:
    """Added up here in linear time, where GROUP BY would sort."""
    finishes: defaultdict[tuple[str, ...], float] = defaultdict(float)
    for night in nights:
        query = "SELECT group_concat(finishes) FROM series WHERE night = ? AND stage NOT IN (?, ?)"
        (joined,) = db.execute(query, (night, HOUSE_STAGE, EXAM_STAGE)).fetchone()
        for order, games in chain.from_iterable(_FINISHES.decode(f"[{joined or ''}]")):
            finishes[order] += games
    return finishes
