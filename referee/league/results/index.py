"""What a league or a match has played, as rows: one for each series and game, and one for each side.

Tables, lists of games, reports and pages are all made from `Results`. A league's rows are kept in step with
its nights' files, by whoever holds the night lock, or by the next reader if that was stopped. A match has
only its replays, so they are indexed in memory, and nothing is written.
"""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Protocol

from referee.base.errors import InputError, RefereeError
from referee.base.text import printable
from referee.durak.seating import places_by
from referee.league.database import INDEX, in_memory, may_write, transaction
from referee.league.entrants.registry import Names
from referee.league.league import League
from referee.league.nights.chain import Chain
from referee.league.nights.night import Night
from referee.league.settings import SETTINGS_FILE
from referee.records.documents import name_at
from referee.records.formats import as_stored, encode_line
from referee.records.history import attempts, record_paths
from referee.records.layout import night_number, record_files, replay_name
from referee.records.lines import Replay
from referee.records.replay import read_replay
from referee.scoring.ratings import finishes_of
from referee.scoring.series import GameResult, Reason, Series

ANY_FORFEIT = "forfeit"
"""Stands for any fault in a search, and for one of which only a lost replay knew the reason."""


_KEYS = {
    "nights": ("id",),
    "standings": ("night", "position"),
    "series": ("night", "id"),
    "series_sides": ("night", "series", "side"),
    "games": ("night", "series", "game", "attempt"),
    "game_sides": ("night", "series", "game", "attempt", "side"),
}

_REPLAYS = "batch-*/game-*.jsonl"
Row = dict[str, object]
_NEVER_BEGUN = (Reason.NO_START, Reason.VOID)


@dataclass
class Results:
    """The index is read anew for each question. Who is called what is read once."""

    folder: Path
    nights_folder: Path  # a match's own folder lies in it as a night's would
    database: Callable[[], AbstractContextManager[sqlite3.Connection]]
    league: League | None = None

    @staticmethod
    def of(source: "League | Results") -> "Results":
        if isinstance(source, Results):
            return source
        catch_up_after_a_stop(source)
        return Results(source.folder, source.nights_folder, source.database, source)

    @property
    def is_match(self) -> bool:
        return self.league is None

    @cached_property
    def names(self) -> Names:
        """Signed nights keep the names that they were played under, and this joins them to today's."""
        return self.league.entrants.names() if self.league else Names()

    def league_for(self, option: str) -> League:
        """For an option that means nothing in a match."""
        if self.league is None:
            raise InputError(f"{self.folder} holds a match, which has no nights. Leave out {option}.")
        return self.league

    def replay_path(self, game: sqlite3.Row) -> Path:
        name = replay_name(game["series"], game["game"], game["attempt"])
        return self.nights_folder / str(game["night"]) / name


class Rows(NamedTuple):
    whole: Row
    sides: list[Row]


class Seated(Protocol):
    """A series, or a batch of a match."""

    @property
    def id(self) -> str: ...
    @property
    def bots(self) -> tuple[str, ...]: ...


def open_results(folder: Path) -> Results:
    """Those of a league, or else of the match whose replays lie there."""
    if (folder / SETTINGS_FILE).exists() or not any(folder.glob(_REPLAYS)):
        return Results.of(League(folder))
    match = folder.resolve()
    if printable(match.name) != match.name:  # the index cannot hold one that is not UTF-8
        raise InputError(f"The name of {match} is not plain UTF-8 text. Rename the folder.")
    index = _index_match(match)
    return Results(match, match.parent, lambda: index)


class _Batch(NamedTuple):
    id: str
    bots: tuple[str, ...]  # by side


def _index_match(match: Path) -> sqlite3.Connection:
    """It has the games and each batch's sides, but no night, no series and no standings."""
    db = in_memory(INDEX)
    winners = defaultdict[_Batch, Counter[int | None]](Counter)
    for path in match.glob(_REPLAYS):
        replay = read_replay(path)
        header, result = replay.header, replay.game_result
        if path != match / replay_name(header.series, header.game, header.attempt):
            raise InputError(f"{path} holds another game than its name says. Move it out of the folder.")
        batch = _Batch(header.series, header.names[: header.rules.sides])
        winners[batch][result.winner] += 1
        _index_games(db, [game_rows(match.name, batch, result, result, replay)])
    for batch, wins in winners.items():
        score = [wins[side] for side in range(len(batch.bots))]
        _upsert(db, "series_sides", _side_rows(match.name, batch, score, places_by([-won for won in score])))
    return db


# Keeping a league's rows in step with its nights.


def catch_up(league: League, db: sqlite3.Connection, records: Mapping[str, int]) -> None:
    for folder in behind(league, db, records):
        load_and_index(db, folder)


def catch_up_after_a_stop(league: League) -> None:
    """A record is written before it is indexed, so a kill or a power cut can leave the index without it.

    This never waits for a night. Damage is left to the commands that report it.
    """

    def lacking(db: sqlite3.Connection) -> list[Path]:
        """Every query asks. So the chain comes last: in a copied league it would read each record."""
        on_disk = {
            one.name: sum(path.exists() for path, _ in record_paths(one)) for one in league.night_folders()
        }
        folders = behind(league, db, on_disk)
        return [] if not folders or Chain(league).damage else folders

    with suppress(RefereeError, OSError), league.database() as db:
        if lacking(db) and may_write(league.database_file, league.folder):
            with league.locks.between_nights() as is_at_rest:
                if is_at_rest:
                    with league.locks.entries():
                        for folder in lacking(db):
                            load_and_index(db, folder)


def behind(league: League, db: sqlite3.Connection, records: Mapping[str, int]) -> list[Path]:
    """The nights that have more `records` than the database has seen."""
    indexed = indexed_records(db)
    return [one for one in league.night_folders() if indexed.get(one.name, -1) < records.get(one.name, 0)]


def indexed_records(db: sqlite3.Connection) -> dict[str, int]:
    return dict(db.execute("SELECT id, records FROM nights").fetchall())


def load_and_index(db: sqlite3.Connection, folder: Path) -> Night:
    night = Night.load(folder)
    games = _games_of(night, night.scoreboard.series.values())
    with transaction(db):
        for table in ("series", "series_sides", "games", "game_sides"):
            db.execute(f"DELETE FROM {table} WHERE night = ?", (night.id,))
        _write_night(db, night, night.scoreboard.series)
        _index_games(db, games)
    return night


def index_ruling(db: sqlite3.Connection, night: Night) -> None:
    """The one that it has just taken. Only its own series' replays are read."""
    ruled = (series for series in night.scoreboard.series.values() if series.id == night.rulings[-1].series)
    index_progress(db, night, _games_of(night, ruled), night.scoreboard.series, ())


def _games_of(night: Night, all_series: Iterable[Series]) -> list[Rows]:
    return [
        game_rows(night.id, series, played, stands, night.read_replay(name))
        for name, series, played, stands, _ in attempts(all_series, night.rulings)
    ]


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
        _index_games(db, games)


def index_games(db: sqlite3.Connection, games: Iterable[Rows]) -> None:
    """Ahead of their series and the standings, which take longer."""
    with transaction(db):
        _index_games(db, games)


def _index_games(db: sqlite3.Connection, games: Iterable[Rows]) -> None:
    for game in games:
        _upsert(db, "games", [game.whole])
        _upsert(db, "game_sides", game.sides)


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
    _upsert(db, "nights", [row])
    for series_id in changed:
        series = _series_rows(night.id, night.scoreboard.series[series_id], series_id in playing)
        _upsert(db, "series", [series.whole])
        _upsert(db, "series_sides", series.sides)
    _upsert(db, "standings", _standings_rows(night))


def _upsert(db: sqlite3.Connection, table: str, rows: Sequence[Row]) -> None:
    """Not REPLACE, which would change a row's rowid and delete the rows that refer to it."""
    columns, values = ", ".join(rows[0]), ", ".join(f":{column}" for column in rows[0])
    changes = ", ".join(f"{column} = :{column}" for column in rows[0] if column not in _KEYS[table])
    key = ", ".join(_KEYS[table])
    db.executemany(
        f"INSERT INTO {table} ({columns}) VALUES ({values}) ON CONFLICT ({key}) DO UPDATE SET {changes}", rows
    )


# The rows themselves.


def as_json(value: object) -> str:
    return encode_line(value).decode()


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


def _series_rows(night: str, series: Series, is_playing: bool) -> Rows:
    pairing, bots = series.pairing, series.bots
    begun = (game.places_among(len(bots)) for game in series.games if game.reason not in _NEVER_BEGUN)
    whole: Row = {
        "night": night,
        "id": series.id,
        "stage": pairing.stage,
        "round": pairing.round,
        "leg": pairing.leg,
        "board": pairing.board,
        "winner": name_at(series.winner, bots),
        "status": "over" if series.is_over else "playing" if is_playing else "waiting",
        "finishes": as_json(sorted(finishes_of(bots, begun).items())).rstrip(),
    }
    return Rows(whole, _side_rows(night, series, series.score, series.places))


def _side_rows(night: str, series: Seated, scores: Sequence[int], places: Sequence[int]) -> list[Row]:
    return [
        {"night": night, "series": series.id, "side": side, "bot": bot, "score": score, "place": place}
        for side, (bot, score, place) in enumerate(zip(series.bots, scores, places, strict=True))
    ]


def game_rows(
    night: str, series: Seated, played: GameResult, stands: GameResult, replay: Replay | None
) -> Rows:
    """A game whose replay is lost keeps its result, and has no moves or times."""
    bots = series.bots
    key: Row = {"night": night, "series": series.id, "game": played.number, "attempt": played.attempt}
    whole = key | {
        "winner": name_at(stands.winner, bots),
        "reason": stands.reason,
        "played_winner": name_at(played.winner, bots),
        "played_reason": played.reason,
        "moves": len(replay.moves) if replay else 0,
        "disputed_move": _disputed_move(replay) if replay else None,
    }
    sides = [
        key
        | {
            "side": side,
            "bot": bot,
            "place": None if stands.reason is Reason.VOID else stands.places_among(len(bots))[side],
            "forfeited": stands.is_forfeit_by(side),
            "fault": _fault(side, played, replay),
            **_usage(side, len(bots), replay),
        }
        for side, bot in enumerate(bots)
    ]
    return Rows(whole, sides)


def _disputed_move(replay: Replay) -> int | None:
    faults = enumerate(replay.result.faults)
    seats = (seat for seat, fault in faults if fault and fault.reason is not Reason.NO_START)
    return min(map(replay.forfeited_move, seats), default=None)


def _fault(side: int, played: GameResult, replay: Replay | None) -> str | None:
    """Among three or more, a game's own reason need not be the forfeiter's."""
    if not played.is_forfeit_by(side):
        return None
    if not played.places:
        return played.reason
    fault = replay.result.faults[side] if replay else None
    return fault.reason if fault else ANY_FORFEIT


def timeout_us(side: int, replay: Replay) -> int:
    """What the move on which that side timed out was charged, or 0."""
    faults = filter(None, replay.result.faults[side :: replay.header.rules.sides])
    overruns = (fault.overrun for fault in faults if fault.reason is Reason.TIMEOUT)
    return max((overrun.charged_us for overrun in overruns if overrun), default=0)


def _usage(side: int, sides: int, replay: Replay | None) -> Row:
    moves, usages = (replay.moves, replay.result.usage or ()) if replay else ((), ())
    times = [line.charged_us for line in moves if line.seat % sides == side and not line.by_referee]
    return {
        "moves": len(times),
        "charged_us": sum(times),
        "slowest_us": max([*times, timeout_us(side, replay) if replay else 0]),
        "peak_memory": max((usage.peak_memory for usage in usages[side::sides]), default=0),
    }
