"""The lines of a replay, as values. docs/formats.md is their reference."""

from __future__ import annotations

from enum import StrEnum
from typing import Annotated, Literal

from msgspec import Meta, Struct

from referee.base.limits import Limits
from referee.durak import Card, Move, MoveKind, Rules
from referee.scoring.clock import Clock, Timing
from referee.scoring.results import GameResult, Reason
from referee.scoring.seeds import Seeds

FORMAT = 1
MAX_NOTE_LENGTH = 200
MAX_COUNT = 2**53  # every language can hold it exactly

Count = Annotated[int, Meta(ge=0, le=MAX_COUNT)]
Ordinal = Annotated[int, Meta(ge=1, le=2**31 - 1)]
Seat = Annotated[int, Meta(ge=0, le=1)]
Digest = Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]


class Entrant(Struct, frozen=True):
    """One version of a bot, under the name by which it plays."""

    name: str
    digest: str


class Conditions(Struct, frozen=True):
    """What both bots play under."""

    rules: Rules = Rules()
    clock: Clock = Clock()
    limits: Limits = Limits()


class Host(Struct, frozen=True):
    """Where a game was played."""

    worker: str
    sandbox: tuple[str, ...]  # the protections in force; none means that there was no sandbox
    versions: dict[str, str]


class Header(Struct, frozen=True, kw_only=True, tag="game"):
    """The first line: all that is needed to check the file alone."""

    format: int = FORMAT
    night: str | None  # None in a match
    series: str
    game: Ordinal
    attempt: Ordinal
    bots: tuple[Entrant, Entrant]
    points: Ordinal | None  # what the series is played to; None in a match
    score: tuple[Count, Count]  # before this game
    dealer: Seat
    opener: Seat
    deck: tuple[Card, ...]
    seeds: Seeds
    rules: Rules
    clock: Clock
    limits: Limits
    host: Host
    started: str

    @property
    def names(self) -> tuple[str, str]:
        return self.bots[0].name, self.bots[1].name

    @property
    def conditions(self) -> Conditions:
        return Conditions(self.rules, self.clock, self.limits)


class MoveLine(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False, tag="move"):
    """A move that was accepted."""

    seat: Seat
    move: MoveKind
    card: Card | None = None
    charged_us: Count
    wall_us: Count
    cpu_us: Count
    host_us: Count
    note: Annotated[str, Meta(max_length=MAX_NOTE_LENGTH)] = ""

    @property
    def played(self) -> Move:
        return Move(self.move, self.card)

    @property
    def timing(self) -> Timing:
        return Timing(self.wall_us, self.cpu_us, self.host_us)


class Overrun(Struct, frozen=True):
    """The evidence of a timeout, or of a start that took too long."""

    allowed_us: Count
    charged_us: Count
    wall_us: Count
    cpu_us: Count
    host_us: Count

    @staticmethod
    def of(timing: Timing, allowed_us: int) -> Overrun:
        return Overrun(allowed_us, timing.charged_us, *timing)

    @property
    def timing(self) -> Timing:
        return Timing(self.wall_us, self.cpu_us, self.host_us)


class Excess(Struct, frozen=True):
    """The evidence of a limit that was passed."""

    limit: Literal["memory", "processes", "scratch"]  # a field of the header's `limits`
    used: Count


class BadReply(StrEnum):
    NO_MOVE = "no-move"
    UNKNOWN_ENUM = "unknown-enum"
    WRONG_SHAPE = "wrong-shape"  # attack or defend without a card; take or stop with one
    GARBAGE = "garbage"
    TOO_LARGE = "too-large"
    GRPC_ERROR = "grpc-error"


class Fault(Struct, frozen=True, omit_defaults=True):
    """A bot's fault, with its evidence. A replay is public, so none of this is text from the bot."""

    reason: Reason
    detail: str = ""  # in the referee's words, what the other fields do not say
    overrun: Overrun | None = None  # timeout, no-start
    move: MoveKind | None = None  # illegal-move; timeout, if a late move came
    card: Card | None = None
    rule: str | None = None  # illegal-move
    reply: BadReply | None = None  # bad-reply
    grpc_status: str | None = None
    exit_status: int | None = None  # crash, no-start
    signal: str | None = None
    excess: Excess | None = None  # memory, over-limit, no-start

    @property
    def sent(self) -> Move | None:
        return Move(self.move, self.card) if self.move else None


class Blame(StrEnum):
    HOST = "host"
    HOST_MEMORY = "host-memory"
    REFEREE = "referee"


class Void(Struct, frozen=True):
    """Why a game counts for nobody."""

    blame: Blame
    detail: str


class Usage(Struct, frozen=True):
    """What one bot used in one game."""

    peak_memory: Count = 0
    start_us: Count | None = None  # if it was started for this game
    output_sha256: Digest | None = None  # of its private log, if it has one


class Result(Struct, frozen=True, omit_defaults=True, tag="result"):
    winner: Seat | None
    reason: Reason
    faults: tuple[Fault | None, Fault | None] = (None, None)  # by seat; two only if neither bot started
    void: Void | None = None
    usage: tuple[Usage, Usage] | None = None  # by seat; absent if the table itself was lost

    @property
    def ended_on_a_request(self) -> bool:
        """The seat that was to move after the last move line forfeited."""
        return self.reason.is_forfeit and self.reason is not Reason.NO_START


class Replay(Struct, frozen=True):
    """One attempt at one game."""

    header: Header
    moves: tuple[MoveLine, ...]
    result: Result

    @property
    def game_result(self) -> GameResult:
        header, result = self.header, self.result
        return GameResult(header.game, header.attempt, header.dealer, result.winner, result.reason)
