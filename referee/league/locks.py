"""Keeps commands on one league out of each other's way. The kernel frees a lock however its holder ends."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from referee.base.errors import InputError


class Locks:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @contextmanager
    def night(self) -> Iterator[None]:
        """The right to play games and to write records. A second taker is refused at once."""
        with self._held("night", fcntl.LOCK_EX | fcntl.LOCK_NB) as is_ours:
            if not is_ours:
                raise InputError(
                    f"A night, ruling or rebuild is already running in {self._folder.parent}. "
                    "Wait for it to end."
                )
            with self._held("tables", fcntl.LOCK_EX):
                yield

    @contextmanager
    def between_nights(self) -> Iterator[bool]:
        """True, and a night must wait to start; or False at once, because one is running."""
        with self._held("tables", fcntl.LOCK_SH | fcntl.LOCK_NB) as is_ours:
            yield is_ours

    def night_is_running(self) -> bool:
        with self.between_nights() as is_quiet:
            return not is_quiet

    @contextmanager
    def entries(self) -> Iterator[None]:
        """Held for a moment, so that an entry falls wholly before or after the start of a night."""
        with self._held("entries", fcntl.LOCK_EX):
            yield

    @contextmanager
    def _held(self, name: str, mode: int) -> Iterator[bool]:
        self._folder.mkdir(mode=0o700, exist_ok=True)
        with (self._folder / f"{name}.lock").open("a+") as file:
            try:
                fcntl.flock(file, mode)
                is_ours = True
            except BlockingIOError:
                is_ours = False
            yield is_ours
