"""Keeps bots by the digest of their content.

DIGEST/bot.json   the record: name, command and lock
DIGEST/files/     the bot's folder
DIGEST/wheels/    its locked dependencies
cache/            Python environments for this host, made again when they are missing
"""

import re
from dataclasses import dataclass
from pathlib import Path

import msgspec

from referee.base.errors import HostError, InputError, RefusalError
from referee.base.limits import Limits
from referee.base.text import printable, quoted
from referee.bots.dependencies import DependencyPolicy, LockedWheel
from referee.bots.drafts import draft_in, publish, withdraw
from referee.bots.record import FORMAT, Record, digest_of
from referee.bots.runtime.host import CannotRunError
from referee.bots.runtime.launch import program_for
from referee.bots.runtime.python import python_runtime
from referee.bots.submission.layout import lay_out
from referee.sandbox.program import Program


@dataclass(frozen=True)
class StoredBot:
    digest: str
    name: str  # the one that it asks for
    folder: Path
    command: tuple[str, ...]
    lock: tuple[LockedWheel, ...]
    mended: tuple[str, ...] = ()  # a sentence for each thing that `add` changed


class Store:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()

    def add(self, submission: Path, policy: DependencyPolicy | None = None) -> StoredBot:
        if not submission.exists():
            raise InputError(f"There is no file or folder {quoted(str(submission), 200)}. Check the path.")
        with draft_in(self.root) as draft, draft_in(self.root) as unpacked:
            try:
                layout = lay_out(submission, draft / "files", unpacked, self.root)
                record = Record(FORMAT, layout.name, layout.command, ())
                self._program(record, draft, Limits())
            except (InputError, RefusalError, CannotRunError) as error:
                raise RefusalError(f"{printable(str(submission))}: {error}") from error
            digest = digest_of(record, draft / "files")
            (draft / "bot.json").write_bytes(msgspec.json.encode(record))
            publish(draft, self.root / digest)
        return StoredBot(digest, record.name, self.root / digest / "files", record.command, (), layout.mended)

    def has(self, digest: str) -> bool:
        return self._home(digest).is_dir()

    def get(self, digest: str) -> StoredBot:
        record = self._record(digest)
        return StoredBot(digest, record.name, self._home(digest) / "files", record.command, record.lock)

    def discard(self, digest: str) -> None:
        withdraw(self._home(digest))

    def program(self, digest: str, limits: Limits | None = None) -> Program:
        return self._program(self._record(digest), self._home(digest), limits or Limits())

    def _program(self, record: Record, home: Path, limits: Limits) -> Program:
        return program_for(
            record.command, home / "files", lambda: python_runtime(self.root / "cache"), limits
        )

    def _home(self, digest: str) -> Path:
        if not re.fullmatch("[0-9a-f]{64}", digest):
            raise InputError(f"{quoted(digest)} is not the digest of a bot.")
        return self.root / digest

    def _record(self, digest: str) -> Record:
        if not self.has(digest):
            raise HostError(f"The bot {digest[:12]} is missing from {self.root}. Submit it again.")
        return msgspec.json.decode((self._home(digest) / "bot.json").read_bytes(), type=Record)
