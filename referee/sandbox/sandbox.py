"""Starts confined process trees."""

import contextlib
import os
import socket
import subprocess
import sys
import tempfile
import threading
import weakref
from pathlib import Path
from typing import Self

from referee.base.errors import HostError, InputError
from referee.base.limits import Limits
from referee.base.text import printable, quoted, suggestion
from referee.sandbox.channel import Channel, Order, Setup
from referee.sandbox.isolation import Isolation, ensure_hidden, system_files
from referee.sandbox.layers import GAPS, Layers
from referee.sandbox.program import Program
from referee.sandbox.tree import ProcessTree

_PATIENCE = 120  # seconds; only a broken host keeps the supervisor from answering for so long
_LONGEST_TEMPORARY_FOLDER = 50  # bytes; a socket's whole path has 103 at most on macOS
# No site-packages and no environment: the launcher needs only the standard library and this package.
_LAUNCH = (
    "import sys; sys.path.append(sys.argv[1]); from referee.sandbox.supervisor.launcher import main; main()"
)

# What Python itself may need in order to start, and to spell paths as the referee does.
_LAUNCHER_ENVIRONMENT = ("LD_LIBRARY_PATH", "LANG", "LC_ALL", "LC_CTYPE")


class Sandbox:
    """One for each table. With a `core`, its trees run only there.

    Making one raises HostError if the host cannot keep a promise that `isolation` does not waive.
    No tree outlives it, nor the process that made it.
    """

    def __init__(self, isolation: Isolation, core: int | None = None) -> None:
        _check_platform(isolation)
        _check_gap_names(isolation)
        self._setup = Setup(isolation.enabled, core, isolation.landlock_cap, isolation.namespaces, None)
        self._system_files = [str(path) for path in system_files()]
        self._temporary_folder = _temporary_folder()
        self._trees: weakref.WeakSet[ProcessTree] = weakref.WeakSet()
        self._lock = threading.Lock()
        self._launcher = _Launcher(self._setup)
        self.layers = self._launcher.layers
        if refusal := _refusal(self.layers, isolation):
            self.close()
            raise HostError(refusal)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def protections(self) -> tuple[str, ...]:
        """The names of what is in force, and of each accepted gap. Empty means no sandbox."""
        return self.layers.names

    def start(self, program: Program, limits: Limits) -> ProcessTree:
        """Raise HostError if the sandbox fails. A program that cannot be run exits with 126 or 127."""
        scratch = os.path.join(self._temporary_folder, f"bot-{os.urandom(6).hex()}")
        readable = [*self._system_files, *map(os.path.abspath, program.readable)]
        folder = os.path.abspath(program.folder)
        order = Order(
            program.command(scratch), program.environment(scratch), folder, readable, scratch, limits
        )
        with self._lock:
            if self._launcher.is_gone():
                self._replace_launcher()
            tree = self._launcher.start(order)
            self._trees.add(tree)
        return tree

    def close(self) -> None:
        with self._lock:
            for tree in list(self._trees):
                tree.close()
            self._launcher.close()

    def _replace_launcher(self) -> None:
        self._launcher.close()
        launcher = _Launcher(self._setup)
        if launcher.layers != self.layers:
            launcher.close()
            raise HostError(
                "The sandbox failed: the host no longer offers the protection that it began with."
            )
        self._launcher = launcher


class _Launcher:
    """The referee's end of a launcher process."""

    def __init__(self, setup: Setup) -> None:
        try:
            with contextlib.ExitStack() as undo:
                self._channel, theirs = _open_channel(undo)
                with theirs:
                    # In a session of its own, it survives a signal to the referee's process group.
                    self._process = subprocess.Popen(
                        [sys.executable, "-I", "-S", "-c", _LAUNCH, Path(__file__).resolve().parents[2]],
                        stdin=theirs,
                        stdout=subprocess.DEVNULL,
                        cwd="/",
                        env={name: os.environ[name] for name in _LAUNCHER_ENVIRONMENT if name in os.environ},
                        start_new_session=True,
                    )
                undo.callback(self.close)
                self._channel.send(setup)
                self.layers = self._channel.receive(Layers)
                undo.pop_all()
        except OSError as error:
            raise _cannot_start(error) from error

    def start(self, order: Order) -> ProcessTree:
        try:
            with contextlib.ExitStack() as undo, contextlib.ExitStack() as handed_over:
                requests, their_requests = _open_channel(undo)
                handed_over.enter_context(their_requests)
                news, their_news = _open_channel(undo)
                handed_over.enter_context(their_news)
                socket.send_fds(self._channel.socket, [b"+"], [their_requests.fileno(), their_news.fileno()])
                handed_over.close()
                requests.send(order)
                tree = ProcessTree(order, self.layers, requests, news)
                undo.pop_all()
                return tree
        except OSError as error:
            raise _cannot_start(error) from error

    def is_gone(self) -> bool:
        return self._process.poll() is not None

    def close(self) -> None:
        self._channel.socket.close()
        self._process.wait()


def _open_channel(undo: contextlib.ExitStack) -> tuple[Channel, socket.socket]:
    ours, theirs = socket.socketpair()
    undo.enter_context(ours)
    ours.settimeout(_PATIENCE)
    theirs.setblocking(True)  # whatever the default timeout of this process
    return Channel(ours), theirs


def _cannot_start(error: OSError) -> HostError:
    return HostError(
        f"The sandbox cannot start: {printable(str(error))}. Run `referee doctor` to learn more."
    )


def _check_platform(isolation: Isolation) -> None:
    if os.name != "posix":
        raise HostError("Bots cannot be run on Windows itself. Run the referee under WSL2.")
    if isolation.enabled and sys.platform != "linux":
        raise HostError("The sandbox needs Linux. To run bots that you trust without it, pass --no-sandbox.")


def _check_gap_names(isolation: Isolation) -> None:
    known = [gap.name for gap in GAPS]
    if unknown := sorted(isolation.accepted_gaps.difference(known)):
        raise InputError(f"There is no gap called {quoted(unknown[0])}. {suggestion(unknown[0], known)}")


def _refusal(layers: Layers, isolation: Isolation) -> str | None:
    gaps = [gap for gap in layers.gaps if isolation.enabled and gap.name not in isolation.accepted_gaps]
    if not gaps:
        return None
    findings = "".join(f"\n  {gap.name}: {gap.risk}. {gap.remedy}" for gap in gaps)
    flags = " ".join(f"--accept-gap {gap.name}" for gap in gaps)
    return (
        f"This host cannot keep all of the sandbox's promises.{findings}\n"
        f"To run bots that you trust all the same, pass {flags}, or --no-sandbox."
    )


def _temporary_folder() -> str:
    """Where scratch folders go: the usual place, unless its path is too long or bots can read it."""
    usual = Path(tempfile.gettempdir()).resolve()
    with contextlib.suppress(InputError):
        ensure_hidden(usual)
        if len(bytes(usual)) <= _LONGEST_TEMPORARY_FOLDER:
            return str(usual)
    return "/tmp"
