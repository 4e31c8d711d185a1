"""The league's copies of the receipts that it has signed, each named by its version and its commitment."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from referee.base.errors import InputError
from referee.records.documents import Receipt, Sealed, read_record
from referee.records.lines import Entrant

_NAME = re.compile(r"[0-9]+-[0-9a-f]+(-[0-9]+)?\.json")


def receipt_version(path: Path) -> int:
    return int(path.name.partition("-")[0])


def receipt_in(path: Path) -> Receipt | None:
    """None if it cannot be read. The league's copy is needed only where the registry is lost."""
    with suppress(InputError):
        return read_record(path, Receipt).record
    return None


def in_order(receipts: Mapping[Path, Receipt]) -> list[tuple[int, Receipt]]:
    """Each with its version, oldest first."""
    return [(receipt_version(path), receipts[path]) for path in _oldest_first(receipts)]


def _oldest_first(receipts: Mapping[Path, Receipt]) -> list[Path]:
    """Dates are whole seconds. Within one, a rename's has the longer name, and a later night's the newer
    file. Only the names are sure to survive a copy, so one night's are never told apart by their files.
    """
    touched = {receipts[path].commitment: path.stat().st_mtime_ns for path in receipts}

    def age(path: Path) -> tuple[int, str, int, int, str]:
        receipt = receipts[path]
        return receipt_version(path), receipt.written, touched[receipt.commitment], len(path.name), path.name

    return sorted(receipts, key=age)


class Receipts:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def files(self) -> list[Path]:
        """By version, oldest first."""
        return [self.folder / name for _, name in self._listed()]

    def newest_version(self) -> int:
        return max(self._listed(), default=(0, ""))[0]

    def last_of(self, version: int | None) -> Receipt | None:
        """Of those that can be read."""
        return receipt_in(path) if (path := self.last_file_of(version)) else None

    def last_file_of(self, version: int | None) -> Path | None:
        paths = (self.folder / name for number, name in self._listed() if number == version)
        found = _oldest_first({path: receipt for path in paths if (receipt := receipt_in(path))})
        return found[-1] if found else None

    def last(self) -> Sealed[Receipt] | None:
        """Of those that can be read."""
        for _, name in reversed(self._listed()):
            with suppress(InputError):
                return read_record(self.folder / name, Receipt)
        return None

    def path_for(self, version: int, commitment: str, bot: Entrant) -> Path:
        """Where this one is, or is to be. After a rename, a version has a second receipt for one night."""
        stem = f"{version:04}-{commitment[:8]}"
        path, number = self.folder / f"{stem}.json", 2
        while (later := self.folder / f"{stem}-{number}.json").exists():
            path, number = later, number + 1
        last = receipt_in(path)
        return later if last and last.bot != bot else path

    def _listed(self) -> list[tuple[int, str]]:
        """Each file's version and name. Every entry asks, and a Path for each would slow a large import."""
        names = os.listdir(self.folder) if self.folder.is_dir() else ()
        return sorted((int(name.partition("-")[0]), name) for name in names if _NAME.fullmatch(name))
