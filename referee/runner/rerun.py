"""Sends a bot the requests of a recorded game again, and compares its answers. No result changes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path

from referee.base.errors import InputError
from referee.base.text import quoted
from referee.bots.dependencies import DependencyPolicy
from referee.bots.store import Store
from referee.replay.lines import Fault, Replay
from referee.runner.readiness import require_ready
from referee.runner.solo import solo_player, temporary_store
from referee.sandbox.isolation import Isolation
from referee.scoring.results import Reason
from referee.table.game import requests_in
from referee.table.player import BotFaultError, Player
from referee.table.request import Request


@dataclass(frozen=True)
class Response:
    """What came of one request, or of starting."""

    move: str | None = None
    fault: Reason | None = None
    charged_us: int | None = None

    def __str__(self) -> str:
        if self.move and self.fault:
            return f"{self.move} ({self.fault})"
        return self.move or self.fault or "ready"


@dataclass(frozen=True)
class Comparison:
    number: int  # the move's; 0 for the start
    old: Response
    new: Response

    @property
    def differs(self) -> bool:
        """A late answer is never played, so it is all one whether it was seen."""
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

    @property
    def first_difference(self) -> Comparison | None:
        return self.steps[-1] if self.steps[-1].differs else None


def rerun_stored(
    replay: Replay, store: Store, private: Path, isolation: Isolation, seat: int | None = None
) -> list[Rerun]:
    """With the versions that played, which must not be able to read `private`.

    Without a `seat`: the bot that forfeited, or else both.
    """
    at_fault = [one for one in (0, 1) if replay.result.faults[one]]
    bots = {one: replay.header.bots[one] for one in ((at_fault or [0, 1]) if seat is None else [seat])}
    for bot in bots.values():
        if not store.has(bot.digest):
            raise InputError(
                f"This league does not hold the version of {quoted(bot.name)} that played. "
                "Name its league with --league, or give the bot with --bot PATH."
            )
    require_ready(store, list(bots.values()), isolation, private)
    return [_rerun(replay, one, store, bot.digest, isolation) for one, bot in bots.items()]


def rerun_submission(
    replay: Replay,
    submission: Path,
    isolation: Isolation,
    seat: int | None = None,
    policy: DependencyPolicy | None = None,
) -> Rerun:
    """With an entrant's own bot, or a mended one. Without a `seat`, its content or its name must tell."""
    with temporary_store() as store:
        stored = store.add(submission, policy)
        if seat is None:
            seat = _seat_of(replay, stored.digest, stored.name)
        return _rerun(replay, seat, store, stored.digest, isolation)


def _seat_of(replay: Replay, digest: str, name: str) -> int:
    bots = replay.header.bots
    for fits in ([bot.digest == digest for bot in bots], [bot.name == name for bot in bots]):
        if fits.count(True) == 1:
            return fits.index(True)
    first, second = map(quoted, replay.header.names)
    raise InputError(f"Say whose place this bot takes: --seat 0 for {first}, or --seat 1 for {second}.")


def _rerun(replay: Replay, seat: int, store: Store, digest: str, isolation: Isolation) -> Rerun:
    header = replay.header
    program = store.program(digest, header.limits)
    with solo_player(program, header.limits, isolation) as (player, _):
        steps = list(compare(replay, seat, player))
        report = player.end_game(None)
    if not steps[0].new.fault:
        steps[0] = replace(steps[0], new=Response(charged_us=report.start_us))
    bot = header.bots[seat]
    return Rerun(seat, bot.name, digest == bot.digest, tuple(steps), report.output.decode(errors="replace"))


def compare(replay: Replay, seat: int, player: Player) -> Iterator[Comparison]:
    """Stops at the first difference, as later requests tell of a move that this bot did not make."""
    header, fault = replay.header, replay.result.faults[seat]
    old_start = Response(charged_us=replay.result.usage[seat].start_us if replay.result.usage else None)
    if fault and fault.reason is Reason.NO_START:
        old_start = _faulty(fault)
    try:
        player.start(header.rules, header.clock)
    except BotFaultError as error:
        yield Comparison(0, old_start, replace(_faulty(error.fault), fault=Reason.NO_START))
        return
    yield Comparison(0, old_start, Response())
    for (asked, request), line in zip_longest(requests_in(replay), replay.moves):
        if asked != seat:
            continue
        old = Response(str(line.played), None, line.charged_us) if line else _faulty(fault)
        step = Comparison(
            request.move_number, old, _ask(player, request, header.clock.allowed_us(request.bank_us))
        )
        yield step
        if step.differs:
            return


def _ask(player: Player, request: Request, allowed_us: int | None) -> Response:
    try:
        move, _, timing = player.play(request, allowed_us)
    except BotFaultError as error:
        return _faulty(error.fault)
    fault = None if move in request.legal_moves else Reason.ILLEGAL_MOVE
    if allowed_us is not None and timing.charged_us > allowed_us:
        fault = Reason.TIMEOUT
    return Response(str(move), fault, timing.charged_us)


def _faulty(fault: Fault | None) -> Response:
    assert fault is not None, "a request without a move line ended in a forfeit"
    sent = str(fault.sent) if fault.sent else None
    return Response(sent, fault.reason, fault.overrun.charged_us if fault.overrun else None)
