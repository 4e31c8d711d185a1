"""`compiler MODULE PRODUCT`: compiles a stranger's module, or prints why it is no bot."""

import sys
from pathlib import Path

from wasmtime import Engine, FuncType, Linker, MemoryType, Module, WasmtimeError

from referee.base.text import quoted
from referee.bots.wasm.inside.engine import WASI, new_engine
from referee.bots.wasm.wire import REFUSED

_HOW = "Build it as a command for WASI preview 1 (wasm32-wasip1), as `referee new-bot --wasm` does."
_CORE_MODULE = b"\0asm\1\0\0\0"


class _NoBotError(Exception):
    pass


def _compiled(engine: Engine, content: bytes) -> Module:
    if not content.startswith(_CORE_MODULE):
        is_component = content.startswith(b"\0asm\x0d")
        raise _NoBotError("is a component, for WASI preview 2" if is_component else "is not WebAssembly")
    try:
        return Module(engine, content)
    except WasmtimeError as error:
        raise _NoBotError(f"cannot be compiled: {_last_line(error)}") from error


def _require_command(engine: Engine, module: Module) -> None:
    for wanted in module.imports:
        if wanted.module != WASI:
            raise _NoBotError(f"imports {quoted(f'{wanted.module}.{wanted.name}', 80)}, which WASI lacks")
    exports = {export.name: export.type for export in module.exports}
    start = exports.get("_start")
    if not isinstance(start, FuncType) or start.params or start.results:
        raise _NoBotError("has no _start, so it is a library")
    if not isinstance(exports.get("memory"), MemoryType):
        raise _NoBotError("does not export its memory")
    linker = Linker(engine)
    linker.define_wasi()
    try:
        linker.instantiate_pre(module)
    except WasmtimeError as error:
        raise _NoBotError(f"does not fit WASI: {_last_line(error)}") from error


def _last_line(error: WasmtimeError) -> str:
    return quoted(str(error).strip().rpartition("\n")[2].strip(), 200)


def main(source: Path, product: Path) -> int:
    engine = new_engine()
    try:
        module = _compiled(engine, source.read_bytes())
        _require_command(engine, module)
    except _NoBotError as error:
        print(f"{error}. {_HOW}")
        return REFUSED
    product.write_bytes(module.serialize())
    return 0


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:])))
