"""Keeps commands on one league out of each other's way. The kernel frees a lock however its holder ends."""

import fcntl
import logging
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from referee.base.errors import InputError
from referee.base.files import leads_outside, make_folder, require_inside
from referee.base.text import printable

# The lock is also taken just to see whether a night is running, and by a try, which soon gives way.
_SECONDS_BETWEEN_GLANCES = (0, 0.1, 0.1, 0.2, 0.3)
_SHARE_IF_FREE = fcntl.LOCK_SH | fcntl.LOCK_NB

_log = logging.getLogger(__name__)


class Locks:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._entries_holder: int | None = None  # a thread

    @contextmanager
    def night(self) -> Iterator[None]:
        """The right to play games and to write records. A second taker is refused at once."""
        with self._held("night", fcntl.LOCK_EX | fcntl.LOCK_NB) as is_ours:
            if not is_ours:
                raise InputError(
                    f"A night, ruling or rebuild is already running in {self._folder.parent}. "
                    "Wait for it to end."
                )
            with self._held("needed", fcntl.LOCK_SH):
                self._tell_of_waiting()
                with self._held("tables", fcntl.LOCK_EX):
                    yield

    @contextmanager
    def between_nights(self) -> Iterator[bool]:
        """True, and a night must wait to start; or False at once, because one is running."""
        with self._held("needed", fcntl.LOCK_SH), self._held("tables", _SHARE_IF_FREE) as is_ours:
            yield is_ours

    @contextmanager
    def spare_time(self) -> Iterator[bool]:
        """True if the machine is not needed. The holder must keep asking `is_needed`, and then let go."""
        with self._held("tables", _SHARE_IF_FREE) as is_ours:
            if is_spare := is_ours and not self.is_needed():
                self.announce("ending a try")
            yield is_spare

    def is_needed(self) -> bool:
        """Whether a night runs or waits to, or something is done `between_nights`."""
        with self._held("needed", fcntl.LOCK_EX | fcntl.LOCK_NB) as is_free:
            return not is_free

    def announce(self, task: str) -> None:
        """Say what is being done `between_nights`, to whoever has to wait for it."""
        with suppress(OSError):
            (self._folder / "tables.lock").write_text(task, "utf-8")

    def night_is_running(self) -> bool:
        with self._held("tables", _SHARE_IF_FREE) as is_quiet:
            return not is_quiet

    @contextmanager
    def entries(self) -> Iterator[None]:
        """Held for a moment, so that an entry falls wholly before or after the start of a night.

        Whoever holds it may take it again.
        """
        if self._entries_holder == threading.get_ident():
            yield
            return
        with self._held("entries", fcntl.LOCK_EX):
            self._entries_holder = threading.get_ident()
            try:
                yield
            finally:
                self._entries_holder = None

    @contextmanager
    def saving(self) -> Iterator[None]:
        """Held while a game or record is saved, so that a backup can list the files of one moment."""
        with self._held("saving", fcntl.LOCK_EX):
            yield

    def _tell_of_waiting(self) -> None:
        for seconds in _SECONDS_BETWEEN_GLANCES:
            time.sleep(seconds)
            with self._held("tables", fcntl.LOCK_EX | fcntl.LOCK_NB) as is_free:
                if is_free:
                    return
        task = printable((self._folder / "tables.lock").read_text("utf-8", "replace")) or "busy"
        _log.warning("Waiting for the server, which is %s. If that hangs, stop it: no upload is lost.", task)

    @contextmanager
    def _held(self, name: str, mode: int) -> Iterator[bool]:
        path = self._folder / f"{name}.lock"
        require_inside(self._folder.parent, [path])
        if leads_outside(self._folder.parent, self._folder) or not os.access(self._folder.parent, os.W_OK):
            yield True  # such a league is only ever read, and that needs no lock
            return
        make_folder(self._folder, private=True)
        with locked(path, mode) as is_ours:
            yield is_ours


@contextmanager
def locked(path: Path, mode: int) -> Iterator[bool]:
    """False if the `mode` of flock is not to wait, and another holds the lock."""
    with path.open("a+") as file:
        try:
            fcntl.flock(file, mode)
            is_ours = True
        except BlockingIOError:
            is_ours = False
        yield is_ours
