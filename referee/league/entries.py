"""Who has entered, with which version. Old versions stay, because replays name them."""

import sqlite3
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from msgspec import convert

from referee.base.errors import InputError
from referee.base.files import read_bytes, write_atomically
from referee.base.limits import MIB
from referee.base.text import quoted, suggestion
from referee.bots.names import name_key
from referee.league.chain import write_record
from referee.league.database import transaction
from referee.league.folder import League, receipt_version
from referee.league.former_names import FormerNames
from referee.replay.codec import decode, encode_line
from referee.replay.lines import Entrant
from referee.replay.record_files import read_record
from referee.replay.records import Receipt
from referee.replay.writing import now

_WITHDRAWN = "withdrawn.json"  # in private/: the numbers of the versions


@dataclass(frozen=True)
class Version:
    id: int
    name: str
    digest: str
    source: str  # where it came from
    submitted: str
    source_digest: str | None = None  # of what it was built from, if the league built it
    house: bool = False


@dataclass(frozen=True)
class Entry:
    versions: tuple[Version, ...]  # oldest first; the last one plays
    withdrawn: bool

    @property
    def current(self) -> Version:
        return self.versions[-1]

    @property
    def entrant(self) -> Entrant:
        return Entrant(self.current.name, self.current.digest, self.current.source_digest, self.current.house)


def list_entries(league: League) -> list[Entry]:
    """By name, the withdrawn too."""
    with league.database() as db:
        keys = [row["name_key"] for row in db.execute("SELECT name_key FROM entries ORDER BY name_key")]
        return [entry for key in keys if (entry := _entry(db, key))]


def find_entry(league: League, name: str) -> Entry | None:
    """By today's name, or a former one."""
    with league.database() as db:
        return _entry(db, name_key(FormerNames(league).current(name)))


def require_entry(league: League, name: str) -> Entry:
    if entry := find_entry(league, name):
        return entry
    names = [entry.current.name for entry in list_entries(league)]
    advice = suggestion(name, names) if names else "Enter one with `referee submit`."
    raise InputError(f"{league.folder} has no bot called {quoted(name)}. {advice}")


def enter(league: League, bot: Entrant, source: str) -> Path:
    """Make `bot` the entry under its name, and return its receipt. The caller holds the entries lock."""
    return enter_all(league, [(bot, source)])[0]


def enter_all(league: League, bots: Iterable[tuple[Entrant, str]], *, anew: bool = False) -> list[Path]:
    """Each comes with its source. With `anew`, one that is the entry already gets a new version too."""
    league.require_writable()
    commitment = league.next_commitment()
    receipts = {}
    with league.database() as db, transaction(db):
        for bot, source in bots:
            entry = _entry(db, name_key(bot.name))
            if entry and entry.entrant == bot and not anew:
                version = entry.current.id
            else:
                version = db.execute("SELECT coalesce(max(id), 0) + 1 FROM versions").fetchone()[0]
            _add_version(
                db, Version(version, bot.name, bot.digest, source, now(), bot.source_digest, bot.house)
            )
            receipts[league.receipts_folder / f"{version:04}-{commitment[:8]}.json"] = bot
    keep_withdrawals(league, but=map(receipt_version, receipts))
    for path, bot in receipts.items():
        if not path.exists():
            write_record(league, path, Receipt(bot=bot, commitment=commitment, written=now()))
    return list(receipts)


def withdraw(league: League, name: str) -> Entry:
    """Leave a bot out of later nights. Its results stay, and submitting it again brings it back."""
    from referee.league.inbox import Inbox  # which needs the entries itself, by way of the tokens

    with league.locks.entries(), league.database() as db:
        name = require_entry(league, name).current.name
        db.execute("UPDATE entries SET withdrawn = 1 WHERE name_key = ?", (name_key(name),))
        Inbox(league).supersede_entries(name, "withdrew your bot")
        keep_withdrawals(league)
    return require_entry(league, name)


def keep_withdrawals(league: League, but: Iterable[int] = ()) -> None:
    """Give the database and a file each other's, so that neither's loss brings a bot back.

    `but` are versions that have just been entered. The caller holds the entries lock.
    """
    path, noted = league.private_folder / _WITHDRAWN, set[int]()
    with suppress(InputError, ValueError):
        noted = decode(read_bytes(path, MIB), set[int])
    with league.database() as db:
        known = {version for (version,) in db.execute("SELECT version FROM entries WHERE withdrawn")}
        versions = (known | noted).difference(but)
        db.executemany("UPDATE entries SET withdrawn = 1 WHERE version = ?", zip(versions - known))
    if versions != noted:
        write_atomically(path, encode_line(sorted(versions)), private=True)


def restore_entries(league: League, db: sqlite3.Connection) -> bool:
    """Add the versions that the receipts show and the database lacks. Returns whether there were any."""
    known = {version for (version,) in db.execute("SELECT id FROM versions")}
    paths = [path for path in league.receipt_files() if receipt_version(path) not in known]
    former = FormerNames(league)
    with transaction(db):
        for path in paths:
            try:
                receipt = read_record(path, Receipt).record
            except InputError as error:
                raise InputError(
                    f"{error} Put it back from the entrant's copy, or move it away and submit that bot again."
                ) from error
            bot, version = receipt.bot, receipt_version(path)
            if not former.is_erased(name := former.current(bot.name)):
                restored = Version(
                    version, name, bot.digest, "", receipt.written, bot.source_digest, bot.house
                )
                _add_version(db, restored)
    keep_withdrawals(league)
    return bool(paths)


def _add_version(db: sqlite3.Connection, version: Version) -> None:
    db.execute(
        "INSERT OR IGNORE INTO versions "
        "VALUES (:id, :name, :digest, :source, :submitted, :source_digest, :house)",
        vars(version),
    )
    db.execute("INSERT OR REPLACE INTO entries VALUES (?, ?, 0)", (name_key(version.name), version.id))


def _entry(db: sqlite3.Connection, key: str) -> Entry | None:
    entry = db.execute(
        "SELECT name, withdrawn FROM entries JOIN versions ON id = version WHERE name_key = ?", (key,)
    ).fetchone()
    if entry is None:
        return None
    versions = db.execute("SELECT * FROM versions WHERE name = ? ORDER BY id", (entry["name"],))
    return Entry(
        tuple(convert(dict(row), Version, strict=False) for row in versions), bool(entry["withdrawn"])
    )
