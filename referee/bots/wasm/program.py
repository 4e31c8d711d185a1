"""Knows a WebAssembly bot, and how this host starts the programs that compile and run one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from referee.base.errors import HostError
from referee.base.extras import how_to_install
from referee.bots.runtime.host import Runtime
from referee.sandbox.isolation import Program

WASMTIME = "wasmtime"
_MAGIC = b"\0asm"


@dataclass(frozen=True)
class WasmProgram(Program):
    """As it stands, it runs on the host's clock."""

    fuelled_argv: tuple[str, ...] = ()

    def fuelled(self) -> Program:
        return replace(self, argv=self.fuelled_argv)


def module_of(command: Sequence[str], folder: Path) -> Path | None:
    """The file that a stored bot's command starts, if that is WebAssembly or claims to be."""
    if not command[0].startswith("./"):
        return None
    path = folder / command[0]
    with path.open("rb") as file:
        return path if file.read(len(_MAGIC)) == _MAGIC or path.suffix.lower() == ".wasm" else None


def wasmtime_version() -> str:
    try:
        return version(WASMTIME)
    except PackageNotFoundError:
        raise HostError(
            f"WebAssembly bots need the `wasm` extra on this host. {how_to_install('wasm')}"
        ) from None


def inside(python: Runtime, name: str, *arguments: str) -> tuple[str, ...]:
    """The command for one of `inside`'s programs. Without -I, the bot's own files could pass for modules."""
    return (str(python.executable), "-I", "-B", "-m", f"{__package__}.inside.{name}", *arguments)


def wasm_program(python: Runtime, compiled: Path, folder: Path, arguments: Sequence[str]) -> WasmProgram:
    """Every bot is told the same name, as even the length of that would change its fuel."""
    timed, fuelled = (inside(python, name, str(compiled), "bot", *arguments) for name in ("timed", "fuelled"))
    return WasmProgram(timed, folder, (*python.readable, compiled.parent), fuelled_argv=fuelled)
