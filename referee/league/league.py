"""A league's folder. Nothing in it holds the folder's own path, so it can be moved or copied."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib import resources
from os import PathLike
from pathlib import Path

from referee.base.errors import HostError, InputError
from referee.base.files import make_folder, make_private, require_inside, write_atomically
from referee.base.text import quoted
from referee.bots.store import Store
from referee.league.database import INDEX, connect
from referee.league.entrants.receipts import Receipts
from referee.league.entrants.storage import RegistryFile
from referee.league.locks import Locks
from referee.league.nights.night import Night
from referee.league.settings import SETTINGS_FILE, Settings, settings_for
from referee.league.vault import Vault
from referee.records.documents import Announcement, Plan
from referee.records.history import read_sound
from referee.records.layout import (
    ANNOUNCEMENT,
    BOTS,
    NIGHT_RECORD,
    NIGHTS,
    PLAN,
    PRIVATE,
    RECEIPTS,
    SET_ASIDE,
    notice_files,
    numbered_folders,
)
from referee.records.seal import public_key
from referee.sandbox.isolation import ensure_hidden
from referee.scoring.seeds import commitment_to


class League:
    """An existing league. `League.create` makes one."""

    def __init__(self, folder: str | PathLike[str]) -> None:
        self.folder = Path(folder)
        if not (self.folder / SETTINGS_FILE).is_file():
            raise InputError(
                f"There is no league in {self.folder}. "
                "Make one with `referee init`, or name one with --league."
            )
        self.nights_folder = self.folder / NIGHTS
        self.receipts = Receipts(self.folder / RECEIPTS)
        self.database_file = self.folder / "league.db"
        self.private_folder = self.folder / PRIVATE
        self.passing_folder = self.private_folder / "passing"  # tries and tasks, which no backup holds
        self.desk_folder = self.passing_folder / "desk"  # files from and for the organiser's page
        self.set_aside_folder = self.folder / SET_ASIDE
        self._close_to_others()
        runtimes: tuple[str, ...] = ()
        with suppress(InputError):  # a typo is reported by the commands that need the settings
            runtimes = self.settings().dependencies.runtimes
        self.store = Store(self.folder / BOTS, runtimes)
        self.vault = Vault(self.private_folder)
        self.locks = Locks(self.private_folder)
        self.entrants = RegistryFile(self.private_folder, self.locks, self.receipts, self.database)

    def _parts(self) -> list[Path]:
        """All but the settings. Even nights/ is private: it has logs, and the decks of games in play."""
        folders = (self.nights_folder, self.receipts.folder, self.private_folder, self.set_aside_folder)
        return [*folders, self.folder / BOTS, *self.folder.glob(f"{self.database_file.name}*")]

    def _close_to_others(self) -> None:
        for part in self._parts():
            with suppress(OSError):  # it is not there yet, or not ours to change
                make_private(part)

    @staticmethod
    def create(folder: str | PathLike[str]) -> League:
        """Make a league. Nothing is overwritten, and one that has signed anything never gets another key."""
        settings = Path(folder, SETTINGS_FILE)
        ensure_hidden(settings.parent)
        try:
            make_folder(settings.parent)
        except (FileExistsError, NotADirectoryError):
            raise InputError(f"{folder} is a file, or lies in one. Name a folder for the league.") from None
        if not settings.exists():
            write_atomically(settings, resources.files(__package__).joinpath(SETTINGS_FILE).read_bytes())
        league = League(folder)
        league.require_inside()
        with league.locks.entries():
            if not league.has_history():
                league.vault.create()
                with league.database():
                    pass
        return league

    def settings(self, overrides: Iterable[str] | None = None, only: Iterable[str] | None = None) -> Settings:
        return replace(settings_for(self.folder, overrides), only=tuple(only or ()))

    @contextmanager
    def database(self, *, may_be_lost: bool = False) -> Iterator[sqlite3.Connection]:
        """The index of the results."""
        is_there = self.database_file.exists()
        is_lost = not (is_there and self.database_file.stat().st_size)
        if is_lost and not may_be_lost and self.has_history():
            raise InputError(f"{self.database_file} is {'empty' if is_there else 'missing'}. {INDEX.remedy}")
        with connect(self.database_file, INDEX, self.folder) as db:
            self.entrants.take_over(db, is_index_new=is_lost)
            yield db

    def require_inside(self) -> None:
        """Before any change: none of the league's own places may be a link to somewhere else."""
        if not os.access(self.folder, os.W_OK):
            raise HostError(f"{self.folder} is read-only, so the league can be read but not changed.")
        inner = (self.entrants.path, *self.private_folder.glob("*/"), *self.numbered_folders())
        require_inside(self.folder, (*self._parts(), *inner))

    def require_writable(self) -> None:
        """Before anything is entered or played: the league can sign it, and has forgotten no entry."""
        self.require_inside()
        for folder in (self.nights_folder, self.receipts.folder, self.store.root):
            make_folder(folder, private=True)
        key, receipt = self.vault.key(), self.receipts.last()
        if receipt and receipt.seal.key != public_key(key):
            raise InputError(self.vault.WRONG_KEY.format(self.private_folder))
        newest = self.receipts.newest_version()
        with self.entrants.reading() as registry:
            if newest > registry.newest_version():
                raise InputError(
                    f"{self.entrants.path} is older than the receipts in {self.receipts.folder}. "
                    "Bring it up to date with `referee rebuild`."
                )

    def has_history(self) -> bool:
        return bool(self.numbered_folders() or self.receipts.files())

    def numbered_folders(self) -> list[Path]:
        """Oldest first, with those of nights that are lost, whose numbers are not used again."""
        return numbered_folders(self.nights_folder)

    def night_folders(self) -> list[Path]:
        """Oldest first."""
        return [folder for folder in self.numbered_folders() if Night.lies_in(folder)]

    def night_without_record(self) -> Path | None:
        return next((folder for folder in self.night_folders() if not (folder / NIGHT_RECORD).exists()), None)

    def announced_folder(self) -> Path | None:
        """Of the night that is announced, and has neither begun nor been given up as lost."""
        for folder in self.numbered_folders()[-1:]:
            if notice_files(folder) == [folder / ANNOUNCEMENT] and not Night.lies_in(folder):
                return folder
        return None

    def open_announcement(self) -> Announcement | None:
        folder = self.announced_folder()
        return read_sound(folder / ANNOUNCEMENT, Announcement).record if folder else None

    def night_folder(self, which: str | PathLike[str] | None = None) -> Path:
        """A night by its number, date, name or path. The default is the latest, and so for a date."""
        wanted = Path(which).name if which else None

        def is_wanted(folder: Path) -> bool:
            number, _, day = folder.name.partition("-")
            return wanted is None or wanted in (folder.name, day) or wanted.lstrip("0") == number.lstrip("0")

        if found := next(filter(is_wanted, reversed(self.night_folders())), None):
            return found
        if (announced := self.announced_folder()) and is_wanted(announced):
            raise InputError(
                f"Night {announced.name} is announced, and has not been played. "
                f"All that there is of it is {announced / ANNOUNCEMENT}."
            )
        if which is None:
            raise InputError(f"{self.folder} has had no night yet. Run one with `referee night`.")
        raise InputError(f"{self.folder} has no night {quoted(str(which))}. `referee nights` lists them.")

    def next_commitment(self) -> str:
        """The hash of the next night's secret. The caller holds the entries lock."""
        # A night may have been killed between writing its plan and using up its secret.
        for folder in self.night_folders()[-1:]:
            if (folder / PLAN).exists():
                self.vault.use_up(read_sound(folder / PLAN, Plan).record.commitment)
        if announcement := self.open_announcement():
            self.vault.use_up(announcement.plan.commitment)
        return commitment_to(self.vault.next_secret())
