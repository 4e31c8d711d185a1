"""What a check of one bot found. Plain data, which a server can send as JSON."""

from msgspec import Struct

from referee.records.lines import Conditions
from referee.scoring.series import Reason


class Step(Struct, frozen=True):
    name: str
    passed: bool
    detail: str


class Failure(Struct, frozen=True):
    """The evidence for the step that failed. It holds the bot's own text, so it is for its author alone."""

    reason: Reason
    cause: str | None  # the likely one, if something stands out
    situation: dict[str, str]  # the request in words; empty if the bot did not start
    request: str | None  # in protobuf's JSON form
    reply: str | None
    output: str  # the end of what the bot printed


class CheckReport(Struct, frozen=True):
    passed: bool
    problem: str | None  # in one line
    steps: tuple[Step, ...]  # up to the first that failed
    failure: Failure | None
    warnings: tuple[str, ...]
    start_us: int | None
    slowest_move_us: int | None
    peak_memory: int
    conditions: Conditions
    sandbox: tuple[str, ...]  # the protections in force
    mean_move_us: int | None = None
