"""`fuelled COMPILED NAME ARGUMENT...`: runs a module on the referee's orders, afresh for each game.

The bot's streams are not this process's. So all that it can do to a report is to be the subject of it.
"""

import sys
from collections.abc import Sequence
from functools import partial

from wasmtime import Caller, Func, FuncType, Linker, MemoryType, Module, Store, Trap, TrapCode, WasmtimeError

from referee.bots.wasm.inside.engine import WASI, new_engine
from referee.bots.wasm.inside.wasi import ExitError, OutOfFuelError, StarvedError, Tank, Wasi
from referee.bots.wasm.wire import TRAPPED, Event, Order, Report, as_line, order_in

_PAGE = 2**16
_MOST_TABLES, _MOST_ELEMENTS = 4, 1_000_000


class _NextGameError(Exception):
    """Unwinds the bot, which stands in a call."""

    def __init__(self, order: Order) -> None:
        self.order = order


class Machine:
    _tank: Tank
    _wasi: Wasi

    def __init__(self, compiled: str, arguments: Sequence[str]) -> None:
        self._arguments = arguments
        self._engine = new_engine()
        self._module = Module.deserialize_file(self._engine, compiled)
        self._linker = Linker(self._engine)
        for name, kind in {str(each.name): each.type for each in self._module.imports}.items():
            assert isinstance(kind, FuncType)
            self._linker.define_func(WASI, name, kind, partial(self._call, name), access_caller=True)
        memory = next(each.type for each in self._module.exports if each.name == "memory")
        assert isinstance(memory, MemoryType)
        self._least_memory = memory.limits.min * _PAGE

    def serve(self) -> None:
        order = _next_order()
        while True:
            try:
                _send(self._play(order))
                order = _next_order()
            except _NextGameError as interruption:
                order = interruption.order

    def _play(self, order: Order) -> Report:
        """Returns when the bot can go on no more."""
        game = order.new_game
        assert game, "a bot that has stopped can only begin anew"
        if self._least_memory > game.memory:
            return Report("too-large", memory=self._least_memory)
        with Store(self._engine) as store:
            store.set_limits(game.memory, _MOST_ELEMENTS, tables=_MOST_TABLES)
            self._tank = Tank(store, game.fuel_per_second)
            self._wasi = Wasi(self._tank, game.seed, self._arguments, self._on_print)
            self._follow(order)
            return self._run(store)

    def _run(self, store: Store) -> Report:
        try:
            start = self._linker.instantiate(store, self._module).exports(store)["_start"]
            assert isinstance(start, Func)
            start(store)
        except OutOfFuelError:
            return self._report("out-of-fuel")
        except StarvedError:
            return self._report("waits")
        except ExitError as ending:
            return self._report("ended", exit_status=ending.status)
        except Trap as trap:
            if trap.trap_code is TrapCode.OUT_OF_FUEL:
                return self._report("out-of-fuel")
            print(trap, file=sys.stderr, flush=True)
            return self._report("ended", trap.trap_code.name if trap.trap_code else "", TRAPPED)
        except WasmtimeError as error:
            if "table" not in str(error):  # then it is the host that lacks something
                raise
            return self._report("ended", "TABLES_TOO_LARGE", TRAPPED)
        return self._report("ended")

    def _call(self, name: str, caller: Caller, *numbers: int) -> int:
        return self._wasi(name, caller, *numbers)

    def _on_print(self, data: bytes) -> None:
        _send(self._report("printed", data.decode("latin-1")))
        order = _next_order()
        if order.new_game:
            raise _NextGameError(order)
        self._follow(order)

    def _follow(self, order: Order) -> None:
        self._tank.allow(order.fuel_limit)
        self._wasi.input += order.input.encode("latin-1")

    def _report(self, event: Event, text: str = "", exit_status: int = 0) -> Report:
        has_read = not self._wasi.input.strip()  # a reader of JSON may leave the newline for later
        memory = max(len(self._wasi.memory), self._least_memory)
        return Report(event, self._tank.used, memory, has_read, text, exit_status)


def _send(report: Report) -> None:
    sys.stdout.buffer.write(as_line(report))
    sys.stdout.buffer.flush()


def _next_order() -> Order:
    if line := sys.stdin.buffer.readline():
        return order_in(line)
    sys.exit(0)


if __name__ == "__main__":
    Machine(sys.argv[1], sys.argv[2:]).serve()
