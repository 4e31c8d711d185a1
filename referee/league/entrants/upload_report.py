"""An upload as its sender sees it. docs/reference/server.md is the reference."""

from enum import StrEnum

from msgspec import Struct

from referee.base.text import quoted
from referee.runner.check_report import CheckReport


class Purpose(StrEnum):
    SUBMIT = "submit"
    CHECK = "check"
    TRY = "try"


class Stage(StrEnum):
    WAITING = "waiting"
    CHECKING = "checking"
    DONE = "done"


class TriedGame(Struct, frozen=True):
    number: int
    winner: str | None
    result: str  # won, lost or draw, for the sender
    reason: str
    summary: str
    page: str  # of the site
    replay: str  # in the API, as is the log
    log: str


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
    # entered, updated, unchanged, passed, played, refused; or unchecked, by no fault of it
    outcome: str | None = None
    problem: str | None = None
    digest: str | None = None
    mended: tuple[str, ...] = ()
    reading: tuple[str, ...] = ()  # what was built, with what, and what is started
    check: CheckReport | None = None
    receipt: str | None = None  # the text of the signed file
    opponent: str | None = None  # of a try
    games: tuple[TriedGame, ...] = ()  # of a try, as they end

    def __str__(self) -> str:
        return f"{quoted(self.filename)} from {self.name}"
