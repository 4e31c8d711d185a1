"""Finds games, and where their replays lie."""

import sqlite3
from dataclasses import dataclass, replace
from datetime import date
from functools import cache, partial
from itertools import compress
from pathlib import Path

from msgspec import convert, json

from referee.base.errors import InputError
from referee.base.text import printable, quoted, suggestion
from referee.league.folder import League
from referee.league.night import UNFINISHED
from referee.league.results.nights import bot_called, season_called, snapshot
from referee.league.results.source import Results
from referee.league.rows import ANY_FORFEIT
from referee.scoring.series import Reason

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
