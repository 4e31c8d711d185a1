"""What `verify` found, and how far it looked."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypeVar

from referee.replay.beacon import Beacon
from referee.replay.findings import FileError, Finding, Kind
from referee.replay.record_files import Sealed, read_record
from referee.replay.records import Notice, Plan, Record, Status
from referee.replay.seal import Seal

_R = TypeVar("_R", bound=Record)


class Problem(NamedTuple):
    path: Path | str  # text if it is an address on a site
    finding: Finding

    def __str__(self) -> str:
        return self.finding.at(self.path)


@dataclass(frozen=True)
class CheckedNight:
    night: str
    status: Status
    committed: bool
    series: int
    rulings: int
    whole: bool  # False if only the records were given, or one series, or if a replay is lost
    only_series: str | None
    last_record: str  # its digest: entrants who compare it know that they were all shown the same night
    lost: int = 0  # replays that are absent, as a signed notice says
    beacon: Beacon | None = None
    chain: str | None = None  # the name of the beacon's
    public_chain: bool = False


@dataclass(frozen=True)
class Claim:
    topic: str
    sentence: str
    nights: tuple[str, ...]  # for which it holds


@dataclass
class Verification:
    problems: list[Problem] = field(default_factory=list)
    replays: int = 0
    replays_alone: int = 0  # of a night, but checked without its record
    nights: list[CheckedNight] = field(default_factory=list)
    plans: list[tuple[str | None, Plan]] = field(default_factory=list)  # of each of them, with its signer
    receipts: int = 0
    signers: Counter[str] = field(default_factory=Counter)  # how many files each fingerprint signed
    unsigned: int = 0
    notes: list[str] = field(default_factory=list)  # what was left unchecked
    notices: dict[str, Notice] = field(default_factory=dict)  # by digest
    unfinished: int = 0  # nights of a league that are still being played
    pinned: str | None = None  # the fingerprint that must have signed everything
    # The nights, each with its signer, for which these were given as receipts:
    held_receipts: set[tuple[str | None, str]] = field(default_factory=set)
    held_announcements: set[tuple[str | None, str]] = field(default_factory=set)
    proved: list[Claim] = field(default_factory=list)  # these two are empty if there is a problem
    on_trust: list[Claim] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return not self.problems

    def add(self, path: Path | str, kind: Kind, sentence: str, line: int | None = None) -> None:
        self.problems.append(Problem(path, Finding(kind, line, sentence)))

    def read(self, path: Path, kind: type[_R]) -> Sealed[_R] | None:
        """A record that cannot be read is a problem, and the check goes on without it."""
        try:
            return read_record(path, kind)
        except FileError as error:
            self.problems.append(Problem(path, error.finding))
            return None

    def add_unfinished(self, path: Path | str, sentence: str, *, in_league: bool) -> None:
        """A league is sound while it plays. A night that is offered alone must be complete."""
        if in_league:
            self.unfinished += 1
            self.notes.append(f"NOT OVER: {path}: {sentence}.")
        else:
            self.add(path, Kind.UNFINISHED, sentence)

    def count_seal(self, path: Path, seal: Seal, expected: str | None = None) -> None:
        """`expected` signed the record that vouches for this file, and was itself held against the pin."""
        signer, wanted = seal.signer, expected or self.pinned
        if signer:
            self.signers[signer] += 1
        else:
            self.unsigned += 1
        if wanted and signer != wanted:
            self.add(path, Kind.WRONG_SIGNER, f"it is signed by {signer or 'nobody'}, not by {wanted}")
