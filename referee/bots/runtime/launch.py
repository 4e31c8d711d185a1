"""Turns a stored bot's command into the Program that the sandbox starts."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from referee.base.limits import MIB, Limits
from referee.base.text import quoted
from referee.bots.runtime.binaries import check_binary, require_runnable
from referee.bots.runtime.host import SYSTEM_PATH, CannotRunError, Runtime, find_runtime, installations
from referee.bots.runtime.scripts import DOTNET, JAVA, NODE, PYTHON
from referee.sandbox.isolation import Program

_THREAD_POOLS = (
    *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS"),
    *("VECLIB_MAXIMUM_THREADS", "NUMEXPR_NUM_THREADS", "NUMBA_NUM_THREADS", "POLARS_MAX_THREADS"),
    *("TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS", "RAYON_NUM_THREADS", "GOMAXPROCS"),
)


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
