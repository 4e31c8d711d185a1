"""`timed COMPILED NAME ARGUMENT...`: runs a module as any other program, on the host's own clock."""

import sys

from wasmtime import ExitTrap, Func, Linker, Module, Store, Trap, WasiConfig, WasmtimeError

from referee.bots.wasm.inside.engine import new_engine
from referee.bots.wasm.wire import TRAPPED


def main(compiled: str, *arguments: str) -> int:
    engine = new_engine()
    module = Module.deserialize_file(engine, compiled)
    wasi = WasiConfig()
    wasi.argv = list(arguments)
    wasi.inherit_stdin()
    wasi.inherit_stdout()
    wasi.inherit_stderr()
    store = Store(engine)
    store.set_wasi(wasi)
    store.set_fuel(2**63 - 1)
    linker = Linker(engine)
    linker.define_wasi()
    try:
        start = linker.instantiate(store, module).exports(store)["_start"]
        assert isinstance(start, Func)
        start(store)
    except ExitTrap as ending:
        return ending.code
    except (Trap, WasmtimeError) as error:
        print(error, file=sys.stderr)
        return TRAPPED
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
