"""Finds games, and where their replays lie."""

import sqlite3
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from referee.base.errors import InputError
from referee.base.text import printable, quoted, suggestion
from referee.league.folder import League
from referee.league.night import UNFINISHED
from referee.league.results.nights import bot_called, season_called, snapshot
from referee.replay.layout import replay_name
from referee.scoring.results import Reason

ANY_FORFEIT = "forfeit"
IS_FORFEIT = f"games.reason IN ({', '.join(repr(reason.value) for reason in Reason if reason.is_forfeit)})"

_MOST_ROWS = 2**62  # SQLite's integers have 64 bits

_CONDITIONS = {
    "bot": ":bot IN (games.bot_0, games.bot_1)",
    "opponent": ":opponent IN (games.bot_0, games.bot_1)",
    "night": "games.night = :night",
    "season": "nights.season = :season",
    "series": "games.series = :series",
    "since": "substr(nights.id, -10) >= :since",  # a night's name ends with its date
    "reason": (
        f"(:reason IN (games.reason, games.played_reason) OR :reason = '{ANY_FORFEIT}' AND {IS_FORFEIT})"
    ),
    # A void game's deal is still to be played.
    "public": f"NOT (games.reason = '{Reason.VOID}' AND nights.status = '{UNFINISHED}')",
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

    def resolved(self, league: League) -> "GameFilter":
        """With names as the database has them. Raises InputError for one that it lacks."""
        wanted = replace(
            self,
            bot=None if self.bot is None else bot_called(league, self.bot),
            opponent=None if self.opponent is None else bot_called(league, self.opponent),
            night=None if self.night is None else league.night_folder(self.night).name,
            season=None if self.season is None else season_called(league, self.season),
            series=None if self.series is None else printable(self.series),
            reason=None if self.reason is None else _reason_called(self.reason),
        )
        if wanted.bot and wanted.bot == wanted.opponent:
            raise InputError(f"{quoted(wanted.bot)} never plays itself. Name another opponent.")
        return wanted

    def as_sql(self) -> tuple[str, dict[str, str]]:
        """A condition on `games` joined with `nights`, and its parameters."""
        given = {field: str(value) for field, value in vars(self).items() if value not in (None, False)}
        return " AND ".join(_CONDITIONS[field] for field in given) or "1", given


@dataclass(frozen=True)
class GameSummary:
    """One replay."""

    night: str
    series: str
    game: int
    attempt: int
    bots: tuple[str, str]
    winner: str | None  # these two as they stand, after any ruling
    reason: Reason
    played_winner: str | None  # these two as the replay has them
    played_reason: Reason
    moves: int
    replay: Path


def find_games(league: League, wanted: GameFilter, limit: int | None = None) -> list[GameSummary]:
    """The latest night first, and each night in schedule order."""
    condition, parameters = wanted.resolved(league).as_sql()
    with snapshot(league) as db:
        rows = db.execute(
            f"""SELECT games.* FROM games JOIN nights ON nights.id = games.night
                JOIN series ON (series.night, series.id) = (games.night, games.series)
                WHERE {condition} ORDER BY nights.number DESC, series.rowid, game, attempt LIMIT :limit""",
            {**parameters, "limit": min(limit or _MOST_ROWS, _MOST_ROWS)},
        )
        return [_summary(league, row) for row in rows]


def replay_path(league: League, row: sqlite3.Row) -> Path:
    return league.nights_folder / str(row["night"]) / replay_name(row["series"], row["game"], row["attempt"])


def _summary(league: League, row: sqlite3.Row) -> GameSummary:
    return GameSummary(
        night=row["night"],
        series=row["series"],
        game=row["game"],
        attempt=row["attempt"],
        bots=(row["bot_0"], row["bot_1"]),
        winner=row["winner"],
        reason=Reason(row["reason"]),
        played_winner=row["played_winner"],
        played_reason=Reason(row["played_reason"]),
        moves=row["moves_0"] + row["moves_1"],
        replay=replay_path(league, row),
    )


def _reason_called(text: str) -> str:
    reason, known = text.strip().casefold().replace("_", "-").replace(" ", "-"), [ANY_FORFEIT, *Reason]
    if reason not in known:
        raise InputError(f"No game ends for the reason {quoted(text)}. {suggestion(text, known)}")
    return reason
