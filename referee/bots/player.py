"""Bots as a table's players: one that the referee runs, and one that its author has started."""

import contextlib
import time

from referee.base.limits import Limits
from referee.base.units import SECOND
from referee.bots.connection import CallError, Connection
from referee.bots.running import RunningBot
from referee.durak import Rules
from referee.protocol.replies import decode_reply
from referee.protocol.requests import encode_game_over, encode_greeting, encode_request
from referee.replay.lines import Fault, Overrun
from referee.sandbox.program import Program
from referee.sandbox.sandbox import Sandbox
from referee.sandbox.tree import ProcessTree
from referee.scoring.clock import Clock, Timing
from referee.scoring.results import Reason
from referee.table.player import Answer, BotFaultError, Report
from referee.table.request import GameOver, Request

_RETRY_AFTER = 0.1  # seconds


class ProcessPlayer:
    """A bot in a sandbox. It runs only on its own turn, and is charged only for its own time."""

    def __init__(self, sandbox: Sandbox, program: Program, limits: Limits) -> None:
        self._sandbox = sandbox
        self._program = program
        self._limits = limits
        self._bot: RunningBot | None = None
        self._start_us: int | None = None
        self._game_over_us = 0
        self._wants_news = True

    @property
    def tree(self) -> ProcessTree | None:
        """Its processes, while it is started."""
        return self._bot.tree if self._bot else None

    def start(self, rules: Rules, clock: Clock) -> None:
        self._game_over_us = clock.move_time_us or clock.start_time_us
        if self._bot is None:
            self._wants_news = True
            self._bot = RunningBot(self._sandbox, self._program, self._limits, clock)
            try:
                self._start_us = self._bot.greet(
                    encode_greeting(rules, clock), clock.start_time_us
                ).charged_us
            except BaseException:
                self._bot.tree.kill()  # or it would run on while its opponent starts
                raise

    def play(self, request: Request, allowed_us: int | None) -> Answer:
        assert self._bot, "a player must be started before it plays"
        reply, timing = self._bot.play(encode_request(request), allowed_us)
        move, note = decode_reply(reply)
        return Answer(move, note, timing)

    def end_game(self, news: GameOver | None) -> Report:
        bot, start_us, self._start_us = self._bot, self._start_us, None
        if bot is None:
            return Report()
        if not self._plays_on(bot, news):
            self.stop()
        return Report(bot.take_peak_memory(), start_us, bot.take_log())

    def stop(self) -> None:
        bot, self._bot = self._bot, None
        if bot:
            bot.close()

    def _plays_on(self, bot: RunningBot, news: GameOver | None) -> bool:
        """Whatever goes wrong here, and whoever is to blame, the game stands and the bot starts afresh."""
        with contextlib.suppress(Exception):
            if news and self._wants_news:
                self._wants_news = bot.tell_game_over(encode_game_over(news), self._game_over_us)
            bot.check_limits()
            return news is not None
        return False


class AttachedPlayer:
    """A bot that already listens at a gRPC address, such as `unix:/tmp/bot.sock` or `localhost:50051`.

    Its author runs it, perhaps in a debugger. It is neither confined nor paused, and is charged wall time.
    """

    def __init__(self, address: str) -> None:
        self._address = address
        self._connection: Connection | None = None
        self._clock = Clock()
        self._log = b""

    def start(self, rules: Rules, clock: Clock) -> None:
        self._clock = clock
        began = time.monotonic_ns()
        while self._connection is None:
            self._connection = Connection(self._address)
            error = self._call_optional("Greet", encode_greeting(rules, clock), clock.start_time_us)
            if error and (error.is_hang_up or error.is_deadline):
                self.stop()
                if (timing := _since(began)).charged_us > clock.start_time_us:
                    self._log += error.log_line
                    overrun = Overrun.of(timing, clock.start_time_us)
                    raise BotFaultError(Fault(Reason.NO_START, "nothing answered at its address", overrun))
                time.sleep(_RETRY_AFTER)

    def play(self, request: Request, allowed_us: int | None) -> Answer:
        assert self._connection, "a player must be started before it plays"
        message = encode_request(request)
        began = time.monotonic_ns()
        try:
            reply = self._connection.call("Play", message, _timeout(allowed_us))
        except CallError as error:
            if allowed_us is not None and (timing := _since(began)).charged_us > allowed_us:
                raise BotFaultError(Fault(Reason.TIMEOUT, overrun=Overrun.of(timing, allowed_us))) from None
            self._log += error.log_line
            raise BotFaultError(error.fault) from None
        timing = _since(began)
        return Answer(*decode_reply(reply), timing)

    def end_game(self, news: GameOver | None) -> Report:
        if news and self._connection:
            self._call_optional("GameOver", encode_game_over(news), self._clock.move_time_us)
        else:
            self.stop()
        log, self._log = self._log, b""
        return Report(output=log)

    def stop(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            connection.close()

    def _call_optional(self, method: str, request: bytes, allowed_us: int) -> CallError | None:
        """With no clock it waits for ever, as the bot may stand at a breakpoint."""
        assert self._connection
        has_clock = self._clock.allowed_us(self._clock.bank_us) is not None
        try:
            self._connection.call(method, request, _timeout(allowed_us if has_clock else None))
        except CallError as error:
            return error
        return None


def _since(began_ns: int) -> Timing:
    return Timing((time.monotonic_ns() - began_ns) // 1000, cpu_us=0)


def _timeout(allowed_us: int | None) -> float | None:
    """A little over, since gRPC rounds a deadline and reads another clock."""
    return None if allowed_us is None else allowed_us / SECOND + 0.01
