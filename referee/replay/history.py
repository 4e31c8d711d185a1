"""A night's records, in the order in which they were written, and the verdicts that follow from them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple, TypeVar

from referee.base.errors import InputError
from referee.base.text import first_ten
from referee.replay.findings import Finding, FindingError, Kind
from referee.replay.layout import (
    NIGHT_RECORD,
    notice_files,
    record_files,
    replay_name,
    ruling_name,
    sequel_name,
)
from referee.replay.reading import listed_replay
from referee.replay.record_files import Sealed, read_record
from referee.replay.records import (
    GameEntry,
    Link,
    LossRecord,
    NightRecord,
    Notice,
    Record,
    RulingRecord,
    SequelRecord,
)
from referee.scoring.rulings import Ruling
from referee.scoring.series import GameResult, Series

LostFiles = set[tuple[str | None, str | None]]  # the name and digest of each that a night has given up

_R = TypeVar("_R", bound=Record)


class DamageError(InputError):
    def __init__(self, problems: Sequence[str], remedy: str | None = None) -> None:
        remedy = remedy or (
            "Put back what is damaged from a backup, an export or the published site. If it is gone for "
            "good, `referee record-loss` says so in the league's records, and the league goes on."
        )
        super().__init__(first_ten("The league is damaged.", problems) + f"\n{remedy}")


class Attempt(NamedTuple):
    """One replay's verdict."""

    replay: str  # where it lies within the night's folder
    series: Series
    played: GameResult
    stands: GameResult  # after rulings
    ruling: Ruling | None  # the last that was made on it


def record_paths(folder: Path) -> Iterator[tuple[Path, type[Link]]]:
    """The night's own, and then each ruling with its sequel, up to the first ruling that is not there."""
    yield folder / NIGHT_RECORD, NightRecord
    for number in count(1):
        if not (ruling := folder / ruling_name(number)).exists():
            return
        yield ruling, RulingRecord
        if (sequel := folder / sequel_name(number)).exists():
            yield sequel, SequelRecord


def read_records(folder: Path) -> dict[Path, Sealed[Link]]:
    """Raises DamageError."""
    records = {path: read_sound(path, kind) for path, kind in record_paths(folder)}
    if stranded := sorted(set(record_files(folder)) - records.keys()):
        raise DamageError([f"{stranded[0]}: a ruling that comes before this record is not there."])
    return records


def read_sound(path: Path, kind: type[_R]) -> Sealed[_R]:
    """One of a league's own records. Raises DamageError."""
    try:
        return read_record(path, kind)
    except FindingError as error:
        problem = error.finding.at(path)
        raise (
            InputError(problem) if error.finding.kind is Kind.NEWER_FORMAT else DamageError([problem])
        ) from error


def rulings_in(folder: Path) -> list[RulingRecord]:
    paths = (path for path, kind in record_paths(folder) if kind is RulingRecord)
    return [read_sound(path, RulingRecord).record for path in paths]


def read_notices(folder: Path) -> dict[Path, Sealed[Notice]]:
    """Raises DamageError."""
    return {path: read_sound(path, Notice) for path in notice_files(folder)}  # type: ignore[arg-type]


def lost_files(notices: Iterable[Notice]) -> LostFiles:
    losses = (notice for notice in notices if isinstance(notice, LossRecord))
    return {(file.path, file.sha256) for loss in losses for file in loss.files}


def damaged_replays(folder: Path, listed: Mapping[str, GameEntry]) -> Iterator[tuple[str, Finding]]:
    """Those that are not as the night's records list them, unless their loss is on record."""
    lost = lost_files(notice for notice, _ in read_notices(folder).values())
    for name, game in listed.items():
        try:
            listed_replay(folder / name, game.sha256)
        except FindingError as error:
            if (name, game.sha256) not in lost or (folder / name).exists():
                yield name, error.finding


def listed_games(records: Iterable[Sealed[Link]]) -> dict[str, GameEntry]:
    """Every replay that a night's records list, by where it lies within the night's folder."""
    return {
        str(replay_name(series.id, game.game, game.attempt)): game
        for record, _ in records
        if not isinstance(record, RulingRecord)
        for series in record.series
        for game in series.games
    }


def attempts(all_series: Iterable[Series], rulings: Sequence[Ruling]) -> Iterator[Attempt]:
    """Each attempt at each game of these series, in the order played."""
    for series in all_series:
        found: dict[str, Attempt] = {}
        on_series = (ruling for ruling in rulings if ruling.series == series.id)
        for game in series.history:  # where an attempt comes again, that is a ruling
            name = str(replay_name(series.id, game.number, game.attempt))
            played, ruling = (found[name].played, next(on_series)) if name in found else (game, None)
            found[name] = Attempt(name, series, played, game, ruling)
        yield from found.values()
