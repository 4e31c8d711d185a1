"""Keeps the database's rows about nights in step with their files. The caller holds the night lock."""

import sqlite3
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from referee.league.database import transaction
from referee.league.folder import League, night_number
from referee.league.night import Night
from referee.league.rows import Row, Rows, as_json, game_rows, series_rows
from referee.records.formats import as_stored
from referee.records.history import attempts
from referee.records.layout import record_files

_KEYS = {
    "nights": ("id",),
    "standings": ("night", "position"),
    "series": ("night", "id"),
    "series_sides": ("night", "series", "side"),
    "games": ("night", "series", "game", "attempt"),
    "game_sides": ("night", "series", "game", "attempt", "side"),
}


def catch_up(league: League, db: sqlite3.Connection, records: Mapping[str, int]) -> None:
    """Index each night that has more `records` than the database has seen."""
    indexed = dict(db.execute("SELECT id, records FROM nights").fetchall())
    for folder in league.night_folders():
        if indexed.get(folder.name) != records.get(folder.name, 0):
            load_and_index(db, folder)


def load_and_index(db: sqlite3.Connection, folder: Path) -> Night:
    night = Night.load(folder)
    index_with_games(db, night)
    return night


def index_with_games(db: sqlite3.Connection, night: Night) -> None:
    games = [
        game_rows(night.id, series, played, stands, night.read_replay(name))
        for name, series, played, stands, _ in attempts(night.scoreboard.series.values(), night.rulings)
    ]
    with transaction(db):
        for table in ("series", "series_sides", "games", "game_sides"):
            db.execute(f"DELETE FROM {table} WHERE night = ?", (night.id,))
        _write_night(db, night, night.scoreboard.series)
        index_games(db, games)


def index_night(db: sqlite3.Connection, night: Night) -> None:
    """Bring all but the list of games up to date, as when the night begins or ends."""
    index_progress(db, night, (), night.scoreboard.series, ())


def index_progress(
    db: sqlite3.Connection,
    night: Night,
    games: Iterable[Rows],
    changed: Iterable[str],
    playing: Collection[str],
) -> None:
    """Add what has happened in a running night: its new games, and the series that have `changed`."""
    with transaction(db):
        _write_night(db, night, changed, playing)
        index_games(db, games)


def index_games(db: sqlite3.Connection, games: Iterable[Rows]) -> None:
    for game in games:
        upsert(db, "games", [game.whole])
        upsert(db, "game_sides", game.sides)


def _write_night(
    db: sqlite3.Connection, night: Night, changed: Iterable[str], playing: Collection[str] = ()
) -> None:
    plan, rules = night.plan, night.plan.conditions.rules
    before = db.execute("SELECT revision FROM nights WHERE id = ?", (night.id,)).fetchone()
    row: Row = {
        "id": night.id,
        "number": night_number(night.id),
        "season": plan.season,
        "practice": plan.practice,
        "committed": plan.committed,
        "commitment": plan.commitment,
        "format": plan.schedule.kind,
        "started": plan.started,
        "status": night.status,
        "expected_series": night.scoreboard.expected_series,
        "records": len(record_files(night.folder)) if night.record else 0,
        "revision": before["revision"] + 1 if before else 1,
        "players": rules.players,
        "teams": rules.teams,
        "transfer": rules.transfer,
    }
    upsert(db, "nights", [row])
    for series_id in changed:
        series = series_rows(night.id, night.scoreboard.series[series_id], series_id in playing)
        upsert(db, "series", [series.whole])
        upsert(db, "series_sides", series.sides)
    upsert(db, "standings", _standings_rows(night))


def _standings_rows(night: Night) -> list[Row]:
    digests = {entrant.name: entrant.digest for entrant in night.plan.entrants}
    return [
        {
            "night": night.id,
            "position": position,
            "bot": standing.bot,
            "digest": digests[standing.bot],
            "standing": as_json(as_stored(standing)),
        }
        for position, standing in enumerate(night.scoreboard.standings())
    ]


def upsert(db: sqlite3.Connection, table: str, rows: Sequence[Row]) -> None:
    """Not REPLACE, which would change a row's rowid and delete the rows that refer to it."""
    columns, values = ", ".join(rows[0]), ", ".join(f":{column}" for column in rows[0])
    changes = ", ".join(f"{column} = :{column}" for column in rows[0] if column not in _KEYS[table])
    key = ", ".join(_KEYS[table])
    db.executemany(
        f"INSERT INTO {table} ({columns}) VALUES ({values}) ON CONFLICT ({key}) DO UPDATE SET {changes}", rows
    )
