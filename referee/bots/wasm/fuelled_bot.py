"""A bot that is charged by the instructions that it runs: its turns, and its faults."""

from referee.base.limits import Limits
from referee.base.timing import Timing
from referee.base.units import format_size
from referee.bots.diagnosis import HOW_TO_FLUSH, Remarks
from referee.bots.lines_transport import LinesTransport
from referee.bots.transport import NoReplyError
from referee.bots.wasm.program import WasmProgram
from referee.bots.wasm.streams import FuelledStreams
from referee.bots.wasm.wire import TRAPPED, NewGame
from referee.protocol.lines import GREETING
from referee.replay.lines import BadReply, Excess, Fault, Overrun
from referee.sandbox.sandbox import Sandbox
from referee.scoring.clock import Clock
from referee.scoring.series import Reason
from referee.table.player import Answer, BotFaultError
from referee.table.request import GameOver, Request

_WAITS = "it waited for input, and had not answered"


class FuelledBot:
    """Has the methods of a RunningBot. One process serves a series, but each game gets a new instance."""

    protocol = LinesTransport.protocol

    def __init__(self, sandbox: Sandbox, program: WasmProgram, limits: Limits, clock: Clock) -> None:
        self._limits = limits
        self._clock = clock
        self._streams = FuelledStreams(sandbox, program.fuelled(), limits)
        self.tree = self._streams.tree
        self._lines = LinesTransport(self._streams, self.tree.add_output)
        self._remarks = Remarks()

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
