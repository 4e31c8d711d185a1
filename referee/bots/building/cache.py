"""What one build leaves for the next: downloads, and libraries that were compiled with no entrant's files.

Each entry is named after all that went into it, and no build can write here.
"""

import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from referee.base.files import draft_in, make_folder, publish, users_cache, withdraw
from referee.base.limits import GIB
from referee.bots.record import source_digest_of

MAX_SIZE = 4 * GIB
_IN_USE_SECONDS = 60 * 60


class BuildCache:
    def __init__(self, wanted: Path | None, otherwise: Path) -> None:
        """Without a league's own folder, the user's is taken, so that a second `check` is quick too."""
        self.folder = otherwise / "builds"
        with suppress(OSError):
            if (folder := (wanted or users_cache()) / "builds").is_absolute():
                make_folder(folder, private=True)
                if folder.stat().st_uid == os.geteuid() and os.access(folder, os.W_OK):
                    self.folder = folder.resolve()

    def place(self, *identity: object) -> Path:
        """Where that entry is, or is to be added. A damaged one goes, or entrants would be blamed for it."""
        place = self.folder / hashlib.sha256(repr(identity).encode()).hexdigest()[:32]
        with suppress(FileNotFoundError):
            os.utime(place)
            if not _seal(place).is_dir():
                withdraw(place)
        return place

    @contextmanager
    def adding(self, place: Path) -> Iterator[Path]:
        with draft_in(self.folder) as draft:
            yield draft
            _seal(draft).mkdir()
            publish(draft, place)

    def trim(self) -> None:
        """Remove what has been unused for longest, down to MAX_SIZE."""
        room = MAX_SIZE
        with suppress(FileNotFoundError):  # another command is at it
            used = {entry: entry.stat().st_mtime for entry in self.folder.glob("[0-9a-f]" * 32)}
            for entry in sorted(used, key=lambda entry: -used[entry]):
                room -= sum(path.lstat().st_size for path in entry.rglob("*"))
                if room < 0 and time.time() - used[entry] > _IN_USE_SECONDS:
                    withdraw(entry)


def _seal(entry: Path) -> Path:
    """An empty folder, so it is no part of the digest that it is named after."""
    return entry / f".{source_digest_of(entry)}"
