"""The standings of a night or a season, with ratings beside them."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from referee.base.errors import InputError
from referee.league.folder import League
from referee.league.results.nights import COUNTS_IN_SEASON, NightSummary, season_called, snapshot, summaries
from referee.replay.codec import decode
from referee.replay.history import rulings_in
from referee.replay.records import Status
from referee.scoring.ratings import Rating, rate
from referee.scoring.rulings import Ruling
from referee.scoring.season import SeasonStanding, season_standings
from referee.scoring.standings import Standing


@dataclass(frozen=True)
class NightTable:
    night: NightSummary
    standings: list[Standing]
    ratings: dict[str, Rating]  # from this night's games; a bot that has played none is left out
    digests: dict[str, str]  # the version with which each bot played
    rulings: list[Ruling]


@dataclass(frozen=True)
class SeasonTable:
    season: str
    nights: list[str]  # those that count
    best_nights: int | None
    standings: list[SeasonStanding]
    ratings: dict[str, Rating]  # from all games of those nights, also of a night that a bot has dropped


def night_table(league: League, night: str | None = None) -> NightTable:
    """A night by its number, date or name. The default is the latest, passing over practice and abandoned."""
    with snapshot(league) as db:
        latest = db.execute(
            "SELECT id FROM nights ORDER BY practice OR status = ?, number DESC", (Status.ABANDONED,)
        ).fetchone()
        night = latest["id"] if latest and night is None else league.night_folder(night).name
        found = summaries(db, night)
        if not found:
            raise InputError(f"{league.database_file} lacks night {night}. Run `referee rebuild`.")
        rows = db.execute("SELECT * FROM standings WHERE night = ? ORDER BY position", (night,)).fetchall()
        wins = _wins(db, [night])
    standings = [decode(row["standing"].encode(), Standing) for row in rows]
    digests = {row["bot"]: row["digest"] for row in rows}
    rulings = [record.ruling for record in rulings_in(league.nights_folder / night)]
    return NightTable(found[0], standings, rate(list(digests), wins), digests, rulings)


def season_table(league: League, season: str | None = None, best_nights: int | None = None) -> SeasonTable:
    """The defaults are the season and the `best_nights` that the league's settings have now."""
    season, best_nights = season_called(league, season), best_nights or league.settings().best_nights
    with snapshot(league) as db:
        nights = _counting_nights(db, season)
        standings = season_standings(_rows_of(db, nights), best_nights)
        wins = _wins(db, nights)
    return SeasonTable(season, nights, best_nights, standings, rate([row.bot for row in standings], wins))


def season_places(league: League, season: str, best_nights: int | None) -> dict[str, int]:
    """Of the bots that have played in the season. It spares the work of ratings."""
    with snapshot(league) as db:
        rows = _rows_of(db, _counting_nights(db, season))
    return {row.bot: row.place for row in season_standings(rows, best_nights)}


def rating_history(league: League, season: str) -> dict[str, dict[str, Rating]]:
    """For each night that counts, oldest first: the season's ratings once it was over."""
    history = {}
    so_far: defaultdict[tuple[str, str], float] = defaultdict(float)
    with snapshot(league) as db:
        for night in _counting_nights(db, season):
            for pair, games in _wins(db, [night]).items():
                so_far[pair] += games
            history[night] = rate(sorted({bot for bot, _ in so_far}), so_far)
    return history


def _counting_nights(db: sqlite3.Connection, season: str) -> list[str]:
    rows = db.execute(
        f"SELECT id FROM nights WHERE season = ? AND {COUNTS_IN_SEASON} ORDER BY number", (season,)
    )
    return [night for (night,) in rows]


def _rows_of(db: sqlite3.Connection, nights: Iterable[str]) -> list[Standing]:
    return [
        decode(standing.encode(), Standing)
        for night in nights
        for (standing,) in db.execute("SELECT standing FROM standings WHERE night = ?", (night,))
    ]


def _wins(db: sqlite3.Connection, nights: Iterable[str]) -> dict[tuple[str, str], float]:
    """Added up here in linear time, where GROUP BY would sort."""
    wins: defaultdict[tuple[str, str], float] = defaultdict(float)
    for night in nights:
        for first, second, won, lost in db.execute(
            "SELECT bot_0, bot_1, wins_0 + draws / 2.0, wins_1 + draws / 2.0 FROM series WHERE night = ?",
            (night,),
        ):
            wins[first, second] += won
            wins[second, first] += lost
    return wins
