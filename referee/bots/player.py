"""Bots as a table's players: one that the referee runs, and one that its author has started.

`RunningBot` is one life of a bot's process: its turns, and whose fault it is when one fails.
"""

from __future__ import annotations

import contextlib
import signal
import time
from dataclasses import replace

from referee.base.errors import HostError, HostOutOfMemoryError
from referee.base.limits import Limits
from referee.base.units import SECOND
from referee.bots.diagnosis import KILLED_BY_HOST, Remarks, likely_cause
from referee.bots.transports import CallError, GrpcTransport, LinesTransport, NoReplyError, Transport
from referee.bots.wasm.player import FuelledBot
from referee.bots.wasm.program import WasmProgram
from referee.durak import Rules
from referee.protocol.messages import SOCKET_VARIABLE, encode_game_over, encode_greeting, encode_request
from referee.protocol.replies import decode_reply
from referee.records.lines import Excess, Fault, Overrun
from referee.sandbox.isolation import SCRATCH, Program
from referee.sandbox.pipes import Pipes
from referee.sandbox.sandbox import Sandbox
from referee.sandbox.tree import Ending, ProcessTree
from referee.sandbox.usage import Breach
from referee.sandbox.watch import StopCause, Watch
from referee.scoring.clock import Clock, Timing
from referee.scoring.series import Reason
from referee.table.player import Answer, BotFaultError, Footprint
from referee.table.request import GameOver, Request

_SOCKET_NAME = "bot.sock"
_DYING_TIME = 1.0  # seconds for a bot that has hung up to exit, so that its status can be given
_QUICKEST_POLL, _SLOWEST_POLL = 0.0005, 0.02
_SHELL_STATUS_FOR_SIGNALS = 128
_RETRY_AFTER = 0.1  # seconds between tries to reach an attached bot


class ProcessPlayer:
    """A bot in a sandbox. It runs only on its own turn, and is charged only for its own time."""

    def __init__(self, sandbox: Sandbox, program: Program, limits: Limits) -> None:
        self.protocol: str | None = None  # the one that it spoke when it last started
        self.sandbox = sandbox
        self.program = program
        self._limits = limits
        self._bot: RunningBot | FuelledBot | None = None
        self._start_us: int | None = None
        self._game_over_us = 0

    @property
    def tree(self) -> ProcessTree | None:
        """Its processes, while it is started."""
        return self._bot.tree if self._bot else None

    def start(self, rules: Rules, clock: Clock, seed: int = 0) -> None:
        self._game_over_us = clock.move_time_us or clock.start_time_us
        if clock.is_fuel:
            self._start_us = self._fuelled(clock).begin_game(seed).charged_us
        elif self._bot is None:
            program = replace(self.program, has_partners=rules.players > 2)
            self._bot = RunningBot(self.sandbox, program, self._limits, clock)
            try:
                self._start_us = self._bot.greet(rules, clock).charged_us
                self.protocol = self._bot.protocol
            except BaseException:
                self._bot.tree.kill()  # or it would run on while its opponent starts
                raise

    def play(self, request: Request, allowed_us: int | None) -> Answer:
        assert self._bot, "a player must be started before it plays"
        return self._bot.play(request, allowed_us)

    def end_game(self, news: GameOver | None) -> Footprint:
        bot, start_us, self._start_us = self._bot, self._start_us, None
        if bot is None:
            return Footprint()
        if not self._plays_on(bot, news):
            self.stop()
        return Footprint(bot.take_peak_memory(), start_us, bot.take_log())

    def stop(self) -> None:
        bot, self._bot = self._bot, None
        if bot:
            bot.close()

    def _fuelled(self, clock: Clock) -> FuelledBot:
        if not isinstance(self.program, WasmProgram):
            raise HostError("Only WebAssembly bots can play under fuel.")
        if not isinstance(self._bot, FuelledBot):
            self._bot = FuelledBot(self.sandbox, self.program, self._limits, clock)
            self.protocol = self._bot.protocol
        return self._bot

    def _plays_on(self, bot: RunningBot | FuelledBot, news: GameOver | None) -> bool:
        """Whatever goes wrong here, and whoever is to blame, the game stands and the bot starts afresh."""
        with contextlib.suppress(Exception):
            if news:
                bot.tell_game_over(news, self._game_over_us)
            bot.check_limits()
            return news is not None
        return False


class RunningBot:
    """It is paused between turns. A failure raises BotFaultError or HostError, and then it must be closed."""

    def __init__(self, sandbox: Sandbox, program: Program, limits: Limits, clock: Clock) -> None:
        self._program = program
        self._limits = limits
        self._transport: Transport | None = None
        self._allowed_us: int | None = None
        self._remarks = Remarks(program.folder if isinstance(program, WasmProgram) else None)
        self._failure: Ending | Timing | None = None  # one for which the log may show the cause
        env = {**program.env, SOCKET_VARIABLE: f"{SCRATCH}/{_SOCKET_NAME}"}
        with contextlib.ExitStack() as undo:
            self._pipes = undo.enter_context(contextlib.closing(Pipes()))
            self.tree = undo.enter_context(sandbox.start(replace(program, env=env), limits, self._pipes))
            self._watch = Watch(self.tree, limits, clock.move_time_us or clock.start_time_us, self._hang_up)
            undo.pop_all()

    @property
    def protocol(self) -> str | None:
        """None until it has shown which it speaks."""
        return self._transport.protocol if self._transport else None

    def greet(self, rules: Rules, clock: Clock) -> Timing:
        """Wait for it to be ready, all in one turn. An error is only logged, as long as the bot lives."""
        self._begin_turn(clock.start_time_us)
        self._transport = self._find_transport()
        try:
            self._transport.start(rules, clock)
        except NoReplyError as error:
            self._raise_cause_of(error)
        timing = self._end_turn()
        self.check_limits()
        if timing.charged_us > clock.start_time_us:
            raise self._blame(timing)
        return timing

    def play(self, request: Request, allowed_us: int | None) -> Answer:
        assert self._transport
        encoding = self._transport.encoding
        message = encoding.request(request)
        self._begin_turn(allowed_us)
        try:
            reply = self._transport.ask(message)
        except NoReplyError as error:
            self._watch.abandon_turn()
            self._raise_cause_of(error)
            if self._may_be_victim(was_killed=False):
                raise HostOutOfMemoryError(KILLED_BY_HOST) from None
            raise BotFaultError(error.fault) from None
        timing = self._end_turn()
        try:
            return Answer(*encoding.reply(reply), timing)
        except BotFaultError as error:
            self._remarks.bad_answer(reply, error.fault)
            raise

    def tell_game_over(self, news: GameOver, allowed_us: int) -> None:
        assert self._transport
        if not self._transport.wants_news:
            return
        message = self._transport.encoding.game_over(news)
        self._begin_turn(allowed_us)
        try:
            self._transport.tell(message)
        except NoReplyError as error:
            self._raise_cause_of(error)
            if error.is_hang_up:
                raise BotFaultError(error.fault) from None
        self._end_turn()

    def check_limits(self) -> None:
        if cause := self._watch.stop_cause or self._watch.sample():
            raise self._blame(cause)

    def take_peak_memory(self) -> int:
        return self._watch.take_peak_memory()

    def take_log(self) -> bytes:
        """What it has printed since the last call, the text of its errors, and a hint at their cause."""
        output, failure, self._failure = self.tree.take_output(), self._failure, None
        if failure:
            ending = failure if isinstance(failure, Ending) else None
            listened = self._transport is not None
            self._remarks.hint(likely_cause(self._program, ending, output, listened=listened))
        self._watch.forgive()
        return self._remarks.take_after(output)

    def close(self) -> None:
        self.tree.kill()
        self._watch.close()
        if self._transport:
            self._transport.stop()
        self._pipes.close()
        self.tree.close()

    def _find_transport(self) -> Transport:
        """A bot shows which it speaks, by its greeting or by listening on its socket."""
        began = time.monotonic()
        lines = LinesTransport(self._pipes, self.tree.add_output)
        with contextlib.ExitStack() as unless_it_greets:
            unless_it_greets.callback(self._pipes.close)
            unless_it_greets.callback(self.tree.drain_stdout)
            unless_it_greets.callback(lines.stop)
            while not (grpc := GrpcTransport.to_socket(self.tree.scratch / _SOCKET_NAME)):
                cause = self._watch.stop_cause or self.tree.ending()
                wait = min(max((time.monotonic() - began) / 40, _QUICKEST_POLL), _SLOWEST_POLL)
                if lines.has_greeted(wait):
                    unless_it_greets.pop_all()
                    return lines
                if cause:
                    raise self._blame(self._watch.stop_cause or cause)
            return grpc

    def _begin_turn(self, allowed_us: int | None) -> None:
        self._allowed_us = allowed_us
        self._watch.begin_turn(allowed_us)

    def _end_turn(self) -> Timing:
        timing = self._watch.end_turn()
        if self._watch.stop_cause:
            raise self._blame(self._watch.stop_cause)
        return timing

    def _hang_up(self) -> None:
        if self._transport:
            self._transport.hang_up()

    def _raise_cause_of(self, error: NoReplyError) -> None:
        """If there is no more to the failed call than the error itself, that is logged."""
        ending = self._watch.stop_cause or self.tree.ending(_DYING_TIME if error.is_hang_up else 0)
        if cause := self._watch.stop_cause or ending or self._watch.sample():
            if isinstance(cause, Timing):
                self._remarks.hint(error.hint)
            raise self._blame(cause)
        self._remarks.text += error.log_line

    def _blame(self, cause: StopCause) -> Exception:
        match cause:
            case Timing():
                assert self._allowed_us is not None
                overrun = Overrun.of(cause, self._allowed_us)
                detail = "" if self._transport else "it neither greeted nor listened on its socket in time"
                self._failure = None if self._transport else cause
                return BotFaultError(Fault(Reason.TIMEOUT, detail, overrun=overrun))
            case Breach(limit, used):
                reason = Reason.MEMORY if limit == "memory" else Reason.OVER_LIMIT
                return BotFaultError(Fault(reason, excess=Excess(limit, used)))
            case Ending():
                return self._blame_for_death(cause)
        return cause

    def _blame_for_death(self, ending: Ending) -> Exception:
        if ending.out_of_memory:
            return self._blame(Breach("memory", self._limits.memory + 1))
        # A write that met the hard limit on scratch space is the likeliest cause of death.
        if breach := self._watch.sample():
            return self._blame(breach)
        fatal_signal = ending.signal or (ending.exit_status or 0) - _SHELL_STATUS_FOR_SIGNALS
        if self._may_be_victim(was_killed=fatal_signal == signal.SIGKILL):
            return HostOutOfMemoryError(KILLED_BY_HOST)
        detail = "" if self._transport else "it ended before it greeted or listened on its socket"
        self._failure = ending
        name = _signal_name(ending.signal) if ending.signal else None
        return BotFaultError(Fault(Reason.CRASH, detail, exit_status=ending.exit_status, signal=name))

    def _may_be_victim(self, *, was_killed: bool) -> bool:
        """The kernel does not say whom it killed. If that was a child, the bot may fail in any way."""
        return (was_killed or self._watch.had_children()) and self._watch.host_ran_out_of_memory()


def _signal_name(number: int) -> str:
    try:
        return signal.Signals(number).name
    except ValueError:
        return f"SIG{number}"


class AttachedPlayer:
    """A bot that already listens at a gRPC address, such as `unix:/tmp/bot.sock` or `localhost:50051`.

    Its author runs it, perhaps in a debugger. It is neither confined nor paused, and is charged wall time.
    """

    def __init__(self, address: str) -> None:
        self._address = address
        self._transport: GrpcTransport | None = None
        self._clock = Clock()
        self._log = b""

    def start(self, rules: Rules, clock: Clock, seed: int = 0) -> None:
        self._clock = clock
        began = time.monotonic_ns()
        while self._transport is None:
            self._transport = GrpcTransport(self._address)
            error = self._call_optional("Greet", encode_greeting(rules, clock), clock.start_time_us)
            if error and (error.is_hang_up or error.is_deadline):
                self.stop()
                if (timing := _since(began)).charged_us > clock.start_time_us:
                    self._log += error.log_line
                    overrun = Overrun.of(timing, clock.start_time_us)
                    raise BotFaultError(Fault(Reason.NO_START, "nothing answered at its address", overrun))
                time.sleep(_RETRY_AFTER)

    def play(self, request: Request, allowed_us: int | None) -> Answer:
        assert self._transport, "a player must be started before it plays"
        message = encode_request(request)
        began = time.monotonic_ns()
        try:
            reply = self._transport.call("Play", message, _timeout(allowed_us))
        except CallError as error:
            if allowed_us is not None and (timing := _since(began)).charged_us > allowed_us:
                raise BotFaultError(Fault(Reason.TIMEOUT, overrun=Overrun.of(timing, allowed_us))) from None
            self._log += error.log_line
            raise BotFaultError(error.fault) from None
        timing = _since(began)
        return Answer(*decode_reply(reply), timing)

    def end_game(self, news: GameOver | None) -> Footprint:
        if news and self._transport:
            self._call_optional("GameOver", encode_game_over(news), self._clock.move_time_us)
        else:
            self.stop()
        log, self._log = self._log, b""
        return Footprint(output=log)

    def stop(self) -> None:
        transport, self._transport = self._transport, None
        if transport:
            transport.stop()

    def _call_optional(self, method: str, request: bytes, allowed_us: int) -> CallError | None:
        """With no clock it waits for ever, as the bot may stand at a breakpoint."""
        assert self._transport
        has_clock = self._clock.allowed_us(self._clock.bank_us) is not None
        try:
            self._transport.call(method, request, _timeout(allowed_us if has_clock else None))
        except CallError as error:
            return error
        return None


def _since(began_ns: int) -> Timing:
    return Timing((time.monotonic_ns() - began_ns) // 1000, cpu_us=0)


def _timeout(allowed_us: int | None) -> float | None:
    """A little over, since gRPC rounds a deadline and reads another clock."""
    return None if allowed_us is None else allowed_us / SECOND + 0.01
