"""Trials of the sandbox on this host.

One shows whether a bot that is kept in a given folder can start, with its limits and its files. The other
sets up decoys, and lets the attempts loose on them.
"""

import contextlib
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterator
from pathlib import Path

from referee.base.errors import HostError
from referee.base.limits import MIB, Limits
from referee.base.text import printable, quoted
from referee.base.units import format_size
from referee.sandbox.isolation import Program, temporary_folder
from referee.sandbox.sandbox import Sandbox

_PATIENCE = 120  # seconds; a trial needs a small part of one
_READ_AND_WRITE = 'read word < data && read word < ../runtime/data && echo "$word" > "$TMPDIR/data"'

# So low that a host's own limits do not get in the way.
TRIAL_LIMITS = Limits(memory=256 * MIB, processes=16, scratch=MIB, open_files=64)


def limit_problems(limits: Limits) -> Iterator[str]:
    """Why this host cannot give a bot all that these limits promise."""
    from referee.sandbox.resource_limits import shortfalls  # not on Windows

    yield from shortfalls(limits)
    if (free := shutil.disk_usage(scratch := temporary_folder()).free) < limits.scratch:
        yield (
            f"{printable(scratch)} has {format_size(free)} free, but a bot may write "
            f"{format_size(limits.scratch)} there. Make room, set TMPDIR, or lower scratch under [limits]."
        )


def try_folder(sandbox: Sandbox, folder: Path | None, limits: Limits) -> None:
    """Raise HostError unless a bot beneath `folder` can read its files and write to its scratch folder."""
    with _trial_folder(folder) as root:
        own, runtime = Path(root, "own"), Path(root, "runtime")
        for place in (own, runtime):
            place.mkdir()
            (place / "data").write_text("word\n")
        program = Program(("/bin/sh", "-c", _READ_AND_WRITE), own, (runtime,))
        succeeded, output = _run(sandbox, program, limits)
    if not succeeded:
        raise HostError(
            f"A test bot in {printable(os.path.dirname(root))} could not use its own files "
            f"({quoted(output, 200)}). The sandbox's rules do not work on some file systems, such as WSL2's "
            "Windows drives and folders that Docker Desktop shares. Move the league to a Linux file system."
        )


def _run(sandbox: Sandbox, program: Program, limits: Limits) -> tuple[bool, str]:
    """Whether it succeeded, and what it printed."""
    with sandbox.start(program, limits) as tree:
        ending, output = tree.ending(_PATIENCE), tree.take_output().decode(errors="replace").strip()
    return ending is not None and ending.exit_status == 0, output


def _trial_folder(parent: Path | None) -> tempfile.TemporaryDirectory[str]:
    """In `parent`, or among the temporary files if that cannot be written to."""
    is_usable = parent is not None and os.access(parent, os.W_OK)
    return tempfile.TemporaryDirectory(
        prefix=".trial-", dir=parent.resolve() if parent and is_usable else temporary_folder()
    )


def run_attempts(sandbox: Sandbox, folder: Path | None = None) -> dict[str, dict[str, bool]]:
    """For each kind of attempt, which of them worked in this sandbox. The decoy files go in `folder`."""
    # For Linux alone. This also loads the libraries that it needs.
    from referee.sandbox.probes import attempts

    with contextlib.ExitStack() as cleanup:
        root = Path(cleanup.enter_context(_trial_folder(folder)))
        secret = os.urandom(8).hex()
        decoys = {
            "secret": secret,
            "pid": _idle_process(secret, cleanup),
            **_files(root, secret),
            **_listeners(cleanup),
        }
        script = Path(attempts.__file__)
        program = python_program(
            root / "own", str(script), json.dumps(decoys), readable=(script, *_libraries())
        )
        succeeded, output = _run(sandbox, program, TRIAL_LIMITS)
    if not succeeded:
        raise HostError(
            f"Python does not run in the sandbox. Its last words were {quoted(output[-300:], 300)}."
        )
    worked: dict[str, dict[str, bool]] = json.loads(output.splitlines()[-1])
    return worked


def python_program(folder: Path, *arguments: str, readable: tuple[Path, ...] = ()) -> Program:
    """This Python, with the standard library alone."""
    python = Path(sys.executable).resolve()
    library = Path(sysconfig.get_path("stdlib")).parent
    loader = {name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ}
    return Program((str(python), "-I", "-S", *arguments), folder, (python, library, *readable), loader)


def _libraries() -> set[Path]:
    """Those that we have loaded. Homebrew and Spack keep a Python's outside its own folder."""
    with contextlib.suppress(FileNotFoundError):
        maps = os.fsdecode(Path("/proc/self/maps").read_bytes())
        return {Path(found) for found in re.findall(r"/.*\.so[.0-9]*$", maps, re.MULTILINE)}
    return set()


def _files(root: Path, secret: str) -> dict[str, object]:
    secret_file = root / "private" / "secret"
    own_files = [root / "own" / f"data-{number}" for number in range(5)]
    for file in (secret_file, *own_files):
        file.parent.mkdir(exist_ok=True)
        file.touch(0o600)
        file.write_text(secret)
    return {
        "private": str(secret_file.parent),
        "secret_file": str(secret_file),
        "own_files": [str(file) for file in own_files],
    }


def _listeners(cleanup: contextlib.ExitStack) -> dict[str, object]:
    root = Path(cleanup.enter_context(_trial_folder(None)))  # a socket's path is short

    def bound(family: int, kind: int, address: str | tuple[str, int]) -> socket.socket:
        listener = cleanup.enter_context(socket.socket(family, kind))
        listener.bind(address)
        if kind == socket.SOCK_STREAM:
            listener.listen()
        return listener

    stream, datagram, abstract = str(root / "stream"), str(root / "datagram"), f"\0{root}"
    bound(socket.AF_UNIX, socket.SOCK_STREAM, stream)
    bound(socket.AF_UNIX, socket.SOCK_STREAM, abstract)
    bound(socket.AF_UNIX, socket.SOCK_DGRAM, datagram)
    return {
        "stream": stream,
        "abstract": abstract,
        "datagram": datagram,
        "tcp_port": bound(socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0)).getsockname()[1],
        "udp_port": bound(socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", 0)).getsockname()[1],
    }


def _idle_process(secret: str, cleanup: contextlib.ExitStack) -> int:
    """It leads a group of its own, and ends when its input closes."""
    command = ["/bin/sh", "-c", "read line", secret]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, env={"SECRET": secret}, start_new_session=True)
    return cleanup.enter_context(process).pid
