"""The signed documents of a league, as values and as files. See docs/specification/formats.md.

A night's record, a ruling, the games that follow a ruling, and the organiser's notices form one chain through
the whole league: each holds the digest of the one before. A file is one JSON object whose last member, on the
last line, is the seal of the lines before it.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from enum import StrEnum
from pathlib import Path
from typing import Annotated, BinaryIO, Generic, NamedTuple, TypeVar

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from msgspec import Meta, Struct

from referee.base.limits import MIB
from referee.base.since import Format2, Format3
from referee.base.text import counted
from referee.records.beacon import Beacon
from referee.records.formats import (
    NEWEST_FORMAT,
    FindingError,
    Kind,
    as_stored,
    decode,
    encode_line,
    reading,
    require_honest_format,
    require_known_settings,
    unused_members,
    with_format,
)
from referee.records.layout import NIGHT_RECORD, PLAN
from referee.records.lines import SETTINGS, Conditions, Digest, Entrant, Ordinal, Seat
from referee.records.seal import Seal, read_sealed, seal_for, seal_line
from referee.scoring.formats import Format
from referee.scoring.rulings import Ruling
from referee.scoring.scoreboard import Scoreboard
from referee.scoring.seeds import night_key
from referee.scoring.series import GameResult, Point, Reason, Series
from referee.scoring.standings import Standing

MAX_ATTEMPTS_IN_A_SERIES = 2_000  # five times the games of the longest series that settings allow
MAX_RECORD_SIZE = 1024 * MIB  # a round robin of 1,000 bots needs about half of this

FolderName = Annotated[str, Meta(pattern=r"\A[a-z0-9][a-z0-9-]{0,99}\Z")]


_STRIPPED = "a record is always signed, and its signature has been removed"


class Plan(Struct, frozen=True, kw_only=True, tag="plan"):
    """All that is fixed when a night begins. It is a file of its own until the night has its record."""

    format: Annotated[int, Meta(ge=1, le=NEWEST_FORMAT)] = 1  # also within a night's record
    night: FolderName
    started: str
    season: str
    practice: bool
    commitment: Digest  # the SHA-256 of the night's secret
    committed: bool  # False if the secret was not the one promised on the receipts, as with `--seed`
    entrants: tuple[Entrant, ...]  # best seed first
    schedule: Format
    points: Ordinal
    conditions: Conditions
    point: Format2[Point] = Point.FIRST_OUT
    beacon: Format2[Beacon | None] = None
    places_break_ties: Format3[bool] = False  # within a series; only more than two sides need it

    def night_key(self, secret: bytes) -> bytes:
        digests = (entrant.digest for entrant in self.entrants if not entrant.house)
        randomness = self.beacon.randomness if self.beacon else None
        return night_key(secret, None if self.schedule.is_exam else digests, randomness)

    def scoreboard(self) -> Scoreboard:
        """The night before its first game."""
        names = [entrant.name for entrant in self.entrants]
        rules = self.conditions.rules
        return Scoreboard(
            names, self.schedule, self.points, self.point, rules, self.house, self.places_break_ties
        )

    @property
    def house(self) -> list[str]:
        return [entrant.name for entrant in self.entrants if entrant.house]


_PLAN_SETTINGS = {"conditions": SETTINGS, "schedule": Format}
_RECORD_SETTINGS = {**_PLAN_SETTINGS, "plan": _PLAN_SETTINGS, "ruling": Ruling}
"""The members of a record in which a reader must know every key."""


class GameEntry(Struct, frozen=True, omit_defaults=True, gc=False):
    """One replay, void or not."""

    game: Ordinal
    attempt: Ordinal
    sha256: Digest  # as in the replay's seal
    winner: str | None
    reason: Reason
    # By side, where there are more than two.
    places: tuple[Ordinal, ...] = ()
    forfeiters: tuple[Seat, ...] = ()


class SeriesEntry(Struct, frozen=True):
    id: FolderName
    stage: str
    round: Ordinal
    leg: Ordinal
    bots: tuple[str, ...]
    score: tuple[int, ...]
    winner: str | None
    # In the order played; only those that no earlier record lists.
    games: Annotated[tuple[GameEntry, ...], Meta(max_length=MAX_ATTEMPTS_IN_A_SERIES)]


class Status(StrEnum):
    FINISHED = "finished"
    ABANDONED = "abandoned"


class _Link(Struct, frozen=True, kw_only=True):
    format: int = 1
    sequence: Ordinal  # its place in the league's chain
    previous: Digest | None  # the seal's digest of the link before it
    written: str


class NightRecord(_Link, frozen=True, kw_only=True, tag="night"):
    plan: Plan
    status: Status
    secret: Digest  # 32 bytes in hex, revealed now that the night is over
    next_commitment: Digest
    standings: tuple[Standing, ...]
    series: tuple[SeriesEntry, ...]  # the whole schedule, as far as it came to be known


class RulingRecord(_Link, frozen=True, kw_only=True, tag="ruling"):
    night: str
    night_record: Digest
    number: Ordinal  # within its night
    ruling: Ruling
    standings: tuple[Standing, ...]


class SequelRecord(_Link, frozen=True, kw_only=True, tag="sequel"):
    """The games that a ruling left to be played."""

    night: str
    night_record: Digest
    number: Ordinal  # the ruling's
    standings: tuple[Standing, ...]
    series: tuple[SeriesEntry, ...]  # those that went on


class LostFile(Struct, frozen=True):
    """As much as is still known of it."""

    path: str | None  # within the night's folder
    sequence: Ordinal | None = None  # of a record
    sha256: Digest | None = None


class LossRecord(_Link, frozen=True, kw_only=True, tag="loss"):
    """The organiser's word that these files are gone, and that the league goes on without them."""

    format: Annotated[int, Meta(ge=2)] = 2
    night: FolderName | None  # None for a record of which only the place in the chain is known
    reason: str
    files: tuple[LostFile, ...]

    @property
    def sequences(self) -> tuple[int, ...]:
        return tuple(file.sequence for file in self.files if file.sequence)

    @property
    def ends_promise(self) -> bool:
        """A night has used up its secret, and has left no place in the chain that would show it."""
        return any(file.path in (PLAN, NIGHT_RECORD) and not file.sequence for file in self.files)

    def describe(self) -> str:
        names = [file.path or f"the league's record {file.sequence}" for file in self.files]
        more = f" and {counted(len(names) - 3, 'more file')}" if len(names) > 3 else ""
        return f"Lost{f' from night {self.night}' if self.night else ''}: {', '.join(names[:3])}{more}"


class RetirementRecord(_Link, frozen=True, kw_only=True, tag="retirement"):
    """The organiser's word that no night will be dealt from a secret that was promised."""

    format: Annotated[int, Meta(ge=2)] = 2
    reason: str
    retired: tuple[Digest, ...]  # the chain's promise, and the secret that the league held if that differed
    next_commitment: Digest

    def describe(self) -> str:
        retired = " and ".join(commitment[:16] for commitment in self.retired)
        return f"Retired: the secret with the commitment {retired}, in favour of {self.next_commitment[:16]}"


class Announcement(_Link, frozen=True, kw_only=True, tag="announcement"):
    """The organiser's word that the league's next night will be this one."""

    format: Annotated[int, Meta(ge=2)] = 2
    plan: Plan  # its beacon has no signature yet, and it is `started` at the round's time
    relay: Annotated[str, Meta(pattern=r"\Ahttps?://[!-~]{1,500}\Z")]

    def __post_init__(self) -> None:
        if self.plan.beacon is None or self.plan.beacon.signature:
            raise ValueError("an announcement names a beacon's round that is still to come")

    @property
    def beacon(self) -> Beacon:
        assert self.plan.beacon
        return self.plan.beacon

    def describe(self) -> str:
        return f"Announced: night {self.plan.night}, from {self.beacon.describe()}"


class Rename(Struct, frozen=True):
    old: str
    new: str


class RenameRecord(_Link, frozen=True, kw_only=True, tag="rename"):
    """The organiser's word that these entrants have new names, for which their earlier nights count."""

    format: Annotated[int, Meta(ge=4)] = 4
    renames: tuple[Rename, ...]

    def describe(self) -> str:
        return f"Renamed: {'; '.join(f'{each.old} is now {each.new}' for each in self.renames)}"


class Receipt(Struct, frozen=True, kw_only=True, tag="receipt"):
    """The league's word that it took a bot, and that the next night's secret was already fixed."""

    format: int = 1
    bot: Entrant
    commitment: Digest
    written: str


Link = NightRecord | RulingRecord | SequelRecord
Notice = LossRecord | RetirementRecord | Announcement | RenameRecord
Record = Link | Notice | Plan | Receipt

_R = TypeVar("_R", bound=Record)


class Sealed(NamedTuple, Generic[_R]):
    record: _R
    seal: Seal


def write_sealed(file: BinaryIO, record: Record, key: Ed25519PrivateKey) -> Seal:
    digest = hashlib.sha256()
    for piece in _pieces(record):
        digest.update(piece)
        file.write(piece)
    seal = seal_for("record", digest.hexdigest(), key)
    file.write(seal_line("record", seal))
    return seal


def _pieces(record: Record) -> Iterator[bytes]:
    """Each member has a line, and so has each item of a list, so that it reads well.

    An iterator may stand for a list, so that a large night's games are never all in memory.
    """
    yield b'{"type":%s,\n' % _json(record.__struct_config__.tag)
    left_out = unused_members(record)
    for name, value in msgspec.structs.asdict(with_format(record)).items():
        if name in left_out:
            continue
        items = iter(value if isinstance(value, tuple | Iterator) else ())
        if (first := next(items, None)) is None:
            yield b'"%s":%s,\n' % (name.encode(), _json(value))
            continue
        yield b'"%s":[\n %s' % (name.encode(), _json(first))
        yield from (b",\n " + _json(item) for item in items)
        yield b"],\n"


def _json(value: object) -> bytes:
    return encode_line(as_stored(value)).removesuffix(b"\n")


def read_record(path: Path, kind: type[_R]) -> Sealed[_R]:
    """Raises FileError unless the file is such a record with a good signature, whoever made it."""
    with reading(path):
        file = read_sealed(path, "record", MAX_RECORD_SIZE)
        if not (seal := file.whole_seal()).signed:
            raise FindingError(Kind.EDITED, None, _STRIPPED)
        require_known_settings(file.content, _RECORD_SETTINGS, None)
        try:
            record: Record = decode(file.content, Record)  # type: ignore[arg-type]
        except ValueError as error:
            raise FindingError(Kind.MALFORMED, None, str(error)) from error
        require_honest_format(record, None)
        if not isinstance(record, kind):
            tag = record.__struct_config__.tag
            raise FindingError(Kind.SWAPPED, None, f"it is the record of a {tag}, where another kind belongs")
    return Sealed(record, seal)


# How a record lists a game and a series.


def name_at(side: int | None, names: tuple[str, ...]) -> str | None:
    return None if side is None else names[side]


def game_entry(result: GameResult, names: tuple[str, ...], sha256: str) -> GameEntry:
    winner = name_at(result.winner, names)
    return GameEntry(
        result.number, result.attempt, sha256, winner, result.reason, result.places, result.forfeiters
    )


def series_entry(series: Series, games: Iterable[GameEntry]) -> SeriesEntry:
    pairing = series.pairing
    return SeriesEntry(
        id=series.id,
        stage=pairing.stage,
        round=pairing.round,
        leg=pairing.leg,
        bots=series.bots,
        score=series.score,
        winner=name_at(series.winner, series.bots),
        games=tuple(games),
    )


# What a league's signed renames say of who is who.


def latest_names(renames: Iterable[Rename]) -> dict[str, str]:
    """Each name in these renames, which come oldest first, with the last that its entrant took."""
    taken: dict[str, str] = {}  # each name with the one after it; the last of an entrant has itself

    def last(name: str) -> str:
        while taken.setdefault(name, name) != name:
            taken[name] = taken[taken[name]]  # a long row of renames is walked only once
            name = taken[name]
        return name

    for rename in renames:
        for name in (last(rename.old), last(rename.new), rename.new):
            taken[name] = rename.new
    return {name: last(name) for name in taken}


def two_names_of_one(latest: Mapping[str, str], night: Iterable[str]) -> tuple[str, str] | None:
    """Two of one night's names that the renames give to one entrant, which cannot be true."""
    seen: dict[str, str] = {}
    for name in night:
        if (other := seen.setdefault(latest.get(name, name), name)) != name:
            return other, name
    return None
