"""An upload as its sender sees it. docs/reference/server.md is the reference."""

from enum import StrEnum

from msgspec import Struct

from referee.base.text import quoted
from referee.runner.check_report import CheckReport


class Purpose(StrEnum):
    SUBMIT = "submit"
    CHECK = "check"


class Stage(StrEnum):
    WAITING = "waiting"
    CHECKING = "checking"
    DONE = "done"


class Upload(Struct, frozen=True, kw_only=True):
    format: int = 1
    id: str
    purpose: Purpose
    name: str
    filename: str
    received: str
    stage: Stage = Stage.WAITING
    ahead: int = 0  # in the queue
    night_running: bool = False  # and so the queue stands still
    delay: str | None = None  # why it could not be checked yet, by no fault of its own
    missed_night: str | None = None  # the latest that the organiser chose to play without it
    # entered, updated, unchanged, passed, refused; or unchecked, by no fault of it
    outcome: str | None = None
    problem: str | None = None
    digest: str | None = None
    mended: tuple[str, ...] = ()
    reading: tuple[str, ...] = ()  # what was built, with what, and what is started
    check: CheckReport | None = None
    receipt: str | None = None  # the text of the signed file

    def __str__(self) -> str:
        return f"{quoted(self.filename)} from {self.name}"
