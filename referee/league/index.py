"""Keeps the database's rows about nights in step with their files. The caller holds the night lock."""

import sqlite3
from collections.abc import Collection, Iterable
from pathlib import Path

from referee.league.chain import record_files
from referee.league.database import transaction
from referee.league.folder import League, night_number
from referee.league.night import Night
from referee.replay.codec import encode_line
from referee.replay.entries import name_at
from referee.replay.lines import Replay, Usage
from referee.scoring.results import Reason
from referee.scoring.series import Series

Row = dict[str, object]
_NEVER_BEGUN = (Reason.NO_START, Reason.VOID)


def catch_up(league: League, db: sqlite3.Connection, *, rebuild: bool = False) -> None:
    """Index each night that has records which the database has not seen, or every night."""
    folders = {folder.name: folder for folder in league.night_folders()}
    indexed = dict(db.execute("SELECT id, records FROM nights").fetchall())
    db.executemany("DELETE FROM nights WHERE id = ?", [(night,) for night in indexed if night not in folders])
    for night, folder in folders.items():
        if rebuild or indexed.get(night) != len(record_files(folder)):
            load_and_index(db, folder)


def load_and_index(db: sqlite3.Connection, folder: Path) -> Night:
    games: list[Row] = []
    night = Night.load(folder, lambda replay: games.append(game_row(replay)))
    with transaction(db):
        _write_night(db, night)
        db.execute("DELETE FROM series WHERE night = ?", (night.id,))
        db.execute("DELETE FROM games WHERE night = ?", (night.id,))
        _write_games(db, games)
        _write_series(db, night, night.scoreboard.series.values())
        _write_standings(db, night)
    return night


def index_night(db: sqlite3.Connection, night: Night) -> None:
    """Bring all but the list of games up to date, as when the night begins, ends or is ruled on."""
    with transaction(db):
        _write_night(db, night)
        _write_series(db, night, night.scoreboard.series.values())
        _write_standings(db, night)


def index_progress(
    db: sqlite3.Connection,
    night: Night,
    games: Iterable[Row],
    changed: Iterable[str],
    playing: Collection[str],
) -> None:
    """Add what has happened in a running night: its new games, and the series that have `changed`."""
    with transaction(db):
        _write_night(db, night)
        _write_games(db, games)
        _write_series(db, night, (night.scoreboard.series[series] for series in changed), playing)
        _write_standings(db, night)


def _write_night(db: sqlite3.Connection, night: Night) -> None:
    plan = night.plan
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
    }
    _upsert(db, "nights", "id", [row])


def _write_series(
    db: sqlite3.Connection, night: Night, changed: Iterable[Series], playing: Collection[str] = ()
) -> None:
    for series in changed:
        _upsert(db, "series", "night, id", [_series_row(night, series, playing)])
        if night.rulings:
            _write_outcomes(db, night, series)


def _series_row(night: Night, series: Series, playing: Collection[str]) -> Row:
    pairing = series.pairing
    winners = [game.winner for game in series.games if game.reason not in _NEVER_BEGUN]
    return {
        "night": night.id,
        "id": series.id,
        "stage": pairing.stage,
        "round": pairing.round,
        "leg": pairing.leg,
        "board": pairing.board,
        **_by_seat("bot", series.bots),
        **_by_seat("score", series.score),
        "winner": name_at(series.winner, series.bots),
        "status": "over" if series.is_over else "playing" if series.id in playing else "waiting",
        **_by_seat("wins", (winners.count(0), winners.count(1))),
        "draws": winners.count(None),
    }


def _write_outcomes(db: sqlite3.Connection, night: Night, series: Series) -> None:
    """Of a series' games, as they stand after rulings."""
    for game in series.history:
        db.execute(
            "UPDATE games SET (winner, reason) = (?, ?) WHERE (night, series, game, attempt) = (?, ?, ?, ?)",
            (name_at(game.winner, series.bots), game.reason, night.id, series.id, game.number, game.attempt),
        )


def _write_games(db: sqlite3.Connection, rows: Iterable[Row]) -> None:
    _upsert(db, "games", "night, series, game, attempt", rows)


def game_row(replay: Replay) -> Row:
    header, result = replay.header, replay.result
    winner = name_at(result.winner, header.names)
    times = [[line.charged_us for line in replay.moves if line.seat == seat] for seat in (0, 1)]
    return {
        "night": header.night,
        "series": header.series,
        "game": header.game,
        "attempt": header.attempt,
        **_by_seat("bot", header.names),
        "winner": winner,
        "reason": result.reason,
        "played_winner": winner,
        "played_reason": result.reason,
        **_by_seat("moves", map(len, times)),
        **_by_seat("charged_us", map(sum, times)),
        **_by_seat("slowest_us", (max(charged, default=0) for charged in times)),
        **_by_seat("peak_memory", (usage.peak_memory for usage in result.usage or (Usage(), Usage()))),
    }


def _write_standings(db: sqlite3.Connection, night: Night) -> None:
    digests = {entrant.name: entrant.digest for entrant in night.plan.entrants}
    rows: list[Row] = [
        {
            "night": night.id,
            "position": position,
            "bot": standing.bot,
            "digest": digests[standing.bot],
            "standing": encode_line(standing).decode(),
        }
        for position, standing in enumerate(night.scoreboard.standings())
    ]
    _upsert(db, "standings", "night, position", rows)


def _by_seat(column: str, values: Iterable[object]) -> Row:
    return {f"{column}_{seat}": value for seat, value in enumerate(values)}


def _upsert(db: sqlite3.Connection, table: str, key: str, rows: Iterable[Row]) -> None:
    """Not REPLACE, which would change a row's rowid and delete the rows that refer to it."""
    for row in rows:
        columns, values = ", ".join(row), ", ".join(f":{column}" for column in row)
        changes = ", ".join(f"{column} = :{column}" for column in row if column not in key.split(", "))
        db.execute(
            f"INSERT INTO {table} ({columns}) VALUES ({values}) ON CONFLICT ({key}) DO UPDATE SET {changes}",
            row,
        )
