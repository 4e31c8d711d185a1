"""Which nights, seasons and series a league has had."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from referee.base.errors import InputError
from referee.base.text import quoted, suggestion
from referee.bots.names import name_key
from referee.league.folder import League
from referee.replay.records import Status
from referee.scoring.series import Pairing

COUNTS_IN_SEASON = f"(NOT nights.practice AND nights.records > 0 AND nights.status != '{Status.ABANDONED}')"
"""A night counts once it has its record, also while the games that a ruling calls for are being played."""


@dataclass(frozen=True)
class NightSummary:
    id: str
    number: int
    season: str
    format: str
    started: str
    status: str  # unfinished, finished or abandoned
    practice: bool
    committed: bool
    commitment: str
    counts: bool  # in its season
    entrants: int
    series_over: int
    series_expected: int
    leaders: tuple[str, ...]  # those in first place
    revision: int  # grows whenever any of the night's results change


@dataclass(frozen=True)
class SeriesSummary:
    night: str
    pairing: Pairing
    score: tuple[int, int]
    winner: str | None
    status: str  # waiting, playing or over


@contextmanager
def snapshot(league: League) -> Iterator[sqlite3.Connection]:
    """The database at one moment, however a running night changes it meanwhile."""
    with league.database() as db:
        db.execute("BEGIN")
        yield db


def list_nights(league: League) -> list[NightSummary]:
    """Oldest first."""
    with snapshot(league) as db:
        return summaries(db)


def list_seasons(league: League) -> list[str]:
    """Those that have had a night, oldest first."""
    with snapshot(league) as db:
        return [name for (name,) in db.execute("SELECT season FROM nights GROUP BY 1 ORDER BY min(number)")]


def list_series(league: League, night: str) -> list[SeriesSummary]:
    """In schedule order. `night` is an id."""
    with snapshot(league) as db:
        return [
            SeriesSummary(
                night,
                Pairing(row["stage"], row["round"], row["leg"], row["board"], (row["bot_0"], row["bot_1"])),
                (row["score_0"], row["score_1"]),
                row["winner"],
                row["status"],
            )
            for row in db.execute("SELECT * FROM series WHERE night = ? ORDER BY rowid", (night,))
        ]


def season_called(league: League, name: str | None) -> str:
    """A season's name as its nights spell it. The default is the current one, even before its first night."""
    current = league.settings().season
    if name is None:
        return current
    seasons = [*list_seasons(league), current]
    if found := _spelled_like(name, seasons):
        return found
    raise InputError(f"{league.folder} has no season {quoted(name)}. {suggestion(name, seasons)}")


def bot_called(league: League, name: str) -> str:
    """A bot's name as the results spell it."""
    with snapshot(league) as db:
        bots = [bot for (bot,) in db.execute("SELECT DISTINCT bot FROM standings")]
    if found := _spelled_like(name, bots):
        return found
    advice = suggestion(name, bots) if bots else "Run a night with `referee night`."
    raise InputError(f"No bot called {quoted(name)} has played in {league.folder}. {advice}")


def summaries(db: sqlite3.Connection, night: str | None = None) -> list[NightSummary]:
    """Of one night, or of all."""
    rows = db.execute(
        f"""SELECT *, {COUNTS_IN_SEASON} AS counts,
              (SELECT count(*) FROM standings WHERE night = nights.id) AS entrants,
              (SELECT count(*) FROM series WHERE night = nights.id AND status = 'over') AS series_over
            FROM nights WHERE id = coalesce(?, id) ORDER BY number""",
        (night,),
    )
    return [
        NightSummary(
            id=row["id"],
            number=row["number"],
            season=row["season"],
            format=row["format"],
            started=row["started"],
            status=row["status"],
            practice=bool(row["practice"]),
            committed=bool(row["committed"]),
            commitment=row["commitment"],
            counts=bool(row["counts"]),
            entrants=row["entrants"],
            series_over=row["series_over"],
            series_expected=row["expected_series"],
            leaders=_leaders(db, row["id"]) if row["series_over"] else (),
            revision=row["revision"],
        )
        for row in rows
    ]


def _leaders(db: sqlite3.Connection, night: str) -> tuple[str, ...]:
    rows = db.execute(
        """SELECT bot FROM standings WHERE night = ? AND json_extract(standing, '$.place') = 1
           ORDER BY position""",
        (night,),
    )
    return tuple(bot for (bot,) in rows)


def _spelled_like(name: str, names: list[str]) -> str | None:
    if name in names:
        return name
    return next((known for known in names if name_key(known) == name_key(name)), None)
