"""Says why a build failed, and whose fault that is."""

import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from referee.base.errors import DiskFullError, HostError, HostOutOfMemoryError, RefereeError
from referee.base.text import quoted, suggestion
from referee.base.units import format_duration, format_size
from referee.bots.building.terms import BuildError, BuildLimits, MissingCompilerError
from referee.bots.building.toolchains import KNOWN_TOOLS
from referee.bots.runtime.host import is_system_file
from referee.sandbox.isolation import Program
from referee.sandbox.layers import Layers
from referee.sandbox.watch import Completion, Stop

_NOT_FOUND = re.compile(
    r"([\w+-]+): (?:not found|[Cc]ommand not found|No such file or directory)$|linker `(\w+)` not found", re.M
)
_DISK_FULL = re.compile("no space left on device|disk quota exceeded", re.IGNORECASE)
_ADVICE = {
    "GOPROXY=off|inconsistent vendoring|missing go.sum entry": (
        "A build has no network. Run `go mod vendor`, and submit the vendor folder too."
    ),
    "offline mode|--offline": "A build has no network. Run `cargo vendor`, and submit the vendor folder too.",
    "(can't create|cannot open output file) .*/.*: No such file": (
        "Empty folders are not kept, so have the build make them, with `mkdir -p`."
    ),
}
# What a compiler says without a part that it needs for WebAssembly, and where that part would be.
_WASM_PARTS = {
    "`wasm32-wasip1` target may not": ("rustc", "rustup's target wasm32-wasip1", "lib/rustlib/wasm32-wasip1"),
    "'stdio.h' file not found": ("clang", "wasi-libc", "lib/wasm32-wasi*"),
    '"wasm-ld': ("clang", "lld", "bin/wasm-ld*"),
    "libclang_rt.builtins-wasm32": ("clang", "libclang-rt-dev-wasm32", "lib/llvm-*/lib/clang/*/lib/wasi*"),
}


def require_tool(name: str, program: Program) -> None:
    if name.startswith("./") or _is_installed(name, program):
        return
    if name in KNOWN_TOOLS:
        raise MissingCompilerError(name)
    installed = [tool for tool in KNOWN_TOOLS if _is_installed(tool, program)]
    raise BuildError(
        f'"build" starts with {quoted(name)}, which is neither a file of the bot nor a program of this host. '
        + (suggestion(name, installed) if installed else "")
    )


def readable_output(output: bytes, program: Program, copy: Path, renamed: Mapping[str, str]) -> str:
    """The compiler's words, with files named as the entrant knows them and no folder of the organiser's."""
    text = re.sub(r"(?m)^Picked up JAVA_TOOL_OPTIONS.*\n", "", output.decode(errors="replace"))
    shown = {f"{copy}/": "", str(copy): ".", str(copy.parent): "~", str(program.folder): "."}
    outside = [
        path for path in program.readable if not is_system_file(path) and not path.is_relative_to("/usr")
    ]
    homes = {path.parent for path in outside if len(path.parents) > 1}
    shown |= {f"{home}/": "…/" for home in sorted(homes, key=lambda home: -len(home.parts))}
    for path, name in shown.items():
        text = text.replace(path, name)
    for stored, name in renamed.items():
        text = name.join(re.split(rf"(?<![\w.-]){re.escape(stored)}(?=:)", text))
    return text.replace("\r\n", "\n")


def failure_of(
    end: Completion,
    command: str,
    output: str,
    program: Program,
    limits: BuildLimits,
    scratch: Path,
    layers: Layers,
) -> RefereeError | None:
    if end.succeeded:
        return None
    if end.stop:
        return BuildError(f"Its build {_excess(end.stop, limits)}", output)
    if end.host_ran_out_of_memory:
        return HostOutOfMemoryError("The host ran out of memory during a build. Free some, and submit again.")
    # A build can print anything, so the host takes the blame only for what is true of it.
    if _DISK_FULL.search(output) and shutil.disk_usage(scratch).free < limits.scratch:
        return DiskFullError(
            f"The disk of {scratch.parent} is full, and a build failed for that. Make room, and submit again."
        )
    if "Invalid cross-device link" in output and layers.landlock == 1:
        return HostError(
            "This build moves files between folders, which the sandbox cannot allow before Linux 5.19. "
            "Upgrade the kernel, or have the entrant submit a binary."
        )
    for name in map("".join, _NOT_FOUND.findall(output)):
        if name in KNOWN_TOOLS and not _is_installed(name, program):
            return MissingCompilerError(name)
    for sign, (tool, part, pattern) in _WASM_PARTS.items():
        if sign in output and not _has_part(tool, pattern, program):
            return HostError(
                f"Building this bot as WebAssembly needs {part}, which this host lacks. "
                "Install it, or have the entrant submit the .wasm."
            )
    advice = next((f" {advice}" for sign, advice in _ADVICE.items() if re.search(sign, output)), "")
    said = "" if output.strip() else " It printed nothing."
    return BuildError(f"It does not build: {quoted(command, 200)} failed.{said}{advice}", output)


def _excess(stop: Stop, limits: BuildLimits) -> str:
    return {
        "time": f"took more than {format_duration(limits.time_us)}, the league's [build] time.",
        "memory": f"used more than {format_size(limits.memory)}, the league's [build] memory.",
        "scratch": f"wrote more than {format_size(limits.scratch)}, the league's [build] scratch.",
        "processes": f"had more than {limits.of_processes.processes} processes and threads. Run fewer jobs.",
    }[stop]


def _has_part(tool: str, pattern: str, program: Program) -> bool:
    """Without the tool itself, the words were not its own."""
    found = shutil.which(tool, path=program.env["PATH"])
    return found is None or any(Path(found).parent.parent.glob(pattern))


def _is_installed(name: str, program: Program) -> bool:
    return shutil.which(name, path=program.env["PATH"]) is not None
