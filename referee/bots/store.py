"""Keeps bots by the digest of their content.

DIGEST/bot.json   the record: name, command and lock
DIGEST/files/     the bot's folder
DIGEST/wheels/    its locked dependencies
cache/            Python environments for this host, made again when they are missing
"""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from referee.base.errors import HostError, InputError, RefusalError
from referee.base.limits import Limits
from referee.base.text import printable, quoted
from referee.bots.cache import Cache
from referee.bots.dependencies import DependencyPolicy, LockedWheel
from referee.bots.drafts import draft_in, publish, withdraw
from referee.bots.parcel import make_parcel, open_parcel
from referee.bots.record import FILES, FORMAT, WHEELS, Record, digest_of, read_record, sha256_of, write_record
from referee.bots.runtime.host import CannotRunError
from referee.bots.runtime.launch import program_for
from referee.bots.submission.layout import lay_out
from referee.sandbox.program import Program

_DIGEST = re.compile("[0-9a-f]{64}")


@dataclass(frozen=True)
class StoredBot:
    digest: str
    name: str  # the one that it asks for
    folder: Path
    command: tuple[str, ...]
    lock: tuple[LockedWheel, ...]
    mended: tuple[str, ...] = ()  # a sentence for each thing that `add` changed


class Store:
    """Several commands may use one store at once, and it may be moved or copied between them."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self._cache = Cache(self.root / "cache")

    def add(self, submission: Path, policy: DependencyPolicy | None = None) -> StoredBot:
        """Store a file, folder or archive. Raises RefusalError, with the cause, if it cannot be a bot."""
        if not os.path.exists(submission):
            raise InputError(f"There is no file or folder {quoted(str(submission), 200)}. Check the path.")
        with self._disk_faults(), draft_in(self.root) as draft, draft_in(self.root) as unpacked:
            self._cache.drop_unused()
            try:
                record, mended = self._take_in(submission, policy or DependencyPolicy(), draft, unpacked)
            except (InputError, RefusalError, CannotRunError) as error:
                raise _refusal(submission, str(error), (draft / FILES, unpacked, submission)) from error
            digest = digest_of(record, draft / FILES)
            write_record(record, draft)
            if self.has(digest) and not self.is_intact(digest):
                withdraw(self._home(digest))
            publish(draft, self._home(digest))
        return StoredBot(digest, record.name, self._home(digest) / FILES, record.command, record.lock, mended)

    def has(self, digest: str) -> bool:
        return self._home(digest).is_dir()

    def is_intact(self, digest: str) -> bool:
        """Whether the stored copy still has its digest. Reads all of it."""
        home = self._home(digest)
        try:
            record = read_record(home)
            wheels_hold = all(sha256_of(home / WHEELS / each.file) == each.sha256 for each in record.lock)
        except (HostError, FileNotFoundError):
            return False
        return wheels_hold and digest_of(record, home / FILES) == digest

    def get(self, digest: str) -> StoredBot:
        record = self._record(digest)
        return StoredBot(digest, record.name, self._home(digest) / FILES, record.command, record.lock)

    def discard(self, digest: str) -> None:
        """Remove a bot if it is there, and its packages unless another bot has the same."""
        locks = dict(self._locks())
        with self._disk_faults():
            withdraw(self._home(digest))
            if (lock := locks.pop(digest, None)) and lock not in locks.values():
                self._cache.drop(lock)

    def program(self, digest: str, limits: Limits | None = None) -> Program:
        """How to start the bot on this host. `limits` sizes the heap of Java and Node."""
        record = self._record(digest)
        with self._disk_faults():
            return self._program(record, self._home(digest), limits or Limits())

    def pack(self, digest: str) -> bytes:
        """The bot and its locked wheels, for another store's `unpack`."""
        with self._disk_faults():
            return make_parcel(self._record(digest), self._home(digest))

    def unpack(self, digest: str, data: bytes) -> None:
        """Keep what `pack` made. Raises HostError, and keeps nothing, unless it has that digest."""
        with self._disk_faults(), draft_in(self.root) as draft:
            try:
                open_parcel(data, digest, draft)
            except ValueError as error:
                raise HostError(f"The bot {digest[:12]} arrived damaged: {error}.") from error
            publish(draft, self._home(digest))

    def _take_in(
        self, submission: Path, policy: DependencyPolicy, draft: Path, unpacked: Path
    ) -> tuple[Record, tuple[str, ...]]:
        # Workers use a store too, and should not wait for the imports that only a submission needs.
        from referee.bots.dependencies.declared import declared_dependencies
        from referee.bots.dependencies.locking import lock_wheels

        layout = lay_out(submission, draft / FILES, unpacked, self.root)
        declared = declared_dependencies(layout, draft / FILES, policy)
        lock = (
            lock_wheels(declared.requirements, policy, draft / WHEELS, self.root)
            if declared.requirements
            else ()
        )
        record = Record(FORMAT, layout.name, layout.command, lock)
        self._program(record, draft, Limits())  # so that what cannot run is refused now
        return record, (*layout.mended, *declared.notes)

    def _program(self, record: Record, home: Path, limits: Limits) -> Program:
        return program_for(
            record.command, home / FILES, lambda: self._cache.python(record.lock, home / WHEELS), limits
        )

    def _home(self, digest: str) -> Path:
        if not _DIGEST.fullmatch(digest):
            raise InputError(f"{quoted(digest)} is not the digest of a bot.")
        return self.root / digest

    def _record(self, digest: str) -> Record:
        if not self.has(digest):
            raise HostError(f"The bot {digest[:12]} is not in {printable(str(self.root))}. Submit it again.")
        return read_record(self._home(digest))

    def _locks(self) -> Iterator[tuple[str, tuple[LockedWheel, ...]]]:
        for wheels in self.root.glob(f"[!.]*/{WHEELS}"):
            with suppress(HostError):
                yield wheels.parent.name, read_record(wheels.parent).lock

    @contextmanager
    def _disk_faults(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            cause = f"{error.strerror or error}{f' ({error.filename})' if error.filename else ''}"
            raise HostError(printable(f"Cannot use the store of bots in {self.root}: {cause}.")) from error


def _refusal(submission: Path, cause: str, folders: tuple[Path, ...]) -> RefusalError:
    """Names files as the entrant knows them, not by the folder in which they happened to be read."""
    for folder in folders:
        cause = cause.removeprefix(f"{folder}{os.sep}")
    return RefusalError(printable(f"{submission}: {cause}"))
