"""A fuelled bot's standard input and output, which reach the referee by way of its machine."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace

from referee.base.errors import HostError, HostOutOfMemoryError
from referee.base.limits import MIB, Limits
from referee.base.timing import Timing
from referee.base.units import SECOND
from referee.bots.wasm.wire import NewGame, Order, Report, as_line, report_in
from referee.sandbox.isolation import Program
from referee.sandbox.pipes import Pipes
from referee.sandbox.sandbox import Sandbox
from referee.sandbox.watch import Watch

_MACHINE_MEMORY = 256 * MIB  # besides the bot's own, which wasmtime limits
_NO_LIMIT = 2**62
# The backstop must be out of any bot's reach, or one could have a lost game made void.
# So it allows for code that misses every cache with every instruction.
SLOWEST_FUEL_PER_SECOND = 4_000_000
BACKSTOP_GRACE_US = 60 * SECOND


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
            return HostOutOfMemoryError(
                "The host ran out of memory, and killed a bot that was within its limit."
            )
        return HostError(f"The process that runs a WebAssembly bot failed: {cause}.")
