"""Turns a stored bot's command into the Program that the sandbox starts, or says why it cannot run here."""

import glob
import os
import platform
import sys
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from referee.base.errors import HostError
from referee.base.limits import MIB, Limits
from referee.base.text import quoted
from referee.bots.runtime.executables import DOTNET, ELF_MAGIC, JAVA, NODE, PYTHON, Elf, read_elf
from referee.bots.runtime.host import (
    SYSTEM_PATH,
    CannotRunError,
    Runtime,
    find_runtime,
    installations,
    is_system_file,
)
from referee.sandbox.isolation import Program, allows_programs

_THREAD_POOLS = (
    *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS"),
    *("VECLIB_MAXIMUM_THREADS", "NUMEXPR_NUM_THREADS", "NUMBA_NUM_THREADS", "POLARS_MAX_THREADS"),
    *("TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS", "RAYON_NUM_THREADS", "GOMAXPROCS"),
)

_FOREIGN = {
    b"MZ": "Windows",
    b"\xcf\xfa\xed\xfe": "macOS",
    b"\xce\xfa\xed\xfe": "macOS",
    b"\xca\xfe\xba\xbe": "macOS",
}
_PROCESSORS = {"x86_64": "x86-64", "amd64": "x86-64", "aarch64": "arm64"}


def program_for(
    command: Sequence[str],
    folder: Path,
    python: Callable[[], Runtime],
    limits: Limits,
    named: Sequence[str] = (),
) -> Program:
    """Raises CannotRunError. `python` is called only for a bot that may need it.

    `named` are the installations that the league's settings list.
    """
    first, *arguments = command
    environment = _environment(limits)
    if first.startswith("./"):
        require_runnable(folder)
        if libraries := check_binary(folder, first):
            environment["LD_LIBRARY_PATH"] = ":".join(f"./{path.relative_to(folder)}" for path in libraries)
        # The small program that a .NET build makes only starts the host's runtime.
        is_dotnet = (folder / f"{first}.runtimeconfig.json").exists()
        dotnet = find_runtime(DOTNET, installations(named)) if is_dotnet else None
        if dotnet:
            environment["DOTNET_ROOT"] = str(dotnet.executable.resolve().parent)
        return Program(
            (str(folder / first), *arguments), folder, dotnet.readable if dotnet else (), environment
        )

    installed = [] if first == PYTHON else installations(named)
    runtime = python() if first == PYTHON else find_runtime(first, installed)
    if runtime is None:
        raise CannotRunError(
            f"It needs the interpreter {quoted(first)}, which is not installed on this host. "
            "Send a binary that needs none, or ask the organiser to install it. If conda or a version "
            "manager has it, its folder goes under [dependencies] runtimes in league.toml."
        )
    runtimes, further = [runtime], []
    if first not in (PYTHON, NODE, JAVA):  # a wrapper, which may go on to start any of them
        others = (find_runtime(name, installed) for name in (NODE, JAVA, DOTNET))
        runtimes, further = [python(), *filter(None, others)], installed
    # A system folder comes last, or its programs would hide the organiser's.
    places = [*(each.executable.parent for each in runtimes), *(each / "bin" for each in further)]
    folders = [*(str(place) for place in places if str(place) not in SYSTEM_PATH), *SYSTEM_PATH]
    environment["PATH"] = ":".join(dict.fromkeys(folders))
    readable = tuple(dict.fromkeys([*(path for each in runtimes for path in each.readable), *further]))
    return Program((str(runtime.executable), *arguments), folder, readable, environment)


def _environment(limits: Limits) -> dict[str, str]:
    # A collector that sizes its heap by the host's memory would let garbage pass the bot's limit.
    heap = max(limits.memory * 2 // 3 // MIB, 16)
    java_options = (
        *('-Djava.io.tmpdir="{scratch}"', '-Duser.home="{scratch}"'),
        *("-XX:-UsePerfData", "-XX:ActiveProcessorCount=1", f"-Xmx{heap}m"),
    )
    return {
        "DURAK_SOCKET": "{scratch}/bot.sock",
        **dict.fromkeys(_THREAD_POOLS, "1"),
        # gRPC's handlers for a fork now and then crash or hang the child, which has no use for gRPC.
        "GRPC_ENABLE_FORK_SUPPORT": "0",
        "PYTHONHASHSEED": "0",
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTHONUNBUFFERED": "1",
        "PYTHONUTF8": "1",
        "JAVA_TOOL_OPTIONS": " ".join(java_options),
        # Node gives up if it may not read OpenSSL's settings, which conda keeps among its own files.
        "OPENSSL_CONF": os.devnull,
        "DOTNET_GCHeapHardLimit": hex(heap * MIB),
        # Or .NET maps its code twice, through a huge file, and opens a socket and pipes for a debugger.
        "DOTNET_EnableWriteXorExecute": "0",
        "DOTNET_EnableDiagnostics": "0",
        "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",  # it needs no ICU then
        "NODE_OPTIONS": f"--max-old-space-size={heap}",
    }


def require_runnable(folder: Path) -> None:
    if not allows_programs(folder):
        raise HostError(
            "Compiled code cannot run from where the bots are kept, which is mounted noexec. "
            "Move the league, or for a check or a match set TMPDIR to another folder."
        )


def check_binary(folder: Path, name: str) -> list[Path]:
    """Returns the bot's folders that hold libraries which it needs. Raises CannotRunError."""
    path = folder / name
    shown = "It" if os.listdir(folder) == [path.name] else quoted(name.removeprefix("./"))
    with path.open("rb") as file:
        start = file.read(64)
    if not start.startswith(ELF_MAGIC):
        _check_foreign(start, shown)
        return []
    try:
        binary = read_elf(path)
    except ValueError as error:
        raise CannotRunError(f"{shown} is damaged: {error}. Build and send it again.") from error
    if (binary.system, binary.processor) != _this_host():
        raise _built_for(f"{binary.system} on {binary.processor}", shown)
    if not binary.is_program:
        raise CannotRunError(f"{shown} is a library or an object file. Link it into a program.")
    if binary.loader and not is_system_file(folder / binary.loader) and os.path.isabs(binary.loader):
        raise CannotRunError(
            f"{shown} needs the loader {quoted(binary.loader, 120)}, which this host lacks, so it was built "
            "for another distribution, such as Alpine or NixOS. Link it statically."
        )
    return _own_library_folders(binary, folder, shown)


def _check_foreign(start: bytes, shown: str) -> None:
    system = next((system for magic, system in _FOREIGN.items() if start.startswith(magic)), None)
    # A Java class shares its first bytes with a macOS universal binary, but its version follows them.
    if start.startswith(b"\xca\xfe\xba\xbe") and int.from_bytes(start[4:8]) >= 45:
        raise CannotRunError(f"{shown} is a single Java class. Pack the bot and its libraries into a .jar.")
    if system is None:
        raise CannotRunError(
            f"{shown} is neither a binary nor a script that starts with #!. Name its interpreter "
            'in bot.toml, such as: run = ["python3", "bot.py"]'
        )
    if system != _this_host()[0]:
        raise _built_for(system, shown)


def _this_host() -> tuple[str, str]:
    machine = platform.machine().lower()
    return "macOS" if sys.platform == "darwin" else platform.system(), _PROCESSORS.get(machine, machine)


def _built_for(target: str, shown: str) -> CannotRunError:
    host = " on ".join(_this_host())
    advice = f"Hand in the source or the project, which the league builds, or build it for {host}."
    return CannotRunError(f"{shown} is built for {target}, but this host runs {host}. {advice}")


def _own_library_folders(binary: Elf, folder: Path, shown: str) -> list[Path]:
    own = {path.name: path.parent for path in sorted(folder.rglob("*.so*"))} if binary.libraries else {}
    places = [*filter(os.path.isabs, binary.search_path[:20]), *_system_library_folders()]
    missing = [
        library
        for library in binary.libraries
        if os.path.basename(library) not in own
        and not any(is_system_file(Path(place, library)) for place in places)
    ]
    if missing:
        raise CannotRunError(
            f"{shown} needs the shared {'library' if len(missing) == 1 else 'libraries'} "
            f"{', '.join(map(quoted, missing[:5]))}{', …' * (len(missing) > 5)}, which this host lacks. "
            "Link it statically, or submit a folder that also holds what it needs."
        )
    return sorted({own[library] for library in binary.libraries if library in own})


@cache
def _system_library_folders() -> list[str]:
    folders = ["/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", *glob.glob("/usr/lib/*-linux-*")]
    for settings in ("/etc/ld.so.conf", *glob.glob("/etc/ld.so.conf.d/*.conf")):
        if os.access(settings, os.R_OK):
            lines = Path(settings).read_text(errors="replace").splitlines()
            folders += [line.strip() for line in lines if line.startswith("/")]
    return folders
