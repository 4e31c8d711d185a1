"""What can be wrong with a replay, a record or a night."""

from enum import StrEnum
from typing import NamedTuple


class Kind(StrEnum):
    UNREADABLE = "unreadable"  # not a file of ours at all, or past a limit
    NEWER_FORMAT = "newer-format"
    CUT_OFF = "cut-off"
    EDITED = "edited"  # changed since it was sealed
    WRONG_SIGNER = "wrong-signer"
    MALFORMED = "malformed"  # sealed as it is, but not in the format
    WRONG_DEAL = "wrong-deal"
    WRONG_VERDICT = "wrong-verdict"  # a move, a time, a result or a score that the rules do not give
    MISSING = "missing"
    ADDED = "added"
    SWAPPED = "swapped"
    BROKEN_CHAIN = "broken-chain"  # records, commitments and receipts that do not fit each other


class Finding(NamedTuple):
    kind: Kind
    line: int | None  # from 1, if one line is to blame
    sentence: str

    def __str__(self) -> str:
        return self.sentence


class FindingError(ValueError):
    """A finding after which nothing more can be checked."""

    def __init__(self, kind: Kind, line: int | None, sentence: str) -> None:
        super().__init__(kind, line, sentence)
        self.finding = Finding(kind, line, sentence)

    def __str__(self) -> str:
        return self.finding.sentence
