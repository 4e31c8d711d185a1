"""Which nights, seasons, series and games a league or a match has had, and where their replays lie."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date
from functools import cache, partial
from itertools import compress
from pathlib import Path

from msgspec import convert, json

from referee.base.errors import InputError
from referee.base.text import printable, quoted, suggestion
from referee.bots.names import name_key
from referee.league.league import League
from referee.league.nights.night import UNFINISHED
from referee.league.results.index import ANY_FORFEIT, Results
from referee.records.documents import Status
from referee.scoring.formats import FormatKind
from referee.scoring.series import Pairing, Reason

COUNTS = f"(NOT nights.practice AND nights.records > 0 AND nights.status != '{Status.ABANDONED}')"
"""A night counts once it has its record, also while the games that a ruling calls for are being played."""
COUNTS_IN_SEASON = f"({COUNTS} AND nights.format != '{FormatKind.EXAM}')"


# A match has no night and no series. Its batches come in the order of their first games.
GAMES = "games LEFT JOIN nights ON nights.id = games.night"
_SCHEDULE_ORDER = """coalesce(
    (SELECT rowid FROM series WHERE (night, id) = (games.night, games.series)),
    (SELECT min(game) FROM games AS other WHERE (night, series) = (games.night, games.series)))"""

_SIDES = """game_sides AS own WHERE (own.night, own.series, own.game, own.attempt)
    = (games.night, games.series, games.game, games.attempt)"""
_PLAYED_BY = """(games.night, games.series) IN (
    SELECT night, series FROM series_sides WHERE bot IN (SELECT value FROM json_each({})))"""

# A void game is played again on the same deal, so all its attempts wait for the end of the night.
_IS_PUBLIC = f"""(nights.status IS NOT '{UNFINISHED}' OR NOT EXISTS (
    SELECT 1 FROM games AS other WHERE other.reason = '{Reason.VOID}'
    AND (other.night, other.series, other.game) = (games.night, games.series, games.game)))"""
_MOST_ROWS = 2**62  # SQLite's integers have 64 bits

_CONDITIONS = {
    "bot": _PLAYED_BY.format(":bot"),
    "opponent": _PLAYED_BY.format(":opponent"),
    "night": "games.night = :night",
    "season": "nights.season = :season",
    "series": "games.series = :series",
    "since": "substr(nights.id, -10) >= :since",  # a night's name ends with its date
    "reason": f"""(:reason IN (games.reason, games.played_reason) OR EXISTS (
        SELECT 1 FROM {_SIDES} AND iif(:reason = '{ANY_FORFEIT}', own.forfeited, own.fault = :reason)))""",
    "public": _IS_PUBLIC,
}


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
    leaders: tuple[str, ...]  # those in first place; an exam and an abandoned night have none
    revision: int  # grows whenever any of the night's results change
    players: int
    teams: bool
    transfer: bool

    @property
    def is_for_nothing(self) -> bool:
        return self.practice or self.status == Status.ABANDONED

    @property
    def is_exam(self) -> bool:
        return self.format == FormatKind.EXAM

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
    with Results.of(source).database() as db:
        db.execute("BEGIN")
        yield db


def list_nights(source: League | Results) -> list[NightSummary]:
    """Oldest first."""
    with snapshot(source) as db:
        return summaries(db)


def latest_night(nights: Sequence[NightSummary]) -> NightSummary | None:
    """The one to show when none is named. It is an exam, practice or abandoned only if all are."""
    return max(nights, key=lambda one: (not one.is_for_nothing, not one.is_exam, one.number), default=None)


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
        is_current = results.names.current(name) == name
        if is_current and db.execute("SELECT 1 FROM series_sides WHERE bot = ?", (name,)).fetchone():
            return name  # without the search through all nights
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
    if not night["series_over"] or night["status"] == Status.ABANDONED or night["format"] == FormatKind.EXAM:
        return []
    query = "SELECT bot FROM standings WHERE night = ? AND json_extract(standing, '$.place') = 1"
    return [bot for (bot,) in db.execute(f"{query} ORDER BY position", (night["id"],))]


def _spelled_like(name: str, names: list[str]) -> str | None:
    if name in names:
        return name
    return next((known for known in names if name_key(known) == name_key(name)), None)


@dataclass(frozen=True)
class GameFilter:
    """Each field that is set must fit. Names may be spelled as people type them."""

    bot: str | None = None
    opponent: str | None = None
    night: str | None = None  # its number, date or name
    season: str | None = None
    series: str | None = None
    since: date | None = None
    reason: str | None = None  # a Reason, as played or after a ruling; or ANY_FORFEIT
    public: bool = False  # leave out what may not be published yet

    def as_sql(self, results: Results) -> tuple[str, dict[str, str]]:
        """A condition on GAMES, and its parameters. Raises InputError for a name that the results lack."""
        if self.since or self.season is not None:
            results.league_for("--since" if self.since else "--season")
        wanted = replace(
            self,
            bot=None if self.bot is None else bot_called(results, self.bot),
            opponent=None if self.opponent is None else bot_called(results, self.opponent),
            night=None if self.night is None else results.league_for("--night").night_folder(self.night).name,
            season=None if self.season is None else season_called(results, self.season),
            series=None if self.series is None else printable(self.series),
            reason=None if self.reason is None else _reason_called(self.reason),
        )
        if wanted.bot and wanted.bot == wanted.opponent:
            raise InputError(f"{quoted(wanted.bot)} never plays itself. Name another opponent.")
        given = {field: str(value) for field, value in vars(wanted).items() if value not in (None, False)}
        for field in given.keys() & {"bot", "opponent"}:  # a bot is all its names
            given[field] = json.encode(results.names.all_of(given[field])).decode()
        return " AND ".join(_CONDITIONS[field] for field in given) or "1", given


@dataclass(frozen=True)
class GameSummary:
    """One replay."""

    night: str
    series: str
    game: int
    attempt: int
    bots: tuple[str, ...]  # by side
    winner: str | None  # these two as they stand, after any ruling
    reason: Reason
    played_winner: str | None  # these two as the replay has them
    played_reason: Reason
    moves: int
    replay: Path
    public: bool  # whether it may be published yet
    places: tuple[int, ...]  # by side, as they stand; none if it is void
    forfeiters: tuple[str, ...]  # as it stands
    faults: tuple[str | None, ...]  # by side, the reasons that the replay has
    disputed_move: int | None  # the first at which a bot forfeited
    disqualified: tuple[str, ...]  # those of its bots that were, from its night


def find_games(league: League | Results, wanted: GameFilter, limit: int | None = None) -> list[GameSummary]:
    """The latest night first, and each night in schedule order."""
    results = Results.of(league)
    condition, parameters = wanted.as_sql(results)
    with snapshot(results) as db:
        rows = db.execute(
            f"""SELECT games.*, {_IS_PUBLIC} AS public,
                  (SELECT json_group_array(json_array(side, bot, place, forfeited, fault))
                   FROM {_SIDES}) AS sides
                FROM {GAMES} WHERE {condition}
                ORDER BY nights.number DESC, {_SCHEDULE_ORDER}, game, attempt LIMIT :limit""",
            {**parameters, "limit": min(limit or _MOST_ROWS, _MOST_ROWS)},
        )
        disqualified_in = cache(partial(_disqualified, db))
        return [_summary(results, row, disqualified_in(row["night"])) for row in rows]


def _disqualified(db: sqlite3.Connection, night: str) -> set[str]:
    query = "SELECT bot FROM standings WHERE night = ? AND json_extract(standing, '$.disqualified')"
    return {bot for (bot,) in db.execute(query, (night,))}


def _summary(results: Results, row: sqlite3.Row, disqualified: set[str]) -> GameSummary:
    _, bots, places, forfeited, faults = zip(*sorted(json.decode(row["sides"])), strict=True)
    fields = {
        **row,
        "bots": bots,
        "places": [place for place in places if place],
        "forfeiters": list(compress(bots, forfeited)),
        "faults": faults,
        "disqualified": [bot for bot in bots if bot in disqualified],
        "replay": results.replay_path(row),
    }
    return convert(fields, GameSummary, strict=False)


def _reason_called(text: str) -> str:
    reason, known = text.strip().casefold().replace("_", "-").replace(" ", "-"), [ANY_FORFEIT, *Reason]
    if reason not in known:
        raise InputError(f"No game ends for the reason {quoted(text)}. {suggestion(text, known)}")
    return reason
