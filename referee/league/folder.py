"""A league's folder. Nothing in it holds the folder's own path, so it can be moved or copied."""

from __future__ import annotations

import re
import sqlite3
from collections.abc import Iterable
from contextlib import AbstractContextManager
from importlib import resources
from os import PathLike
from pathlib import Path

from referee.base.errors import InputError
from referee.base.files import write_atomically
from referee.base.text import quoted
from referee.bots.store import Store
from referee.league import database
from referee.league.locks import Locks
from referee.league.settings import SETTINGS_FILE, Settings, settings_for
from referee.league.vault import Vault
from referee.replay.layout import NIGHT_RECORD, PLAN
from referee.replay.record_files import read_record
from referee.replay.records import Plan
from referee.sandbox.isolation import ensure_hidden
from referee.scoring.seeds import commitment_to

_NIGHT_NAME = re.compile(r"[0-9]+-[0-9]{4}-[0-9]{2}-[0-9]{2}")


def night_number(night: str) -> int:
    return int(night.partition("-")[0])


class League:
    """An existing league. `League.create` makes one."""

    def __init__(self, folder: str | PathLike[str]) -> None:
        self.folder = Path(folder)
        if not (self.folder / SETTINGS_FILE).is_file():
            raise InputError(
                f"There is no league in {self.folder}. "
                "Make one with `referee init`, or name one with --league."
            )
        self.nights_folder = self.folder / "nights"
        self.receipts_folder = self.folder / "receipts"
        self.database_file = self.folder / "league.db"
        self.private_folder = self.folder / "private"
        self.store = Store(self.folder / "bots")
        self.vault = Vault(self.private_folder)
        self.locks = Locks(self.private_folder)

    @staticmethod
    def create(folder: str | PathLike[str]) -> League:
        """Make a league, or add to one what it lacks. Nothing is overwritten."""
        settings = Path(folder, SETTINGS_FILE)
        ensure_hidden(settings.parent)
        try:
            settings.parent.mkdir(parents=True, exist_ok=True)
        except (FileExistsError, NotADirectoryError):
            raise InputError(f"{folder} is a file, or lies in one. Name a folder for the league.") from None
        if not settings.exists():
            write_atomically(settings, resources.files(__package__).joinpath(SETTINGS_FILE).read_bytes())
        league = League(folder)
        with league.locks.entries():
            league.vault.create()
            if not league.database_file.exists() and not league.has_history():
                with database.connect(league.database_file):
                    pass
        return league

    def settings(self, overrides: Iterable[str] | None = None) -> Settings:
        return settings_for(self.folder, overrides)

    def database(self) -> AbstractContextManager[sqlite3.Connection]:
        if not self.database_file.exists() and self.has_history():
            raise InputError(f"{self.database_file} is missing. Make it again with `referee rebuild`.")
        return database.connect(self.database_file)

    def has_history(self) -> bool:
        return bool(self.night_folders()) or any(self.receipts_folder.glob("*.json"))

    def night_folders(self) -> list[Path]:
        """Oldest first."""
        found = [
            folder
            for folder in self.nights_folder.glob("*")
            if _NIGHT_NAME.fullmatch(folder.name)
            and ((folder / NIGHT_RECORD).exists() or (folder / PLAN).exists())
        ]
        return sorted(found, key=lambda folder: night_number(folder.name))

    def night_folder(self, which: str | None = None) -> Path:
        """A night by its number, date, name or path. The default is the latest, and so for a date."""
        wanted = Path(which).name if which else None
        for folder in reversed(self.night_folders()):
            number, _, day = folder.name.partition("-")
            if wanted is None or wanted in (folder.name, day) or wanted.lstrip("0") == number.lstrip("0"):
                return folder
        if which is None:
            raise InputError(f"{self.folder} has had no night yet. Run one with `referee night`.")
        raise InputError(f"{self.folder} has no night {quoted(which)}. `referee nights` lists them.")

    def next_commitment(self) -> str:
        """The hash of the next night's secret. The caller holds the entries lock."""
        # A night may have been killed between writing its plan and retiring its secret.
        for folder in self.night_folders()[-1:]:
            if (folder / PLAN).exists():
                self.vault.retire(read_record(folder / PLAN, Plan).record.commitment)
        return commitment_to(self.vault.next_secret())
