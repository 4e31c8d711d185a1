"""The standings of a night or a season, with ratings beside them."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain
from os import PathLike

from msgspec import json

from referee.base.errors import InputError
from referee.league.folder import League
from referee.league.former_names import FormerNames
from referee.league.results.nights import (
    COUNTS_IN_SEASON,
    NightSummary,
    latest_night,
    season_called,
    snapshot,
    summaries,
)
from referee.replay.codec import decode
from referee.replay.history import rulings_in
from referee.scoring.formats.house import HOUSE_STAGE
from referee.scoring.ratings import Finishes, Rating, rate
from referee.scoring.rulings import Ruling
from referee.scoring.season import SeasonStanding, season_standings
from referee.scoring.standings import Standing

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
    """A night by its number, date or name. The default is the latest, passing over practice and abandoned."""
    with snapshot(league) as db:
        latest = latest_night(summaries(db)) if night is None else None
        night = latest.id if latest else league.night_folder(night).name
        found = summaries(db, night)
        if not found:
            raise InputError(f"{league.database_file} lacks night {night}. Run `referee rebuild`.")
        rows = db.execute("SELECT * FROM standings WHERE night = ? ORDER BY position", (night,)).fetchall()
        finishes = _finishes(db, [night])
        rulings = [record.ruling for record in rulings_in(league.nights_folder / night)]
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
    return season_results(league, season_called(league, season), best_nights or league.settings().best_nights)


def season_results(league: League, season: str, best_nights: int | None) -> SeasonResults:
    """It reads no settings, which may have changed since the caller did."""
    former = FormerNames(league)
    with snapshot(league) as db:
        nights = _counting_nights(db, season)
        standings = season_standings(_rows_of(db, nights, former), best_nights)
        finishes = _finishes(db, nights, former)
    return SeasonResults(
        season, nights, best_nights, standings, rate([row.bot for row in standings], finishes)
    )


def season_places(league: League, season: str, best_nights: int | None) -> dict[str, int]:
    """Of the bots that have played in the season. It spares the work of ratings."""
    with snapshot(league) as db:
        rows = _rows_of(db, _counting_nights(db, season), FormerNames(league))
    return {row.bot: row.place for row in season_standings(rows, best_nights)}


def rating_history(league: League, season: str) -> dict[str, dict[str, Rating]]:
    """For each night that counts, oldest first: the season's ratings once it was over."""
    history, former = {}, FormerNames(league)
    so_far: defaultdict[tuple[str, ...], float] = defaultdict(float)
    with snapshot(league) as db:
        for night in _counting_nights(db, season):
            for order, games in _finishes(db, [night], former).items():
                so_far[order] += games
            history[night] = rate(sorted({*chain.from_iterable(so_far)}), so_far)
    return history


def _counting_nights(db: sqlite3.Connection, season: str) -> list[str]:
    rows = db.execute(
        f"SELECT id FROM nights WHERE season = ? AND {COUNTS_IN_SEASON} ORDER BY number", (season,)
    )
    return [night for (night,) in rows]


def _rows_of(db: sqlite3.Connection, nights: Iterable[str], former: FormerNames) -> list[Standing]:
    """Under today's names."""
    rows = (
        decode(standing.encode(), Standing)
        for night in nights
        for (standing,) in db.execute("SELECT standing FROM standings WHERE night = ?", (night,))
    )
    return [row if (name := former.current(row.bot)) == row.bot else replace(row, bot=name) for row in rows]


def _finishes(db: sqlite3.Connection, nights: Iterable[str], former: FormerNames | None = None) -> Finishes:
    """Added up here in linear time, where GROUP BY would sort. With `former`, under today's names."""
    finishes: defaultdict[tuple[str, ...], float] = defaultdict(float)
    for night in nights:
        query = "SELECT group_concat(finishes) FROM series WHERE night = ? AND stage != ?"
        (joined,) = db.execute(query, (night, HOUSE_STAGE)).fetchone()
        for order, games in chain.from_iterable(_FINISHES.decode(f"[{joined or ''}]")):
            finishes[order] += games
    if former and former.reserved:
        for order in list(finishes):
            games = finishes.pop(order)
            finishes[tuple(map(former.current, order))] += games
    return finishes
