"""What it takes to hold a league's signed files against another copy of them, in a site or a backup."""

from collections.abc import Container, Iterable
from itertools import count
from pathlib import Path

from referee.base.errors import InputError
from referee.base.files import make_folder, sync
from referee.records.documents import Link, LossRecord, Notice, Sealed, read_record
from referee.records.formats import FindingError, Kind
from referee.records.layout import SET_ASIDE, notice_files, record_files
from referee.records.replay import sealed_replay
from referee.records.seal import Seal

Chained = Sealed[Link | Notice]


def record_names(nights: Path) -> list[str]:
    """Of the chain's files, within a folder of nights."""
    folders = (nights, *(folder for folder in sorted(nights.glob("*/")) if not folder.is_symlink()))
    paths = (path for folder in folders for path in (*record_files(folder), *notice_files(folder)))
    return [path.relative_to(nights).as_posix() for path in paths]


def sound_record(path: Path) -> Chained | None:
    try:
        return read_record(path, Link | Notice)  # type: ignore[arg-type]
    except FindingError as error:
        _require_known_format(path, error)
        return None


def replay_seal(path: Path) -> Seal | None:
    """None unless the replay is there and whole."""
    try:
        return sealed_replay(path)[1]
    except FindingError as error:
        _require_known_format(path, error)
        return None


def _require_known_format(path: Path, error: FindingError) -> None:
    if error.finding.kind is Kind.NEWER_FORMAT:
        raise InputError(error.finding.at(path)) from error


class Losses:
    """What the notices in a folder of nights have given up, but for those that are named as `known`."""

    def __init__(self, nights: Path, known: Container[str] = ()) -> None:
        names = (name for name in record_names(nights) if "loss-" in name and name not in known)
        found = (sound_record(nights / name) for name in names)
        self._notices = [one.record for one in found if one and isinstance(one.record, LossRecord)]

    def cover(self, name: str, sealed: Chained) -> bool:
        """A ruling that is made again has the name of the lost one, so a name alone is not enough."""
        record, seal = sealed
        return any(
            lost.sequence == record.sequence and lost.sha256 in (None, seal.sha256)
            if lost.sequence
            else name == f"{notice.night}/{lost.path}" and record.sequence <= notice.sequence
            for notice in self._notices
            for lost in notice.files
        )

    def files_of(self, night: str) -> set[str | None]:
        return {lost.path for notice in self._notices if notice.night == night for lost in notice.files}


def set_aside(paths: Iterable[Path], nights: Path, label: object, *, private: bool = True) -> None:
    """Move files out of `nights`, to a folder of their own, so that they replace nothing."""
    root = nights.with_name(SET_ASIDE)
    places = (root / (f"{label}-{number}" if number > 1 else f"{label}") for number in count(1))
    place = next(place for place in places if not place.exists())
    for path in paths:
        target = place / path.relative_to(nights)
        make_folder(root, private=private)
        make_folder(target.parent)
        path.rename(target)
        sync(target.parent, path.parent)
