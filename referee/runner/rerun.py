"""Sends a bot the requests of a recorded game again, and compares its answers. No result changes."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from itertools import zip_longest
from pathlib import Path

from referee.base.errors import InputError
from referee.base.text import quoted
from referee.base.units import format_duration
from referee.bots.store import Store
from referee.bots.wasm.program import WASMTIME, wasmtime_version
from referee.durak import Rules
from referee.records.lines import MAX_NOTE_LENGTH, Entrant, Fault, Replay
from referee.runner.venue import Venue
from referee.scoring.series import Reason
from referee.table.game import Game, requests_in
from referee.table.player import BotFaultError, Player
from referee.table.request import Request


@dataclass(frozen=True)
class Response:
    """What came of one request, or of starting."""

    move: str | None = None
    fault: Reason | None = None
    charged_us: int | None = None
    note: str = ""
    exit_status: int | None = None

    def __str__(self) -> str:
        if self.move and self.fault:
            return f"{self.move} ({self.fault})"
        return self.move or self.fault or "ready"

    def timed(self) -> str:
        return str(self) if self.charged_us is None else f"{self} in {format_duration(self.charged_us)}"

    def in_full(self) -> str:
        charge = "" if self.charged_us is None else f" in {self.charged_us:,} µs"
        note = f" with the note {quoted(self.note, MAX_NOTE_LENGTH)}" if self.note else ""
        return f"{self}{charge}{note}{'' if self.exit_status is None else f' with status {self.exit_status}'}"


@dataclass(frozen=True)
class Comparison:
    number: int  # the move's; 0 for the start
    old: Response
    new: Response
    exact: bool = False  # under fuel, where the note and the charge must be the same too

    @property
    def differs(self) -> bool:
        """A late answer is never played, so it is all one whether it was seen."""
        if self.exact:
            return self.old != self.new
        return self.old.fault != self.new.fault or (
            self.old.fault != Reason.TIMEOUT and self.old.move != self.new.move
        )


@dataclass(frozen=True)
class Rerun:
    seat: int
    bot: str
    same_version: bool  # as played the game
    steps: tuple[Comparison, ...]  # the start, and each move up to the first that differs
    output: str  # what the bot printed this time
    wasmtime_then: str | None = None  # under fuel
    wasmtime_now: str | None = None

    @property
    def first_difference(self) -> Comparison | None:
        return self.steps[-1] if self.steps[-1].differs else None

    def summary(self) -> str:
        last = self.steps[-1]
        if last.differs:
            where = f"move {last.number}" if last.number else "the start"
            old, new = (each.in_full() if last.exact else each.timed() for each in (last.old, last.new))
            found = f"The first difference is at {where}: {old} then, and {new} now."
        else:
            found = f"Nothing differs{f', and it ends in {last.new.fault} again' if last.new.fault else ''}."
        return f"{found} {self._meaning_under_fuel()}" if last.exact else found

    def _meaning_under_fuel(self) -> str:
        if self.wasmtime_then != self.wasmtime_now:
            then = quoted(self.wasmtime_then) if self.wasmtime_then else "of no stated version"
            versions = f"The game was played with wasmtime {then}, and this is {self.wasmtime_now}."
            doubt = " Versions may count fuel differently, so install that one to settle it."
            return versions + doubt * bool(self.first_difference)
        if not self.first_difference:
            return "Every reply, note and charge is exactly the replay's."
        if self.same_version:
            return "Under fuel a bot repeats itself exactly, so the replay is not what this bot played."
        return "That proves nothing unless this is the very .wasm that played."

    def as_json(self) -> dict[str, object]:
        return asdict(self) | {"first_difference": self.first_difference, "summary": self.summary()}


def rerun_stored(
    replay: Replay, store: Store, private: Path, venue: Venue, seat: int | None = None
) -> list[Rerun]:
    """With the versions that played, which must not be able to read `private`.

    Without a `seat`: those that forfeited, or else all. Under fuel always all, as any could be forged.
    """
    seats = range(len(replay.header.bots))
    at_fault = [one for one in seats if replay.result.faults[one] and not replay.header.clock.is_fuel]
    bots = {one: replay.header.bots[one] for one in ((at_fault or seats) if seat is None else [seat])}
    for bot in bots.values():
        if not store.has(bot.digest):
            raise InputError(
                f"This league does not hold the version of {quoted(bot.name)} that played. "
                "Name its league with --league, or give the bot with --bot PATH."
            )
    venue.require_ready_here(store, bots.values(), private)
    return [_rerun(replay, one, store, bot.digest, venue) for one, bot in bots.items()]


def rerun_submission(replay: Replay, submission: Path, venue: Venue, seat: int | None = None) -> list[Rerun]:
    """With an entrant's own bot, or a mended one. Without a `seat`, its content or its name must tell.

    Under fuel, a team's bot is then rerun in both of its seats.
    """
    header = replay.header
    with venue.visited_by([submission], header.clock) as (store, (stored,)):
        seats = [_seat_of(replay, stored.entrant) if seat is None else seat]
        if seat is None and header.clock.is_fuel:
            seats = [one for one, name in enumerate(header.names) if name == header.names[seats[0]]]
        return [_rerun(replay, one, store, stored.digest, venue) for one in seats]


def _seat_of(replay: Replay, given: Entrant) -> int:
    bots = replay.header.bots
    for fits in ([_is_same_version(bot, given) for bot in bots], [bot.name == given.name for bot in bots]):
        if len(names := {bot.name for bot, does in zip(bots, fits, strict=True) if does}) == 1:
            return replay.seat_of(*names)
    choices = (f"--seat {seat} for {quoted(bot.name)}" for seat, bot in enumerate(bots))
    raise InputError(f"Say whose place this bot takes: {', or '.join(choices)}.")


def _is_same_version(played: Entrant, given: Entrant) -> bool:
    """Another compiler makes another program of the same source."""
    return (played.source_digest or played.digest) == (given.source_digest or given.digest)


def _rerun(replay: Replay, seat: int, store: Store, digest: str, venue: Venue) -> Rerun:
    header = replay.header
    with venue.seated(store, [digest], header.limits) as (player,):
        steps = list(compare(replay, seat, player))
        footprint = player.end_game(None)
    if not steps[0].new.fault:
        steps[0] = replace(steps[0], new=Response(charged_us=footprint.start_us))
    bot, output = header.bots[seat], footprint.output.decode(errors="replace")
    if not header.clock.is_fuel:
        return Rerun(seat, bot.name, _is_same_version(bot, store.get(digest).entrant), tuple(steps), output)
    # A void game may have been cut short before this bot's start was noted.
    start = replace(steps[0], exact=not replay.result.void or steps[0].old.charged_us is not None)
    steps = [start] if start.differs else [start, *steps[1:]]
    versions = header.host.versions.get(WASMTIME), wasmtime_version()
    # Another build of the same source burns other fuel.
    return Rerun(seat, bot.name, bot.digest == digest, tuple(steps), output, *versions)


def compare(replay: Replay, seat: int, player: Player) -> Iterator[Comparison]:
    """Stops at the first difference, as later requests tell of a move that this bot did not make."""
    header, fault = replay.header, replay.result.faults[seat]
    old_start = Response(charged_us=replay.result.usage[seat].start_us if replay.result.usage else None)
    if fault and fault.reason is Reason.NO_START:
        old_start = _faulty(fault)
    try:
        player.start(header.rules, header.clock, Game.of(header).start_seed(seat))
    except BotFaultError as error:
        yield Comparison(0, old_start, replace(_faulty(error.fault), fault=Reason.NO_START))
        return
    yield Comparison(0, old_start, Response())
    if old_start.fault:
        return
    for (asked, request), line in zip_longest(requests_in(replay), replay.moves):
        if asked != seat:
            continue
        own = line if line and not line.by_referee else None
        if not own and not fault:  # a void game keeps no fault to compare with
            return
        old = Response(str(own.played), None, own.charged_us, own.note) if own else _faulty(fault)
        new = _ask(player, request, header.rules, header.clock.allowed_us(request.bank_us))
        if header.clock.is_fuel and new.fault is Reason.ILLEGAL_MOVE:  # a replay keeps only the move
            new = Response(new.move, new.fault)
        step = Comparison(request.move_number, old, new, header.clock.is_fuel)
        yield step
        if step.differs or not own:
            return


def _ask(player: Player, request: Request, rules: Rules, allowed_us: int | None) -> Response:
    try:
        move, note, timing = player.play(request, allowed_us)
    except BotFaultError as error:
        return _faulty(error.fault)
    if move.kind == "transfer" and not rules.transfer:
        return Response(fault=Reason.BAD_REPLY)
    fault = None if move in request.legal_moves else Reason.ILLEGAL_MOVE
    if allowed_us is not None and timing.charged_us > allowed_us:
        fault = Reason.TIMEOUT
    return Response(str(move), fault, timing.charged_us, note[:MAX_NOTE_LENGTH])


def _faulty(fault: Fault | None) -> Response:
    assert fault is not None, "a request without a move line ended in a forfeit"
    sent = str(fault.sent) if fault.sent else None
    charged_us = fault.overrun.charged_us if fault.overrun else None
    return Response(sent, fault.reason, charged_us, exit_status=fault.exit_status)
