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
    games: list[tuple[object, ...]] = []
    night = Night.load(folder, lambda replay: games.append(_game_row(replay)))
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
    games: Iterable[Replay],
    changed: Iterable[str],
    playing: Collection[str],
) -> None:
    """Add what has happened in a running night: its new games, and the series that have `changed`."""
    with transaction(db):
        _write_night(db, night)
        _write_games(db, map(_game_row, games))
        _write_series(db, night, (night.scoreboard.series[series] for series in changed), playing)
        _write_standings(db, night)


def _write_night(db: sqlite3.Connection, night: Night) -> None:
    plan = night.plan
    db.execute(
        """INSERT INTO nights VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 1) ON CONFLICT (id) DO UPDATE SET
           (status, expected_series, records, revision)
           = (excluded.status, excluded.expected_series, excluded.records, revision + 1)""",
        (
            *(night.id, night_number(night.id), plan.season, plan.practice, plan.committed, plan.commitment),
            *(plan.schedule.kind, plan.started, night.status, night.scoreboard.expected_series),
            len(record_files(night.folder)) if night.record else 0,
        ),
    )


def _write_series(
    db: sqlite3.Connection, night: Night, changed: Iterable[Series], playing: Collection[str] = ()
) -> None:
    for series in changed:
        pairing = series.pairing
        winners = [game.winner for game in series.games if game.reason not in _NEVER_BEGUN]
        db.execute(
            """INSERT INTO series VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
               ON CONFLICT (night, id) DO UPDATE SET (score_0, score_1, winner, status, wins_0, wins_1, draws)
               = (excluded.score_0, excluded.score_1, excluded.winner, excluded.status,
                  excluded.wins_0, excluded.wins_1, excluded.draws)""",
            (
                *(
                    night.id,
                    series.id,
                    pairing.stage,
                    pairing.round,
                    pairing.leg,
                    pairing.board,
                    *series.bots,
                ),
                *(*series.score, name_at(series.winner, series.bots)),
                "over" if series.is_over else "playing" if series.id in playing else "waiting",
                *(winners.count(0), winners.count(1), winners.count(None)),
            ),
        )
        if night.rulings:
            db.executemany(
                """UPDATE games SET (winner, reason) = (?, ?)
                   WHERE (night, series, game, attempt) = (?, ?, ?, ?)""",
                [
                    (
                        name_at(game.winner, series.bots),
                        game.reason,
                        night.id,
                        series.id,
                        game.number,
                        game.attempt,
                    )
                    for game in series.history
                ],
            )


def _write_games(db: sqlite3.Connection, rows: Iterable[tuple[object, ...]]) -> None:
    db.executemany("INSERT INTO games VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)


def _game_row(replay: Replay) -> tuple[object, ...]:
    header, result = replay.header, replay.result
    outcome = (name_at(result.winner, header.names), result.reason)
    times = [[line.charged_us for line in replay.moves if line.seat == seat] for seat in (0, 1)]
    return (
        *(header.night, header.series, header.game, header.attempt, *header.names, *outcome, *outcome),
        *map(len, times),
        *map(sum, times),
        *(max(charged, default=0) for charged in times),
        *(usage.peak_memory for usage in result.usage or (Usage(), Usage())),
    )


def _write_standings(db: sqlite3.Connection, night: Night) -> None:
    digests = {entrant.name: entrant.digest for entrant in night.plan.entrants}
    db.executemany(
        "INSERT OR REPLACE INTO standings VALUES (?, ?, ?, ?, ?)",
        [
            (night.id, position, standing.bot, digests[standing.bot], encode_line(standing).decode())
            for position, standing in enumerate(night.scoreboard.standings())
        ],
    )
