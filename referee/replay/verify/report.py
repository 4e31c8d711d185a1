"""What `verify` found, and how far it looked."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from referee.replay.findings import Finding, Kind
from referee.replay.records import Status
from referee.replay.seal import Seal


class Problem(NamedTuple):
    path: Path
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
    whole: bool  # False if only the records were given, or the replays of one series
    only_series: str | None
    last_record: str  # its digest: entrants who compare it know that they were all shown the same night


@dataclass
class Report:
    problems: list[Problem] = field(default_factory=list)
    replays: int = 0
    replays_alone: int = 0  # of a night, but checked without its record
    nights: list[CheckedNight] = field(default_factory=list)
    receipts: int = 0
    signers: Counter[str] = field(default_factory=Counter)  # how many files each fingerprint signed
    unsigned: int = 0
    notes: list[str] = field(default_factory=list)  # what was left unchecked
    pinned: str | None = None  # the fingerprint that must have signed everything

    @property
    def ok(self) -> bool:
        return not self.problems

    def add(self, path: Path, kind: Kind, sentence: str, line: int | None = None) -> None:
        self.problems.append(Problem(path, Finding(kind, line, sentence)))

    def count_seal(self, path: Path, seal: Seal, expected: str | None = None) -> None:
        """`expected` signed the record that vouches for this file, and was itself held against the pin."""
        signer, wanted = seal.signer, expected or self.pinned
        if signer:
            self.signers[signer] += 1
        else:
            self.unsigned += 1
        if wanted and signer != wanted:
            self.add(path, Kind.WRONG_SIGNER, f"it is signed by {signer or 'nobody'}, not by {wanted}")
