"""Bots as a table's players: one that the referee runs, and one that its author has started."""

import contextlib
import dataclasses
import time

from referee.base.errors import HostError
from referee.base.limits import Limits
from referee.base.units import SECOND
from referee.bots.grpc_transport import CallError, GrpcTransport
from referee.bots.running import RunningBot
from referee.bots.wasm.fuelled_bot import FuelledBot
from referee.bots.wasm.program import WasmProgram
from referee.durak import Rules
from referee.protocol.messages import encode_game_over, encode_greeting, encode_request
from referee.protocol.replies import decode_reply
from referee.replay.lines import Fault, Overrun
from referee.sandbox.isolation import Program
from referee.sandbox.sandbox import Sandbox
from referee.sandbox.tree import ProcessTree
from referee.scoring.clock import Clock, Timing
from referee.scoring.series import Reason
from referee.table.player import Answer, BotFaultError, Footprint
from referee.table.request import GameOver, Request

_RETRY_AFTER = 0.1  # seconds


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
            program = dataclasses.replace(self.program, has_partners=rules.players > 2)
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
