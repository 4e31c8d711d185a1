"""The backup that a server takes by itself after each night, ruling, rename and erasure.

Each replaces the one before it, unless that may hold what the league has lost. Then a new file begins.
"""

import logging
import time
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from referee.base.errors import RefereeError
from referee.base.files import make_folder, write_atomically
from referee.league.league import League
from referee.league.nights.night import UNFINISHED
from referee.league.upkeep.backup import KeptBackupError, backup
from referee.records.formats import decode, encode_line

_SECONDS_BETWEEN_TRIES = 60

_log = logging.getLogger(__name__)


class LastBackup(Struct, frozen=True):
    number: int = 1  # of its file
    covers: tuple[int, int] = (0, 0)  # the nights that were over, and the sum of their revisions
    written: str | None = None
    why_new: str | None = None  # the file before it was kept, for this reason


class NightlyBackup:
    def __init__(self, league: League, folder: Path) -> None:
        self._league, self.folder = league, folder
        self.trouble: str | None = None
        self._next_try = 0.0

    def last(self) -> LastBackup:
        with suppress(OSError, ValueError):
            last = decode(self._path(".json").read_bytes(), LastBackup)
            return last if self.file_of(last.number).exists() else LastBackup(last.number)
        return LastBackup()

    def file_of(self, number: int) -> Path:
        return self._path(f"-{number}.tar.gz")

    def attend(self) -> None:
        """Take one if it is due. A failure is noted, and tried again."""
        if time.monotonic() < self._next_try:
            return
        try:
            with self._league.database() as db:
                query = "SELECT count(*), coalesce(sum(revision), 0) FROM nights WHERE status != ?"
                nights, revisions = db.execute(query, (UNFINISHED,)).fetchone()
            is_due = nights and (nights, revisions) != self.last().covers
            if is_due and not self._league.locks.night_is_running():
                self._take((nights, revisions))
            self.trouble = None
        except (RefereeError, OSError) as error:
            if self.trouble != str(error):
                _log.error("The league is not backed up. %s", error)
            self.trouble, self._next_try = str(error), time.monotonic() + _SECONDS_BETWEEN_TRIES

    def _take(self, covers: tuple[int, int]) -> None:
        make_folder(self.folder, private=True)
        number, why_new = self.last().number, None
        try:
            made = backup(self._league, self.file_of(number))
        except KeptBackupError as error:
            _log.warning("%s", why_new := str(error))
            while self.file_of(number).exists():
                number += 1
            made = backup(self._league, self.file_of(number))
        write_atomically(self._path(".json"), encode_line(LastBackup(number, covers, made.written, why_new)))
        _log.info("The league is backed up in %s.", made.path)

    def _path(self, ending: str) -> Path:
        """Several leagues may share the folder."""
        return self.folder / f"league-{self._league.vault.fingerprint()[:9]}{ending}"
