"""The lines of a replay: as values, and how they are made. See docs/specification/formats.md."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import UTC, datetime
from enum import StrEnum
from typing import Annotated, Literal

from msgspec import Meta, Struct

from referee.base.limits import Limits
from referee.base.since import Format2
from referee.durak import Card, Move, MoveKind, Rules, deal, shuffled_deck
from referee.durak.rules import MAX_PLAYERS
from referee.records.formats import as_stored, encode_line, with_format
from referee.scoring.clock import Clock, Timing
from referee.scoring.seeds import Seeds
from referee.scoring.series import GameResult, Point, Reason, Run, Series

MAX_NOTE_LENGTH = 200
MAX_COUNT = 2**53  # every language can hold it exactly

Count = Annotated[int, Meta(ge=0, le=MAX_COUNT)]
Ordinal = Annotated[int, Meta(ge=1, le=2**31 - 1)]
Seat = Annotated[int, Meta(ge=0, lt=MAX_PLAYERS)]
Digest = Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]


class Entrant(Struct, frozen=True):
    """One version of a bot, under the name by which it plays."""

    name: str
    digest: str
    source_digest: Format2[Digest | None] = None  # of what it was built from, if the league built it
    house: Format2[bool] = False  # a yardstick, which plays everyone and takes no place in the table


class Conditions(Struct, frozen=True):
    """What all bots play under."""

    rules: Rules = Rules()
    clock: Clock = Clock()
    limits: Limits = Limits()


SETTINGS = {"rules": Rules, "clock": Clock, "limits": Limits}
"""The members of `Conditions`, and of a `Header`, in which a reader must know every key."""


class Host(Struct, frozen=True):
    """Where a game was played."""

    worker: str
    sandbox: tuple[str, ...]  # the protections in force; none means that there was no sandbox
    versions: dict[str, str]


class Header(Struct, frozen=True, kw_only=True, tag="game"):
    """The first line: all that is needed to check the file alone."""

    format: int = 1
    night: str | None  # None in a match
    series: str
    game: Ordinal
    attempt: Ordinal
    bots: tuple[Entrant, ...]  # by seat
    points: Ordinal | None  # what the series is played to; None in a match or an exam
    point: Format2[Point] = Point.FIRST_OUT
    score: tuple[Count, ...]  # by side, before this game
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
    def names(self) -> tuple[str, ...]:
        """By seat. A side has the number of its first seat, so this names the sides too."""
        return tuple(bot.name for bot in self.bots)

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
    by_referee: bool = False  # the seat has forfeited, and the others' game goes on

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
    winner: Seat | None  # the side that is first, alone
    reason: Reason  # how the game ended, which among three or more need not be by the faults in it
    faults: tuple[Fault | None, ...] = (None, None)  # by seat
    void: Void | None = None
    usage: tuple[Usage, ...] | None = None  # by seat; absent if the table itself was lost
    places: tuple[Ordinal, ...] = ()  # by seat; absent if it is void, and for two players without transfer

    @staticmethod
    def voided(void: Void, seats: int) -> Result:
        return Result(None, Reason.VOID, (None,) * seats, void)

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
        game = GameResult(header.game, header.attempt, header.dealer, result.winner, result.reason)
        if header.rules.sides == 2:
            return game
        forfeiters = tuple(seat for seat, fault in enumerate(result.faults) if fault)
        return game._replace(places=result.places, forfeiters=forfeiters)

    def forfeited_move(self, seat: int) -> int:
        return forfeited_move(self.moves, seat)

    def seat_of(self, name: str) -> int:
        """Of a team's two, the one that forfeited, or else the first."""
        seats = [seat for seat, own in enumerate(self.header.names) if own == name]
        return next((seat for seat in seats if self.result.faults[seat]), seats[0])


def forfeited_move(moves: Sequence[MoveLine], seat: int) -> int:
    """The number of the move at which this seat was at fault: the first that the referee made for it."""
    made_for_it = (n for n, line in enumerate(moves, 1) if line.by_referee and line.seat == seat)
    return next(made_for_it, len(moves) + 1)


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def seated(sides: tuple[Entrant, ...], rules: Rules) -> tuple[Entrant, ...]:
    """By seat: in teams, an entrant has two."""
    return sides * (rules.players // rules.sides)


def next_header(
    run: Run,
    bots: tuple[Entrant, ...],
    conditions: Conditions,
    seeds: Seeds,
    night: str | None,
    host: Host,
) -> Header:
    """Cut if need be, shuffle, and say who opens the next game of `run`. `bots` are by side."""
    game = run.next_game()
    assert game is not None
    dealer = seeds.cut_dealer() if game.dealer is None else game.dealer
    deck = shuffled_deck(bytes.fromhex(seeds.deal))
    series = run if isinstance(run, Series) and not run.pairing.games else None  # played to a score
    header = Header(
        night=night,
        series=run.id,
        game=game.number,
        attempt=game.attempt,
        bots=seated(bots, conditions.rules),
        points=series.points if series else None,
        point=series.point if series else Point.FIRST_OUT,
        score=series.score if series else (0,) * len(bots),
        dealer=dealer,
        opener=deal(deck, dealer, conditions.rules, first_game=game.dealer is None).attacker,
        deck=deck,
        seeds=seeds,
        rules=conditions.rules,
        clock=conditions.clock,
        limits=conditions.limits,
        host=host,
        started=now(),
    )
    return with_format(header)


def encode_header(header: Header) -> bytes:
    return encode_line(as_stored(header))


def encode_body(replay: Replay) -> bytes:
    """A replay's file without its seal."""
    return encode_header(replay.header) + b"".join(map(encode_line, (*replay.moves, replay.result)))
