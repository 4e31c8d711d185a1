"""Opens a league's two databases, and brings an older one up to date."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cache
from importlib import resources
from pathlib import Path
from typing import NamedTuple

from referee.base.errors import HostError, InputError
from referee.base.files import leads_outside

_NETWORKED = ("nfs", "cifs", "smb", "afs", "ceph", "lustre", "gpfs", "beegfs", "9p", "virtiofs", "fuse.")


class Schema(NamedTuple):
    migrations: Sequence[str]
    """Script N takes version N to N + 1. To change a schema, add a script: a released one never changes."""
    remedy: str  # for one that is lost
    wants_wal: bool


INDEX = Schema(
    ("schema.sql", "source_digests.sql", "sides.sql", "house.sql", "check_times.sql", "registry_seen.sql"),
    "Put it back from a backup, or make it again with `referee rebuild`.",
    wants_wal=True,  # so that readers never hold up a night
)
REGISTRY = Schema(
    ("entrants/registry.sql", "entrants/allowances.sql"),
    "Put it back from a backup. Without one, `referee rebuild` finds the names and versions again, "
    "but no token and no person.",
    wants_wal=False,  # so that it is whole in one file, and no journal keeps what was erased
)

_SECONDS_TO_WAIT = 60
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_HOST_FAILURES = (
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_READONLY,
)


def may_write(path: Path, league_folder: Path) -> bool:
    is_elsewhere = leads_outside(league_folder, path) or leads_outside(league_folder, path.parent)
    return not is_elsewhere and os.access(league_folder, os.W_OK)


@contextmanager
def connect(path: Path, schema: Schema, league_folder: Path) -> Iterator[sqlite3.Connection]:
    """A connection whose rows have names. Each statement commits by itself, outside a `transaction`."""
    try:
        is_read_only = not may_write(path, league_folder)
        with closing(_open_to_read(path, schema) if is_read_only else _open_to_write(path, schema)) as db:
            db.execute("PRAGMA foreign_keys = ON")
            _prepare(db, path, schema)
            db.execute(f"PRAGMA query_only = {is_read_only}")
            yield db
    except sqlite3.Error as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in _DAMAGED and not _is_sound(path):  # or else it is the other, whose `connect` says so
            raise InputError(f"{path} is damaged ({error}). Move it away. {schema.remedy}") from error
        if code in _HOST_FAILURES:
            raise HostError(f"Cannot use {path}: {error}.") from error
        raise


def _is_sound(path: Path) -> bool:
    with (
        suppress(sqlite3.Error),
        closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as db,
    ):
        return bool(db.execute("PRAGMA integrity_check(1)").fetchone()[0] == "ok")
    return False


def in_memory(schema: Schema) -> sqlite3.Connection:
    """It does not enforce foreign keys, since a match's games belong to no night."""
    db = sqlite3.connect(":memory:", isolation_level=None)
    _prepare(db, Path(), schema)
    return db


def _prepare(db: sqlite3.Connection, path: Path, schema: Schema) -> None:
    db.row_factory = sqlite3.Row
    db.execute("PRAGMA cache_size = -512")  # KiB; the system caches the file anyway
    _migrate(db, path, schema.migrations)


def _open_to_write(path: Path, schema: Schema) -> sqlite3.Connection:
    with suppress(OSError):  # it is there, or else SQLite will say what is wrong
        path.touch(0o600, exist_ok=False)  # its journals get the same mode
    db = sqlite3.connect(path, timeout=_SECONDS_TO_WAIT, isolation_level=None)
    try:
        if not schema.wants_wal:
            db.execute("PRAGMA secure_delete = ON")
        elif allows_wal(path.parent):
            if not _version(db):
                db.execute("PRAGMA journal_mode = WAL")
        else:
            # Only an exclusive connection can leave WAL without shared memory.
            for setting in ("locking_mode = EXCLUSIVE", "journal_mode = DELETE", "locking_mode = NORMAL"):
                db.execute(f"PRAGMA {setting}")
        db.execute("PRAGMA synchronous = EXTRA")  # with either journal, a commit then survives a power cut
    except BaseException:
        db.close()
        raise
    return db


def _open_to_read(path: Path, schema: Schema) -> sqlite3.Connection:
    """Nothing is written beside it. One of an older version is brought up to date in memory."""
    is_in_use = path.resolve().with_name(f"{path.resolve().name}-wal").exists()
    uri = f"{path.resolve().as_uri()}?{'mode=ro' if is_in_use else 'immutable=1'}"
    db = sqlite3.connect(uri, timeout=_SECONDS_TO_WAIT, isolation_level=None, uri=True)
    if _version(db) >= len(schema.migrations):
        return db
    with closing(db):
        db.backup(copy := sqlite3.connect(":memory:", isolation_level=None))
    return copy


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    """All or nothing, and one writer at a time."""
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield


def _migrate(db: sqlite3.Connection, path: Path, migrations: Sequence[str]) -> None:
    if _version(db) == len(migrations):
        return
    if _version(db) > len(migrations):
        raise InputError(f"{path} was written by a newer durak-referee. Upgrade this one to open it.")
    with transaction(db):
        for name in migrations[_version(db) :]:  # read again: another command may have got here first
            for statement in _statements(resources.files(__package__).joinpath(name).read_text("utf-8")):
                db.execute(statement)
        db.execute(f"PRAGMA user_version = {len(migrations)}")


def _version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def _statements(script: str) -> Iterator[str]:
    """One by one, because `executescript` would commit the transaction."""
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""


# How SQLite keeps its journal. WAL needs shared memory, which no network file system has.


def allows_wal(folder: Path) -> bool:
    return _allows_wal(folder.stat().st_dev)


@cache
def _allows_wal(device: int) -> bool:
    with suppress(OSError):
        return not is_networked(device, Path("/proc/self/mountinfo").read_text(errors="replace"))
    return device in (os.stat("/").st_dev, os.stat("/var").st_dev)  # elsewhere, only the system's own disk


def is_networked(device: int, mountinfo: str) -> bool:
    """The lines are as proc(5) gives them: the device third, and the file system's type after a dash."""
    mounts = (
        line for line in mountinfo.splitlines() if line.split()[2] == f"{os.major(device)}:{os.minor(device)}"
    )
    return any(line.partition(" - ")[2].startswith(_NETWORKED) for line in mounts)
