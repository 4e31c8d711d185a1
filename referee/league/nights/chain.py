"""The league's chain of signed records: what it holds, and what is damaged or gone.

The league remembers each record that it has read. So a night begins without reading them all again, and a
record is missed even if it was the last.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypedDict, TypeVar

from msgspec import Struct

from referee.base.errors import InputError
from referee.base.files import make_folder, write_atomically, writing_atomically
from referee.league.league import League
from referee.records.documents import (
    Link,
    LossRecord,
    NightRecord,
    Notice,
    Record,
    RetirementRecord,
    Sealed,
    read_record,
    write_sealed,
)
from referee.records.formats import Finding, FindingError, Kind, decode, encode_line
from referee.records.history import DamageError
from referee.records.layout import notice_files, record_files
from referee.records.lines import now
from referee.records.seal import Seal

_MEMORY = "chain.memory"

_R = TypeVar("_R", bound=Record)
_L = TypeVar("_L", bound=Link | Notice)


class Damage(NamedTuple):
    path: Path  # the folder of all nights, for a record of which only the place in the chain is known
    finding: Finding
    sequence: int | None = None  # of a record
    sha256: str | None = None

    def __str__(self) -> str:
        return self.finding.at(self.path)


class _Place(TypedDict):
    sequence: int
    previous: str | None
    written: str


class _Known(Struct, frozen=True, omit_defaults=True):
    """What is remembered of a record."""

    stamp: tuple[int, int] | None  # of its file, which is read again if this changes
    sequence: int
    sha256: str
    key: str | None
    revealed: str | None = None  # these two are commitments
    promised: str | None = None
    lost: tuple[int, ...] = ()  # the sequences that it gives up
    ends_promise: bool = False


class _Memory(Struct):
    records: dict[str, _Known] = {}  # by path within the folder of all nights
    folders: dict[str, tuple[int, int] | None] = {}  # each one's stamp when its records were listed


def write_record(league: League, path: Path, record: _R) -> Sealed[_R]:
    key = league.vault.key()
    with league.locks.saving():
        make_folder(path.parent, private=True)
        with writing_atomically(path) as file:
            return Sealed(record, write_sealed(file, record, key))


def forget_records(league: League) -> None:
    """After some have left the chain on purpose. The rest are found again."""
    (league.private_folder / _MEMORY).unlink(missing_ok=True)


class Chain:
    """A writer holds the entries lock from making one until it has written: a rename may come any time."""

    def __init__(self, league: League, *, read_all: bool = False) -> None:
        self._league, self._root = league, league.nights_folder
        self._file = league.private_folder / _MEMORY
        try:
            self._memory = decode(self._file.read_bytes(), _Memory)
        except (OSError, ValueError):
            self._memory = _Memory()
        found = [one for name in self._names(read_all) if (one := self._look_at(name, read_all))]
        self._forget_lost()
        self.damage = [one for one in found if one.sequence not in self._lost() or one.path.exists()]
        self.damage += self._gaps()

    @property
    def key(self) -> str | None:
        """The one that signed the last record."""
        return last.key if (last := self._last()) else None

    @property
    def promised(self) -> str | None:
        """The commitment that the next night must keep, if the chain holds one."""
        promised, sequence = None, 0
        for known in self._in_order():
            is_unbroken = known.sequence == sequence + 1 and not known.ends_promise
            promised, sequence = known.promised or (promised if is_unbroken else None), known.sequence
        return promised

    def night_that_revealed(self, commitment: str) -> str | None:
        names = (name for name, known in self._memory.records.items() if known.revealed == commitment)
        return next((name.partition("/")[0] for name in names), None)

    def records_by_night(self) -> dict[str, int]:
        """How many records of results each night has had."""
        counts: dict[str, int] = {}
        for night, _, file in (name.partition("/") for name in self._memory.records):
            counts[night] = counts.get(night, 0) + file.startswith(("night", "ruling"))
        return counts

    def damage_at(self, path: Path, finding: Finding) -> Damage:
        known = self._memory.records.get(path.relative_to(self._root).as_posix())
        return Damage(path, finding, known.sequence, known.sha256) if known else Damage(path, finding)

    def require_sound(self) -> None:
        if self.damage:
            raise DamageError([str(one) for one in self.damage])

    def next_place(self) -> _Place:
        if last := self._last():
            return _Place(sequence=last.sequence + 1, previous=last.sha256, written=now())
        return _Place(sequence=1, previous=None, written=now())

    def append(self, path: Path, record: _L) -> Sealed[_L]:
        sealed = write_record(self._league, path, record)
        self._memory.records[path.relative_to(self._root).as_posix()] = _known(path, *sealed)
        self.save()
        return sealed

    def save(self) -> None:
        with suppress(OSError):  # a record that is not remembered is found again
            write_atomically(self._file, encode_line(self._memory), private=True)

    def _names(self, read_all: bool) -> list[str]:
        names = set(self._memory.records)
        for folder in (self._root, *self._league.numbered_folders()):
            stamp = _stamp(folder)
            if read_all or self._memory.folders.get(folder.name) != stamp:
                paths = (*record_files(folder), *notice_files(folder))
                names.update(path.relative_to(self._root).as_posix() for path in paths)
            self._memory.folders[folder.name] = stamp
        return sorted(names)

    def _look_at(self, name: str, read_all: bool) -> Damage | None:
        known = self._memory.records.get(name)
        if known and not read_all and known.stamp == _stamp(f"{self._root}/{name}"):
            return None
        path = self._root / name
        try:
            self._memory.records[name] = self._read(path, known)
        except FindingError as error:
            if error.finding.kind is Kind.NEWER_FORMAT:
                raise InputError(error.finding.at(path)) from error
            self._memory.folders.pop(path.parent.name, None)
            return self.damage_at(path, error.finding)
        return None

    def _read(self, path: Path, known: _Known | None) -> _Known:
        if not path.exists():
            raise FindingError(Kind.MISSING, None, "the league wrote this record, and it is not there")
        found = _known(path, *read_record(path, Link | Notice))  # type: ignore[arg-type]
        if known and known.sha256 != found.sha256:
            raise FindingError(Kind.SWAPPED, None, "it is not the record that the league wrote there")
        if not known and any(one.sequence == found.sequence for one in self._memory.records.values()):
            sentence = f"the league has another record {found.sequence}, so this one is from a copy of it"
            raise FindingError(Kind.BROKEN_CHAIN, None, sentence)
        return found

    def _gaps(self) -> Iterator[Damage]:
        present = {known.sequence for known in self._memory.records.values()} | self._lost()
        for sequence in sorted(set(range(1, max(present, default=0))) - present):
            sentence = f"the league's record {sequence} is not there"
            yield Damage(self._root, Finding(Kind.MISSING, None, sentence), sequence)

    def _lost(self) -> set[int]:
        return {sequence for known in self._memory.records.values() for sequence in known.lost}

    def _forget_lost(self) -> None:
        lost, records = self._lost(), self._memory.records
        for name in [name for name, known in records.items() if known.sequence in lost]:
            if not (self._root / name).exists():
                del records[name]

    def _in_order(self) -> list[_Known]:
        return sorted(self._memory.records.values(), key=lambda known: known.sequence)

    def _last(self) -> _Known | None:
        return next(reversed(self._in_order()), None)


def _known(path: Path, record: Link | Notice, seal: Seal) -> _Known:
    return _Known(
        _stamp(path),
        record.sequence,
        seal.sha256,
        seal.key,
        revealed=record.plan.commitment if isinstance(record, NightRecord) else None,
        promised=record.next_commitment if isinstance(record, NightRecord | RetirementRecord) else None,
        lost=record.sequences if isinstance(record, LossRecord) else (),
        ends_promise=isinstance(record, LossRecord) and record.ends_promise,
    )


def _stamp(path: Path | str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_size, status.st_ctime_ns
