"""Opens a league's registry, private/entrants.db, to read it or to change it in one transaction.

Nothing can make all of it again, so it is kept apart from league.db, which can. That one notes how far the
registry has come, and so a lost or older registry is never taken for the truth.
"""

import os
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path

from referee.base.errors import InputError
from referee.base.text import listed
from referee.league.database import REGISTRY, connect, in_memory, may_write, transaction
from referee.league.entrants.migration import (
    drop_old_stores,
    link_silent_renames,
    old_files,
    old_stores,
    read_old_stores,
)
from referee.league.entrants.receipts import Receipts
from referee.league.entrants.registry import Names, Progress, Registry
from referee.league.locks import Locks

OpenIndex = Callable[[], AbstractContextManager[sqlite3.Connection]]


class RegistryFile:
    """Within a change, whatever the same thread reads or changes is part of it."""

    def __init__(self, private: Path, locks: Locks, receipts: Receipts, open_index: OpenIndex) -> None:
        self.path = private / "entrants.db"
        self._league_folder = private.parent
        self._locks, self._receipts, self._open_index = locks, receipts, open_index
        self._change = threading.local()

    def names(self) -> Names:
        with self.reading() as registry:
            return registry.names()

    @contextmanager
    def reading(self) -> Iterator[Registry]:
        """Even this writes once in a league from before the registry, whose index calls `take_over`."""
        if registry := getattr(self._change, "registry", None):
            yield registry
            return
        with self._open_index() as index, self._opened(index) as db:
            yield Registry(db)

    @contextmanager
    def changing(self) -> Iterator[Registry]:
        """All or nothing, under the entries lock."""
        if registry := getattr(self._change, "registry", None):
            yield registry
            return
        with self._locks.entries(), self._open_index() as index, self._opened(index) as db:
            with self._one_change(db) as registry:
                yield registry
            _note(index, registry.progress())

    @contextmanager
    def mending(self) -> Iterator[tuple[Registry, Progress | None]]:
        """As `changing`, of one that may be lost or old. If it is, this also gives how far it had come."""
        with self._locks.entries(), self._open_index() as index, self._connect() as db:
            with self._one_change(db) as registry:
                seen = _seen(index)
                missed = seen if seen and seen.revision > registry.progress().revision else None
                yield registry, missed
                if missed:
                    registry.pass_by(missed)
            _note(index, registry.progress())

    def take_over(self, index: sqlite3.Connection, *, is_index_new: bool) -> None:
        """Move an older league's entrants here. If that is cut off, the next command goes on with it."""
        private = self.path.parent
        if (_seen(index) and not old_files(private)) or not self.is_writable():
            return
        with self._locks.entries():
            if _seen(index):  # they have been put back, unless another command has just done all this
                _refuse(old_files(private), "Move that away: the league no longer reads it.")
                return
            with self._connect() as db:
                with self._one_change(db) as registry:
                    unread = [path for path, sha in old_stores(index, private) if registry.take_in(sha)]
                    if registry.progress().revision:  # as when an earlier release has been at work again
                        _refuse(unread, f"Move away that or {self.path}, whichever is out of date.")
                    else:
                        read_old_stores(registry, index, private, self._receipts, is_index_new=is_index_new)
                        link_silent_renames(registry, index, self._receipts)
                        registry.advance()
                drop_old_stores(index, private)
                _note(index, Registry(db).progress())

    def is_writable(self) -> bool:
        return may_write(self.path, self._league_folder) and may_write(
            self._league_folder / "league.db", self._league_folder
        )

    def _connect(self) -> AbstractContextManager[sqlite3.Connection]:
        return connect(self.path, REGISTRY, self._league_folder)

    @contextmanager
    def _opened(self, index: sqlite3.Connection) -> Iterator[sqlite3.Connection]:
        seen = _seen(index)  # asked first, since it is written last
        if os.path.exists(self.path) and self.path.stat().st_size:
            with self._connect() as db:
                revision = Registry(db).progress().revision
                if seen and revision < seen.revision:
                    raise InputError(
                        f"{self.path} is an older copy than the rest of the league. Put the latest back, "
                        "or bring it up to date with `referee rebuild`."
                    )
                if revision:
                    yield db
                    return
        if seen:
            raise InputError(f"{self.path} is missing or empty. {REGISTRY.remedy}")
        with closing(in_memory(REGISTRY)) as db:  # an older league, which is only ever read
            read_old_stores(Registry(db), index, self.path.parent, self._receipts)
            db.execute("PRAGMA query_only = ON")
            yield db

    @contextmanager
    def _one_change(self, db: sqlite3.Connection) -> Iterator[Registry]:
        self._change.registry = registry = Registry(db)
        try:
            with transaction(db):
                yield registry
                if db.total_changes:
                    registry.advance()
        finally:
            self._change.registry = None


def _refuse(old: Sequence[Path], advice: str) -> None:
    if old:
        raise InputError(
            "This league has a registry of entrants, and also has entrants as an earlier release kept them, "
            f"in {listed(list(map(str, old)))}. {advice}"
        )


def _seen(index: sqlite3.Connection) -> Progress | None:
    row = index.execute("SELECT * FROM registry_seen").fetchone()
    return Progress(*row) if row else None


def _note(index: sqlite3.Connection, progress: Progress) -> None:
    if progress != _seen(index):
        index.execute(
            "REPLACE INTO registry_seen (rowid, revision, ended_tokens, has_roster) VALUES (1, ?, ?, ?)",
            progress,
        )
