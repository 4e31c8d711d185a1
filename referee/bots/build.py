"""Builds a submission's source, once and in the sandbox, or says why that failed and whose fault it is.

A build runs in a copy of the source, and what it leaves is taken in as warily as an upload. As with runtimes,
nothing that a submission says decides which of this host's compilers are readable.
"""

import glob
import os
import re
import shutil
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from referee.base.errors import (
    DiskFullError,
    HostError,
    HostOutOfMemoryError,
    InputError,
    RefereeError,
    RefusalError,
)
from referee.base.limits import MIB
from referee.base.text import quoted, suggestion
from referee.base.units import format_duration, format_size
from referee.bots.policy import Builder, BuildError, BuildLimits, MissingCompilerError
from referee.bots.record import stored_files
from referee.bots.runtime.executables import JAVA, interpreter_of
from referee.bots.runtime.host import (
    SYSTEM_PATH,
    Runtime,
    find_runtime,
    installations,
    is_system_file,
    version_of,
)
from referee.bots.runtime.launch import program_for
from referee.bots.submission.command import MissingFileError, settle_command
from referee.bots.submission.layout import Layout
from referee.bots.submission.manifest import MANIFEST
from referee.bots.submission.unpacking import (
    Parts,
    TooLargeError,
    TreeWriter,
    copy_folder,
    is_executable,
    start_of,
)
from referee.sandbox.isolation import Program, ensure_hidden
from referee.sandbox.layers import Layers
from referee.sandbox.sandbox import Sandbox
from referee.sandbox.watch import Completion, Stop, run_to_completion

_COPY = "bot"
_IN_A_COPY = f'cp -RP . "$HOME/{_COPY}" && cd "$HOME/{_COPY}" && unset OLDPWD && exec "$@"'
# Every cache lies under HOME, which is the scratch folder. So no build leaves anything for the next.
_ENVIRONMENT = {
    "GOPROXY": "off",
    "GOTOOLCHAIN": "local",
    "GOFLAGS": "-buildvcs=false -trimpath -gcflags=all=-dwarf=false -ldflags=-w",
    # So Go compiles its standard library each time, and these make that quicker.
    "GOGC": "400",
    "GOMAXPROCS": str(min(os.cpu_count() or 1, 4)),
    "CARGO_NET_OFFLINE": "true",
    "CARGO_BUILD_JOBS": "1",
}

_CARGO_INTERMEDIATES = ("build", "deps", "incremental", ".fingerprint")
# How a class file spells the name and the type of `main`.
_MAIN_METHOD = (b"\x00\x04main", b"([Ljava/lang/String;)V")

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

COMPILERS = {"C": "cc", "C++": "c++", "Go": "go", "Rust": "rustc", "Java": "javac"}

# To lack one of these is the host's fault. Any other unknown word is more likely a slip of the entrant's.
KNOWN_TOOLS = (
    *COMPILERS.values(),
    *("gcc", "g++", "clang", "clang++", "as", "ld", "make", "cmake", "ninja", "cargo", "jar"),
    *("fpc", "gfortran", "ghc", "kotlinc", "nim", "ocamlopt", "zig"),
)


def build(
    layout: Layout,
    source: Path,
    product: Path,
    builder: Builder,
    python: Callable[[], Runtime],
    runtimes: Sequence[str],
) -> tuple[str, ...]:
    """Fill `product`, and return the command that starts the bot in it. Raises BuildError or HostError."""
    limits = builder.limits
    command = ("sh", "-c", _IN_A_COPY, "sh", *layout.build)
    program = _with_compilers(program_for(command, source, python, limits.of_processes, runtimes), runtimes)
    if builder.private and builder.isolation.enabled:
        store = source.parent.parent
        try:
            ensure_hidden(
                builder.private, [path for path in program.readable if not path.is_relative_to(store)]
            )
        except InputError as error:
            raise HostError(str(error)) from error
    _require_tool(layout.build[0], program)
    with Sandbox(builder.isolation) as sandbox, sandbox.start(program, limits.of_processes) as tree:
        end = run_to_completion(tree, limits.of_processes, limits.time_us)
        copy = tree.scratch / _COPY
        output = _readable_output(tree.take_output(), program, copy, layout.renamed)
        if failure := _failure_of(
            end, " ".join(layout.build), output, program, limits, tree.scratch, sandbox.layers
        ):
            raise failure
        _take_product(copy, product, limits.max_size)  # no process of the build is left to change it
    try:
        return _command_for(layout.command, product, source)
    except RefusalError as error:
        raise BuildError(str(error), output) from error


def _with_compilers(script: Program, runtimes: Sequence[str]) -> Program:
    """What a bot that is a shell script gets, and the compilers."""
    toolchains = find_toolchains(installations(runtimes))
    readable = (*script.readable, *(path for each in toolchains for path in each.readable))
    pythons, *others = script.env["PATH"].split(":")
    compilers = (folder for each in toolchains if (folder := str(each.executable.parent)) not in SYSTEM_PATH)
    environment = {**script.env, **_ENVIRONMENT, "PATH": ":".join((pythons, *compilers, *others))}
    return replace(script, readable=readable, env=environment)


def _take_product(copy: Path, product: Path, max_size: int) -> None:
    if copy.is_symlink() or not copy.is_dir():
        raise BuildError("Its build removed the folder in which it ran. Leave the result in that folder.")
    writer = TreeWriter(product, max_size)
    try:
        copy_folder(copy, writer, product, _is_intermediate)
        writer.finish()
    except TooLargeError as error:
        raise BuildError(
            f"Its build leaves too much. {error} Have it remove what the bot does not need, "
            f"or ask the organiser for more than {format_size(max_size)} as [build] max_size."
        ) from error
    except RefusalError as error:
        cause = str(error).replace(f"{copy}{os.sep}", "").replace(str(copy), ".")
        raise BuildError(f"What its build leaves cannot be kept. {cause}") from error


def _is_intermediate(parts: Parts) -> bool:
    """What compilers keep only to be quicker next time, which is often far larger than the bot."""
    is_cargo_cache = len(parts) == 3 and parts[0] == "target" and parts[2] in _CARGO_INTERMEDIATES
    return is_cargo_cache or parts[-1].endswith(".o") or "CMakeFiles" in parts


def _command_for(run: Sequence[str], product: Path, source: Path) -> tuple[str, ...]:
    """`run` settled, or without one the command for the one program that the build made."""
    made = [
        name for name, path in stored_files(product) if not path.is_symlink() and not (source / name).exists()
    ]
    programs = {
        name: (*interpreter_of(product / name), f"./{name}") for name in made if _starts(product / name)
    }
    if run:
        try:
            return settle_command(run, product, product)
        except MissingFileError as error:
            instead = f" It made {_listed(programs)}." if programs else ""
            raise RefusalError(
                f'Its build did not make {quoted(error.word)}, which "run" names.{instead}'
            ) from error
    programs = programs or {name: _java_command(name, product) for name in made if _has_main(product / name)}
    called_bot = {name: words for name, words in programs.items() if Path(name).stem.lower() == "bot"}
    if len(chosen := called_bot or programs) == 1:
        return next(iter(chosen.values()))
    if programs:
        example = " ".join(next(iter(programs.values())))
        raise RefusalError(
            f"Its build made several programs: {_listed(programs)}. Say which is the bot in a {MANIFEST} "
            f'that also has the "build", such as: run = {quoted(example, 200)}'
        )
    if any(name.endswith(".class") for name in made):
        raise RefusalError("None of its classes has a `public static void main(String[] args)`. Add one.")
    raise RefusalError(
        f"Its build made no program. If it should have, look for its `main`. Otherwise say in a {MANIFEST} "
        'how the bot is built and started, such as: build = "make bot" and run = "./bot"'
    )


def _starts(file: Path) -> bool:
    is_library = file.suffix in (".class", ".dylib") or ".so" in file.suffixes
    return file.suffix == ".jar" or (is_executable(start_of(file)) and not is_library)


def _has_main(file: Path) -> bool:
    content = start_of(file, MIB) if file.suffix == ".class" else b""
    return all(sign in content for sign in _MAIN_METHOD)


def _java_command(name: str, product: Path) -> tuple[str, ...]:
    """A class file holds its own name, package and all. What its path has before that is the class path."""
    parts = name.removesuffix(".class").split("/")
    content = start_of(product / name, MIB)
    tails = ("/".join(parts[depth:]).encode() for depth in range(len(parts)))
    depth = next((at for at, tail in enumerate(tails) if len(tail).to_bytes(2) + tail in content), 0)
    return (JAVA, "-cp", "/".join(parts[:depth]) or ".", ".".join(parts[depth:]))


def _listed(names: dict[str, tuple[str, ...]]) -> str:
    return ", ".join(map(quoted, list(names)[:5])) + ", …" * (len(names) > 5)


def _require_tool(name: str, program: Program) -> None:
    if name.startswith("./") or _is_installed(name, program):
        return
    if name in KNOWN_TOOLS:
        raise MissingCompilerError(name)
    installed = [tool for tool in KNOWN_TOOLS if _is_installed(tool, program)]
    raise BuildError(
        f'"build" starts with {quoted(name)}, which is neither a file of the bot nor a program of this host. '
        + (suggestion(name, installed) if installed else "")
    )


def _readable_output(output: bytes, program: Program, copy: Path, renamed: Mapping[str, str]) -> str:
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


def _failure_of(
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


@dataclass(frozen=True)
class _Toolchain:
    """One that keeps all its files in a folder of its own, and can say which."""

    places: tuple[str, ...]  # where its compiler may be, besides on PATH
    question: tuple[str, ...]
    parts: tuple[str, ...]  # the folder may be shared, as conda's is, so only these become readable


_TOOLCHAINS = {
    "go": _Toolchain(
        ("$GOROOT/bin", "/usr/local/go/bin", "~/sdk/go*/bin"),
        ("env", "GOROOT"),
        ("bin/go", "bin/gofmt", "go.env", "VERSION", "lib", "pkg/include", "pkg/tool", "src"),
    ),
    "rustc": _Toolchain(
        ("$CARGO_HOME/bin", "~/.cargo/bin"), ("--print", "sysroot"), ("bin/rustc", "bin/cargo", "lib")
    ),
}


def find_toolchains(installed: Sequence[Path] = ()) -> list[Runtime]:
    """Go's, Rust's and Java's, wherever the organiser installed them. Others are among the system's files."""
    return [found for name in (*_TOOLCHAINS, "javac") if (found := find_compiler(name, installed))]


def find_compiler(name: str, installed: Sequence[Path] = ()) -> Runtime | None:
    """`installed` are the folders that the organiser has named, which come first."""
    if name == "javac":
        # That of the Java which will run the bot, since an older one refuses the classes of a newer.
        java = find_runtime(JAVA, installed)
        has_compiler = java and java.executable.with_name(name).is_file()
        return Runtime(java.executable.with_name(name), java.readable) if java and has_compiler else None
    if not (toolchain := _TOOLCHAINS.get(name)):
        return find_runtime(name, installed)
    for candidate in _candidates(name, installed, toolchain.places):
        home = _answer(candidate, toolchain.question)
        if home.is_absolute() and (home / "bin" / name).is_file():
            parts = (home / part for part in toolchain.parts)
            return Runtime(home / "bin" / name, tuple(part.resolve() for part in parts if part.exists()))
    return None


def compiler_versions(installed: Sequence[Path] = ()) -> dict[str, str | None]:
    """For each language, and for Makefiles, what builds it here. None if nothing does."""
    versions: dict[str, str | None] = {}
    for language, name in {**COMPILERS, "Makefiles": "make"}.items():
        option = {"go": "version", "javac": "-version"}.get(name, "--version")
        compiler = find_compiler(name, installed)
        versions[language] = f"{name} {version_of(compiler, option) or ''}".strip() if compiler else None
    return versions


def _candidates(name: str, installed: Sequence[Path], places: Sequence[str]) -> Iterator[str]:
    first = (*(str(folder / "bin") for folder in installed), *os.get_exec_path())
    for place in (*map(glob.escape, first), *places, *SYSTEM_PATH):
        # A relative entry of PATH could lead into a submitted folder.
        if os.path.isabs(pattern := os.path.expanduser(os.path.expandvars(place))):
            yield from sorted(glob.glob(f"{pattern}/{name}"), reverse=True)


def _answer(program: str, question: Sequence[str]) -> Path:
    # Asked far from any submission, whose rust-toolchain.toml or go.mod could name another program to run.
    environment = {**os.environ, "GOTOOLCHAIN": "local", "RUSTUP_AUTO_INSTALL": "0"}
    try:
        done = subprocess.run(
            [program, *question],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            cwd="/",
            env=environment,
            timeout=60,
        )
    except (OSError, subprocess.TimeoutExpired):
        return Path()
    return Path(os.fsdecode(done.stdout).strip() if done.returncode == 0 else "")
