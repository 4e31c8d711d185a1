"""Which nights, seasons and series a league has had."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from msgspec import convert

from referee.base.errors import InputError
from referee.base.text import quoted, suggestion
from referee.bots.names import name_key
from referee.league.folder import League
from referee.league.results.source import Results
from referee.records.documents import Status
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
    leaders: tuple[str, ...]  # those in first place; an abandoned night has none
    revision: int  # grows whenever any of the night's results change
    players: int
    teams: bool
    transfer: bool

    @property
    def is_for_nothing(self) -> bool:
        return self.practice or self.status == Status.ABANDONED

    @property
    def table(self) -> str:
        """Such as `4 players, transfer`. Empty for the plain game of two."""
        seats = "teams" if self.teams else f"{self.players} players" if self.players > 2 else ""
        return ", ".join(filter(None, [seats, "transfer" if self.transfer else ""]))


@dataclass(frozen=True)
class SeriesSummary:
    night: str
    pairing: Pairing
    score: tuple[int, ...]  # by side
    winner: str | None
    status: str  # waiting, playing or over
    places: tuple[int, ...]  # by side; so far, until it is over


@contextmanager
def snapshot(source: League | Results) -> Iterator[sqlite3.Connection]:
    """The database at one moment, however a running night changes it meanwhile."""
    with source.database() as db:
        db.execute("BEGIN")
        yield db


def list_nights(source: League | Results) -> list[NightSummary]:
    """Oldest first."""
    with snapshot(source) as db:
        return summaries(db)


def latest_night(nights: Sequence[NightSummary]) -> NightSummary | None:
    """The one to show when none is named. It is practice or abandoned only if all are."""
    return max(nights, key=lambda night: (not night.is_for_nothing, night.number), default=None)


def list_series(results: Results, night: str) -> list[SeriesSummary]:
    """In schedule order. `night` is an id."""
    with snapshot(results) as db:
        sides = defaultdict(list)
        query = "SELECT series, bot, score, place FROM series_sides WHERE night = ? ORDER BY series, side"
        for series_id, *side in db.execute(query, (night,)):
            sides[series_id].append(side)
        found = []
        for row in db.execute("SELECT * FROM series WHERE night = ? ORDER BY rowid", (night,)):
            bots, score, places = zip(*sides[row["id"]], strict=True)
            pairing = Pairing(row["stage"], row["round"], row["leg"], row["board"], bots)
            found.append(SeriesSummary(night, pairing, score, row["winner"], row["status"], places))
    return found


def season_called(results: Results, name: str | None) -> str:
    """A season's name as its nights spell it. The default is the current one, even before its first night."""
    current = results.league_for("--season").settings().season
    if name is None:
        return current
    seasons = [*dict.fromkeys(night.season for night in list_nights(results)), current]
    if found := _spelled_like(name, seasons):
        return found
    raise InputError(f"{results.folder} has no season {quoted(name)}. {suggestion(name, seasons)}")


def bot_called(results: Results, name: str) -> str:
    """Today's name of a bot that has played, under whatever name."""
    with snapshot(results) as db:
        bots = [results.names.current(bot) for bot in names_played(db)]
    if found := _spelled_like(results.names.current(name), bots):
        return found
    advice = suggestion(name, bots) if bots else "Run a night with `referee night`."
    raise InputError(f"No bot called {quoted(name)} has played in {results.folder}. {advice}")


def appearances(db: sqlite3.Connection) -> list[sqlite3.Row]:
    """Each `night` with each `bot` in it. With house bots, which no standings have."""
    return db.execute("SELECT night, bot FROM standings UNION SELECT night, bot FROM series_sides").fetchall()


def names_played(db: sqlite3.Connection) -> list[str]:
    return sorted({row["bot"] for row in appearances(db)})


def summaries(db: sqlite3.Connection, night: str | None = None) -> list[NightSummary]:
    """Of one night, or of all."""
    rows = db.execute(
        f"""SELECT *, {COUNTS_IN_SEASON} AS counts, expected_series AS series_expected,
              (SELECT count(*) FROM standings WHERE night = nights.id) AS entrants,
              (SELECT count(*) FROM series WHERE night = nights.id AND status = 'over') AS series_over
            FROM nights WHERE id = coalesce(?, id) ORDER BY number""",
        (night,),
    )
    return [convert({**row, "leaders": _leaders(db, row)}, NightSummary, strict=False) for row in rows]


def _leaders(db: sqlite3.Connection, night: sqlite3.Row) -> list[str]:
    if not night["series_over"] or night["status"] == Status.ABANDONED:
        return []
    query = "SELECT bot FROM standings WHERE night = ? AND json_extract(standing, '$.place') = 1"
    return [bot for (bot,) in db.execute(f"{query} ORDER BY position", (night["id"],))]


def _spelled_like(name: str, names: list[str]) -> str | None:
    if name in names:
        return name
    return next((known for known in names if name_key(known) == name_key(name)), None)
