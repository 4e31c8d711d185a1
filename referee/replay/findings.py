"""What can be wrong with a replay, a record or a night."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path, PurePath
from typing import NamedTuple

from referee.base.errors import InputError
from referee.base.text import printable


class Kind(StrEnum):
    UNREADABLE = "unreadable"  # not a file of ours at all, or past a limit
    NEWER_FORMAT = "newer-format"
    CUT_OFF = "cut-off"
    EDITED = "edited"  # changed since it was sealed
    WRONG_SIGNER = "wrong-signer"
    MALFORMED = "malformed"  # sealed as it is, but not in the format
    WRONG_DEAL = "wrong-deal"
    WRONG_VERDICT = "wrong-verdict"  # a move, a time, a result or a score that the rules do not give
    UNFINISHED = "unfinished"  # a night that has no record yet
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

    def at(self, path: PurePath | str) -> str:
        """One line that says where and what, in the form that editors can follow."""
        line = f":{self.line}" if self.line else ""
        return printable(f"{path}{line}: {self.kind}: {self.sentence}.")


class FindingError(ValueError):
    """A finding after which nothing more can be checked."""

    def __init__(self, kind: Kind, line: int | None, sentence: str) -> None:
        super().__init__(kind, line, sentence)
        self.finding = Finding(kind, line, sentence)

    def __str__(self) -> str:
        return self.finding.sentence


class FileError(FindingError, InputError):
    """A finding about one file. Uncaught, it ends the command that needed the file."""

    def __init__(self, path: Path, finding: Finding) -> None:
        self.args = self.path, self.finding = path, finding

    def __str__(self) -> str:
        return f"Cannot use {self.finding.at(self.path)}"


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """What is found meanwhile is about this file."""
    try:
        yield
    except FindingError as error:
        raise FileError(path, error.finding) from error
