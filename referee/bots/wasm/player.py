"""A bot that is charged by the instructions that it runs: its turns, and its faults.

Its standard input and output reach the referee by way of its machine.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace

from referee.base.errors import HostError, HostOutOfMemoryError
from referee.base.limits import MIB, Limits
from referee.base.timing import Timing
from referee.base.units import SECOND, format_size
from referee.bots.diagnosis import HOW_TO_FLUSH, KILLED_BY_HOST, Remarks
from referee.bots.transports import LinesTransport, NoReplyError
from referee.bots.wasm.program import WasmProgram
from referee.bots.wasm.wire import TRAPPED, NewGame, Order, Report, as_line, report_in
from referee.protocol import GREETING
from referee.records.lines import BadReply, Excess, Fault, Overrun
from referee.sandbox.isolation import Program
from referee.sandbox.pipes import Pipes
from referee.sandbox.sandbox import Sandbox
from referee.sandbox.watch import Watch
from referee.scoring.clock import Clock
from referee.scoring.series import Reason
from referee.table.player import Answer, BotFaultError
from referee.table.request import GameOver, Request

_WAITS = "it waited for input, and had not answered"

_MACHINE_MEMORY = 256 * MIB  # besides the bot's own, which wasmtime limits
_NO_LIMIT = 2**62
# The backstop must be out of any bot's reach, or one could have a lost game made void.
# So it allows for code that misses every cache with every instruction.
SLOWEST_FUEL_PER_SECOND = 4_000_000
BACKSTOP_GRACE_US = 60 * SECOND


class FuelledBot:
    """Has the methods of a RunningBot. One process serves a series, but each game gets a new instance."""

    protocol = LinesTransport.protocol

    def __init__(self, sandbox: Sandbox, program: WasmProgram, limits: Limits, clock: Clock) -> None:
        self._limits = limits
        self._clock = clock
        self._streams = FuelledStreams(sandbox, program.fuelled(), limits)
        self.tree = self._streams.tree
        self._lines = LinesTransport(self._streams, self.tree.add_output)
        self._remarks = Remarks(program.folder)

    def begin_game(self, seed: int) -> Timing:
        clock = self._clock
        self._lines = LinesTransport(self._streams, self.tree.add_output)
        game = NewGame(seed, clock.fuel_per_second, self._limits.memory)
        try:
            with self._streams.turn(clock.fuel_for(clock.start_time_us), game):
                while not self._lines.has_greeted(0):
                    pass
        except EOFError:
            hint = f'Print the line "{GREETING}" before reading anything, and {HOW_TO_FLUSH}'
            raise self._blame(clock.start_time_us, hint) from None
        return self._charge_since(0)

    def play(self, request: Request, allowed_us: int | None) -> Answer:
        encoding, fuel = self._lines.encoding, self._streams.report.fuel
        try:
            with self._streams.turn(None if allowed_us is None else self._clock.fuel_for(allowed_us)):
                reply = self._lines.ask(encoding.request(request))
        except NoReplyError as error:
            if error.is_hang_up:
                raise self._blame(allowed_us, error.hint) from None
            raise BotFaultError(error.fault) from None
        try:
            return Answer(*encoding.reply(reply), self._charge_since(fuel))
        except BotFaultError as error:
            self._remarks.bad_answer(reply, error.fault)
            raise

    def tell_game_over(self, news: GameOver, allowed_us: int) -> None:
        if self._lines.wants_news:
            with self._streams.turn(self._clock.fuel_for(allowed_us)):
                self._lines.tell(self._lines.encoding.game_over(news))

    def check_limits(self) -> None:
        """wasmtime has kept the bot within them."""

    def take_peak_memory(self) -> int:
        return self._streams.report.memory

    def take_log(self) -> bytes:
        return self._remarks.take_after(self.tree.take_output())

    def close(self) -> None:
        self._lines.stop()
        self._streams.close()

    def _charge_since(self, fuel: int) -> Timing:
        return Timing.of_fuel(self._clock.time_for(self._streams.report.fuel - fuel))

    def _blame(self, allowed_us: int | None, if_it_waits: str) -> BotFaultError:
        report = self._streams.report
        if report.event == "too-large":
            return BotFaultError(Fault(Reason.MEMORY, excess=Excess("memory", report.memory)))
        if report.event == "ended":
            return BotFaultError(self._crash())
        if report.event == "waits":
            self._remarks.hint(if_it_waits)
        if allowed_us is None:
            return BotFaultError(Fault(Reason.BAD_REPLY, _WAITS, reply=BadReply.NO_MOVE))
        overrun = Overrun.of(Timing.of_fuel(allowed_us + 1), allowed_us)
        return BotFaultError(Fault(Reason.TIMEOUT, _WAITS if report.event == "waits" else "", overrun))

    def _crash(self) -> Fault:
        report = self._streams.report
        if report.exit_status and report.memory > self._limits.memory // 2:
            self._remarks.hint(
                f"It held {format_size(report.memory)} of memory, and may have been refused more: "
                f"the limit is {format_size(self._limits.memory)}."
            )
        trap = report.text.lower().replace("_", " ") if report.exit_status == TRAPPED else ""
        return Fault(Reason.CRASH, trap and f"WebAssembly trapped: {trap}", exit_status=report.exit_status)


class FuelledStreams:
    """The bot runs only within `receive`. If its machine dies, swells or stalls, that is the host's fault."""

    def __init__(self, sandbox: Sandbox, program: Program, limits: Limits) -> None:
        self.report = Report("printed")  # the latest
        self._order = Order(0)
        limits = replace(limits, memory=limits.memory + _MACHINE_MEMORY)
        with ExitStack() as undo:
            self._pipes = undo.enter_context(closing(Pipes()))
            self.tree = undo.enter_context(sandbox.start(program, limits, self._pipes))
            self._watch = Watch(self.tree, limits, SECOND, self._pipes.interrupt)
            undo.pop_all()

    @property
    def was_read(self) -> bool:
        return self.report.has_read

    @contextmanager
    def turn(self, fuel: int | None, new_game: NewGame | None = None) -> Iterator[None]:
        """Within this, the bot may use so much more fuel."""
        if new_game:
            self.report = Report("printed")
        self._order = Order(_NO_LIMIT if fuel is None else self.report.fuel + fuel, "", new_game)
        self._watch.begin_turn(
            None if fuel is None else BACKSTOP_GRACE_US + fuel * SECOND // SLOWEST_FUEL_PER_SECOND
        )
        try:
            yield
        finally:
            self._watch.end_turn()

    def send(self, data: bytes) -> None:
        self._order = self._order._replace(input=data.decode("latin-1"))

    def receive(self, wait: float | None = None) -> tuple[bytes, bool]:
        """What it prints next, and whether it had read its input by then. EOFError if it stops first."""
        self._pipes.send(as_line(self._order))
        self._order = Order(self._order.fuel_limit)
        line = b""
        try:
            while not line.endswith(b"\n"):
                line += self._pipes.receive()[0]
        except EOFError:
            raise self._failure() from None
        self.report = report_in(line)
        if self.report.event != "printed":
            raise EOFError
        return self.report.text.encode("latin-1"), self.was_read

    def keep_order(self, spill: Callable[[bytes], None]) -> None:
        """The reports are in order already."""

    def read(self) -> bytes:
        return b""

    def interrupt(self) -> None:
        self._pipes.interrupt()

    def close(self) -> None:
        self.tree.kill()
        self._watch.close()
        self._pipes.close()
        self.tree.close()

    def _failure(self) -> Exception:
        cause = self._watch.stop_cause
        if isinstance(cause, Exception):
            return cause
        if isinstance(cause, Timing):
            return HostError(
                "The host was too slow to run a bot's fuel, and the wall-clock backstop ended it."
            )
        if self._watch.host_ran_out_of_memory():
            return HostOutOfMemoryError(KILLED_BY_HOST)
        return HostError(f"The process that runs a WebAssembly bot failed: {cause}.")
