"""Knows a WebAssembly bot, and how this host compiles and starts one.

The module is a stranger's, so it is compiled in the sandbox, with limits.
"""

import hashlib
import shutil
import signal
import sysconfig
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from referee.base.errors import HostError
from referee.base.extras import how_to_install
from referee.base.text import printable, quoted
from referee.base.units import format_duration, format_size
from referee.bots.policy import Builder
from referee.bots.record import sha256_of
from referee.bots.runtime.host import CannotRunError, Runtime
from referee.bots.wasm.wire import REFUSED
from referee.sandbox.isolation import SCRATCH, Program
from referee.sandbox.sandbox import Sandbox
from referee.sandbox.tree import Ending
from referee.sandbox.watch import Completion, run_to_completion

WASMTIME = "wasmtime"
COMPILED = "compiled"
_MAGIC = b"\0asm"

_ENGINE = Path(__file__).parent / "inside" / "engine.py"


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


def compiled_name(module: Path) -> str:
    """All that the compiled code depends on is in the name."""
    identity = (sha256_of(module), sha256_of(_ENGINE), wasmtime_version(), sysconfig.get_platform())
    return f"wasm-{hashlib.sha256(repr(identity).encode()).hexdigest()[:32]}"


def compile_module(module: Path, product: Path, python: Runtime, builder: Builder) -> None:
    """Raises CannotRunError if the module is at fault, and otherwise HostError."""
    limits = builder.limits
    command = inside(python, "compiler", str(module), f"{SCRATCH}/{COMPILED}")
    program = Program(command, module.parent, python.readable)
    with Sandbox(builder.isolation) as sandbox, sandbox.start(program, limits.of_processes) as tree:
        end = run_to_completion(tree, limits.of_processes, limits.time_us)
        if not end.succeeded:
            raise _failure(end, tree.ending(), tree.take_output().decode(errors="replace").strip(), builder)
        shutil.copyfile(tree.scratch / COMPILED, product, follow_symlinks=False)
    if product.is_symlink():
        raise HostError("The WebAssembly compiler left a link in place of its code.")


def _failure(end: Completion, ending: Ending | None, output: str, builder: Builder) -> HostError:
    limits = builder.limits
    if end.stop:
        limit = {"time": format_duration(limits.time_us), "memory": f"{format_size(limits.memory)} of memory"}
        return CannotRunError(
            f"Compiling its WebAssembly takes more than {limit.get(end.stop, 'the space that a build has')}. "
            "Make it smaller, or ask the organiser for more under [build]."
        )
    if ending and ending.exit_status == REFUSED:
        return CannotRunError(printable(f"Its program {output}"))
    if ending and ending.signal == signal.SIGABRT and "panicked" in output:
        return CannotRunError("Its WebAssembly makes wasmtime's compiler fail. Build it with other options.")
    cause = "the host ran out of memory" if end.host_ran_out_of_memory else quoted(output[-300:], 300)
    return HostError(f"The WebAssembly compiler failed, through no fault of the bot: {cause}.")
