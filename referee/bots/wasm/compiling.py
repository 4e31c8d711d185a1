"""Compiles a module for this host. The file is a stranger's, so that is done in the sandbox, with limits."""

import hashlib
import shutil
import signal
import sysconfig
from pathlib import Path

from referee.base.errors import HostError
from referee.base.text import printable, quoted
from referee.base.units import format_duration, format_size
from referee.bots.building import Builder
from referee.bots.record import sha256_of
from referee.bots.runtime.host import CannotRunError, Runtime
from referee.bots.wasm.program import inside, wasmtime_version
from referee.bots.wasm.wire import REFUSED
from referee.sandbox.isolation import SCRATCH, Program
from referee.sandbox.sandbox import Sandbox
from referee.sandbox.tree import Ending
from referee.sandbox.watch import Completion, run_to_completion

COMPILED = "compiled"
_ENGINE = Path(__file__).parent / "inside" / "engine.py"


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
