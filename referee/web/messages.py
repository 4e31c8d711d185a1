"""What the HTTP API sends, as values. docs/web.md is their reference."""

from enum import StrEnum

from msgspec import Struct

from referee.runner.check_report import CheckReport

API = "/api/v1"
FORMAT = 1


class Purpose(StrEnum):
    SUBMIT = "submit"
    CHECK = "check"


class Stage(StrEnum):
    WAITING = "waiting"
    CHECKING = "checking"
    DONE = "done"


class Upload(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    id: str
    purpose: Purpose
    name: str
    filename: str
    received: str
    stage: Stage = Stage.WAITING
    ahead: int = 0  # in the queue
    night_running: bool = False  # and so the queue stands still
    # entered, updated, unchanged, passed, refused; or unchecked, by no fault of it
    outcome: str | None = None
    problem: str | None = None
    digest: str | None = None
    mended: tuple[str, ...] = ()
    check: CheckReport | None = None
    receipt: str | None = None  # the text of the signed file


class Account(Struct, frozen=True, kw_only=True):
    """What a token's holder has, and may do."""

    format: int = FORMAT
    name: str
    digest: str | None  # of the version that is entered
    entries_close: str | None
    entries_open: bool
    max_upload: int
    uploads: tuple[Upload, ...]  # newest first


class Log(Struct, frozen=True):
    """One game in which the holder's bot printed something."""

    path: str  # below /logs/
    opponent: str
    reason: str
