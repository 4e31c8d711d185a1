"""Writes the league's chain of signed records. The caller holds the night lock."""

from pathlib import Path
from typing import TypedDict, TypeVar

from referee.base.files import write_atomically
from referee.league.folder import League
from referee.league.night import Night
from referee.replay.layout import NIGHT_RECORD, PLAN, ruling_name, sequel_name
from referee.replay.record_files import Sealed, read_record, sealed_record
from referee.replay.records import Link, NightRecord, Record, RulingRecord, SequelRecord, Status
from referee.replay.writing import now

_R = TypeVar("_R", bound=Record)


class _Place(TypedDict):
    sequence: int
    previous: str | None
    written: str


def write_record(league: League, path: Path, record: _R) -> Sealed[_R]:
    data, seal = sealed_record(record, league.vault.key())
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, data)
    return Sealed(record, seal)


def record_files(folder: Path) -> list[Path]:
    """The links of the chain that lie in one night's folder."""
    return [*folder.glob(NIGHT_RECORD), *folder.glob("ruling-*.json")]


def close_night(league: League, night: Night, status: Status) -> None:
    """Write the night's record, which reveals its secret."""
    with league.locks.entries():
        next_commitment = league.next_commitment()
    record = NightRecord(
        **_next_place(league),
        plan=night.plan,
        status=status,
        secret=league.vault.secret_behind(night.plan.commitment).hex(),
        next_commitment=next_commitment,
        standings=tuple(night.scoreboard.standings()),
        series=night.unlisted_series(),
    )
    night.record = write_record(league, night.folder / NIGHT_RECORD, record)
    night.mark_listed()
    with league.locks.entries():
        (night.folder / PLAN).unlink()


def add_ruling(league: League, night: Night) -> None:
    """Record the ruling that the night has just taken."""
    assert night.record
    record = RulingRecord(
        **_next_place(league),
        night=night.id,
        night_record=night.record.seal.sha256,
        number=len(night.rulings),
        ruling=night.rulings[-1],
        standings=tuple(night.scoreboard.standings()),
    )
    write_record(league, night.folder / ruling_name(record.number), record)


def add_sequel(league: League, night: Night) -> None:
    """Record the games that the night's last ruling left to be played."""
    assert night.record
    record = SequelRecord(
        **_next_place(league),
        night=night.id,
        night_record=night.record.seal.sha256,
        number=len(night.rulings),
        standings=tuple(night.scoreboard.standings()),
        series=night.unlisted_series(),
    )
    write_record(league, night.folder / sequel_name(record.number), record)
    night.mark_listed()


def _next_place(league: League) -> _Place:
    # Nights close in order, so only the last one's record can end the chain. Any ruling can.
    paths = [path for folder in league.night_folders() for path in record_files(folder)]
    nights = [path for path in paths if path.name == NIGHT_RECORD]
    candidates = [*nights[-1:], *(path for path in paths if path.name != NIGHT_RECORD)]
    last = max(map(_read_link, candidates), key=lambda link: link.record.sequence, default=None)
    if last is None:
        return _Place(sequence=1, previous=None, written=now())
    return _Place(sequence=last.record.sequence + 1, previous=last.seal.sha256, written=now())


def _read_link(path: Path) -> Sealed[Link]:
    return read_record(path, Link)  # type: ignore[arg-type]
