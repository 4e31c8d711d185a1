"""Who has entered, with which version. Old versions stay, because replays name them."""

import sqlite3
from dataclasses import dataclass
from pathlib import Path

from referee.base.errors import InputError
from referee.base.text import quoted, suggestion
from referee.bots.names import name_key
from referee.league.chain import write_record
from referee.league.database import transaction
from referee.league.folder import League
from referee.replay.lines import Entrant
from referee.replay.record_files import read_record
from referee.replay.records import Receipt
from referee.replay.writing import now


@dataclass(frozen=True)
class Version:
    id: int
    name: str
    digest: str
    source: str  # where it came from
    submitted: str


@dataclass(frozen=True)
class Entry:
    versions: tuple[Version, ...]  # oldest first; the last one plays
    withdrawn: bool

    @property
    def current(self) -> Version:
        return self.versions[-1]

    @property
    def entrant(self) -> Entrant:
        return Entrant(self.current.name, self.current.digest)


def list_entries(league: League) -> list[Entry]:
    """By name, the withdrawn too."""
    with league.database() as db:
        keys = [row["name_key"] for row in db.execute("SELECT name_key FROM entries ORDER BY name_key")]
        return [entry for key in keys if (entry := _entry(db, key))]


def find_entry(league: League, name: str) -> Entry | None:
    with league.database() as db:
        return _entry(db, name_key(name))


def require_entry(league: League, name: str) -> Entry:
    if entry := find_entry(league, name):
        return entry
    names = [entry.current.name for entry in list_entries(league)]
    advice = suggestion(name, names) if names else "Enter one with `referee submit`."
    raise InputError(f"{league.folder} has no bot called {quoted(name)}. {advice}")


def enter(league: League, bot: Entrant, source: str) -> Path:
    """Make `bot` the entry under its name, and return its receipt. The caller holds the entries lock."""
    with league.database() as db, transaction(db):
        entry = _entry(db, name_key(bot.name))
        if entry and entry.entrant == bot:
            version = entry.current.id
        else:
            version = db.execute("SELECT coalesce(max(id), 0) + 1 FROM versions").fetchone()[0]
        _add_version(db, Version(version, bot.name, bot.digest, source, now()))
    commitment = league.next_commitment()
    path = league.receipts_folder / f"{version:04}-{commitment[:8]}.json"
    if not path.exists():
        write_record(league, path, Receipt(bot=bot, commitment=commitment, written=now()))
    return path


def withdraw(league: League, name: str) -> Entry:
    """Leave a bot out of later nights. Its results stay, and submitting it again brings it back."""
    with league.locks.entries(), league.database() as db:
        db.execute("UPDATE entries SET withdrawn = 1 WHERE name_key = ?", (name_key(name),))
    return require_entry(league, name)


def restore_entries(league: League, db: sqlite3.Connection) -> None:
    """Fill a new database with the entries that the receipts show. They do not show withdrawals."""
    paths = sorted(league.receipts_folder.glob("[0-9]*-*.json"), key=_version_of)
    with transaction(db):
        for path in paths:
            receipt = read_record(path, Receipt).record
            _add_version(
                db, Version(_version_of(path), receipt.bot.name, receipt.bot.digest, "", receipt.written)
            )


def _version_of(receipt: Path) -> int:
    return int(receipt.name.partition("-")[0])


def _add_version(db: sqlite3.Connection, version: Version) -> None:
    db.execute(
        "INSERT OR IGNORE INTO versions VALUES (:id, :name, :digest, :source, :submitted)", vars(version)
    )
    db.execute("INSERT OR REPLACE INTO entries VALUES (?, ?, 0)", (name_key(version.name), version.id))


def _entry(db: sqlite3.Connection, key: str) -> Entry | None:
    entry = db.execute(
        "SELECT name, withdrawn FROM entries JOIN versions ON id = version WHERE name_key = ?", (key,)
    ).fetchone()
    if entry is None:
        return None
    versions = db.execute("SELECT * FROM versions WHERE name = ? ORDER BY id", (entry["name"],))
    return Entry(tuple(Version(**row) for row in versions), bool(entry["withdrawn"]))
