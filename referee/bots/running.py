"""One life of a bot's process: its calls, and whose fault it is when one fails."""

import signal
import time
from pathlib import Path

from referee.base.errors import HostOutOfMemoryError
from referee.base.limits import Limits
from referee.bots.connection import CallError, Connection
from referee.protocol.messages import SOCKET_VARIABLE
from referee.replay.lines import Excess, Fault, Overrun
from referee.sandbox.program import SCRATCH, Program
from referee.sandbox.sandbox import Sandbox
from referee.sandbox.stopwatch import Reading
from referee.sandbox.tree import Ending
from referee.sandbox.usage import Breach
from referee.sandbox.watch import Finding, Watch
from referee.scoring.clock import Clock, Timing
from referee.scoring.results import Reason
from referee.table.player import BotFaultError

_SOCKET_NAME = "bot.sock"
_DYING_TIME = 1.0  # seconds for a bot that has hung up to exit, so that its status can be given
_QUICKEST_POLL, _SLOWEST_POLL = 0.0005, 0.02
_SHELL_STATUS_FOR_SIGNALS = 128
_KILLED_BY_HOST = "The host ran out of memory, and killed a bot that was within its limit."


class RunningBot:
    """It is paused between calls. A failure raises BotFaultError or HostError, and then it must be closed."""

    def __init__(self, sandbox: Sandbox, program: Program, limits: Limits, clock: Clock) -> None:
        self._limits = limits
        self._connection: Connection | None = None
        self._errors = b""
        env = {**program.env, SOCKET_VARIABLE: f"{SCRATCH}/{_SOCKET_NAME}"}
        self.tree = sandbox.start(Program(program.argv, program.folder, program.readable, env), limits)
        try:
            self._watch = Watch(self.tree, limits, clock.move_time_us or clock.start_time_us, self._hang_up)
        except BaseException:
            self.tree.close()
            raise
        self._allowed_us: int | None = None

    def greet(self, greeting: bytes, allowed_us: int) -> Timing:
        """Wait for it to listen and to answer, all in one turn."""
        self._begin_turn(allowed_us)
        self._connection = self._connect(self.tree.scratch / _SOCKET_NAME)
        self._call_optional("Greet", greeting)
        timing = self._end_turn()
        self.check_limits()
        if timing.charged_us > allowed_us:
            raise self._blame(Reading(*timing))
        return timing

    def play(self, request: bytes, allowed_us: int | None) -> tuple[bytes, Timing]:
        assert self._connection
        self._begin_turn(allowed_us)
        try:
            reply = self._connection.call("Play", request)
        except CallError as error:
            self._watch.abandon_turn()
            self._raise_cause_of(error)
            self._errors += error.log_line
            if self._may_be_victim(was_killed=False):
                raise HostOutOfMemoryError(_KILLED_BY_HOST) from None
            raise BotFaultError(error.fault) from None
        return reply, self._end_turn()

    def tell_game_over(self, news: bytes, allowed_us: int) -> bool:
        """False if the bot does not implement the call."""
        self._begin_turn(allowed_us)
        error = self._call_optional("GameOver", news)
        self._end_turn()
        if error and error.is_hang_up:
            raise BotFaultError(error.fault)
        return not (error and error.is_unimplemented)

    def check_limits(self) -> None:
        if finding := self._watch.finding or self._watch.sample():
            raise self._blame(finding)

    def take_peak_memory(self) -> int:
        return self._watch.take_peak_memory()

    def take_log(self) -> bytes:
        """What it has printed since the last call, and the text of its errors."""
        output, errors, self._errors = self.tree.take_output(), self._errors, b""
        self._watch.forgive()
        return output + b"\n" + errors if errors and output[-1:] not in b"\n" else output + errors

    def close(self) -> None:
        self.tree.kill()
        self._watch.close()
        if self._connection:
            self._connection.close()
        self.tree.close()

    def _connect(self, path: Path) -> Connection:
        began = time.monotonic()
        while not (connection := Connection.to_socket(path)):
            pause = min(max((time.monotonic() - began) / 40, _QUICKEST_POLL), _SLOWEST_POLL)
            ending = self.tree.ending(pause)
            if finding := self._watch.finding or ending:
                raise self._blame(finding)
        return connection

    def _call_optional(self, method: str, request: bytes) -> CallError | None:
        """An error is only logged, as long as the bot lives."""
        assert self._connection
        try:
            self._connection.call(method, request)
        except CallError as error:
            if not error.is_unimplemented:
                self._raise_cause_of(error)
                self._errors += error.log_line
            return error
        return None

    def _begin_turn(self, allowed_us: int | None) -> None:
        self._allowed_us = allowed_us
        self._watch.begin_turn(allowed_us)

    def _end_turn(self) -> Timing:
        reading = self._watch.end_turn()
        if self._watch.finding:
            raise self._blame(self._watch.finding)
        return Timing(*reading)

    def _hang_up(self) -> None:
        if self._connection:
            self._connection.hang_up()

    def _raise_cause_of(self, error: CallError) -> None:
        """Return if there is no more to the failed call than the error itself."""
        ending = self._watch.finding or self.tree.ending(_DYING_TIME if error.is_hang_up else 0)
        if finding := self._watch.finding or ending or self._watch.sample():
            raise self._blame(finding)

    def _blame(self, finding: Finding) -> Exception:
        match finding:
            case Reading():
                assert self._allowed_us is not None
                overrun = Overrun.of(Timing(*finding), self._allowed_us)
                detail = "" if self._connection else "it did not listen on its socket in time"
                return BotFaultError(Fault(Reason.TIMEOUT, detail, overrun=overrun))
            case Breach(limit, used):
                reason = Reason.MEMORY if limit == "memory" else Reason.OVER_LIMIT
                return BotFaultError(Fault(reason, excess=Excess(limit, used)))
            case Ending():
                return self._blame_for_death(finding)
        return finding

    def _blame_for_death(self, ending: Ending) -> Exception:
        if ending.out_of_memory:
            return self._blame(Breach("memory", self._limits.memory + 1))
        # A write that met the hard limit on scratch space is the likeliest cause of death.
        if breach := self._watch.sample():
            return self._blame(breach)
        fatal_signal = ending.signal or (ending.exit_status or 0) - _SHELL_STATUS_FOR_SIGNALS
        if self._may_be_victim(was_killed=fatal_signal == signal.SIGKILL):
            return HostOutOfMemoryError(_KILLED_BY_HOST)
        detail = "" if self._connection else "it ended before it listened on its socket"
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
