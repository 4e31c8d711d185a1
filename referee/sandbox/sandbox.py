"""Starts confined process trees, from the referee's end of a launcher process."""

import contextlib
import os
import socket
import subprocess
import sys
import threading
import time
import weakref
from pathlib import Path
from typing import Self

from referee.base.errors import HostError
from referee.base.limits import Limits
from referee.base.text import printable
from referee.sandbox.channel import Channel, Order, Setup
from referee.sandbox.isolation import Isolation, OlderKernel, Program, system_files, temporary_folder
from referee.sandbox.layers import Layers
from referee.sandbox.linux.delegation import claim_cgroup
from referee.sandbox.pipes import Pipes
from referee.sandbox.tree import ProcessTree

_PATIENCE = 120  # seconds; only a broken host keeps the supervisor from answering for so long
# No site-packages and no environment: the launcher needs only the standard library and this package.
_LAUNCH = (
    "import sys; sys.path.append(sys.argv[1]); from referee.sandbox.supervisor.launcher import main; main()"
)

# What Python itself may need in order to start, and to spell paths as the referee does.
_LAUNCHER_ENVIRONMENT = ("LD_LIBRARY_PATH", "LANG", "LC_ALL", "LC_CTYPE")

_AHEAD_NS = 365 * 24 * 60 * 60 * 10**9  # how far in the future a frozen access time lies


class Sandbox:
    """One for each table. With a `core`, its trees run only there.

    Making one raises HostError if the host cannot keep a promise that `isolation` does not waive.
    No tree outlives it, nor the process that made it.
    """

    def __init__(self, isolation: Isolation, core: int | None = None) -> None:
        _check_platform(isolation)
        isolation.check_gap_names()
        delegated = claim_cgroup() if isolation.enabled and isolation.cgroup else None
        landlock_cap = isolation.landlock_cap if isinstance(isolation, OlderKernel) else None
        self._setup = Setup(isolation.enabled, core, landlock_cap, delegated)
        self._system_files = [str(path) for path in system_files()]
        self._temporary_folder = temporary_folder()
        self._trees: weakref.WeakSet[ProcessTree] = weakref.WeakSet()
        self._lock = threading.Lock()
        self._launcher = Launcher(self._setup)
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

    def start(self, program: Program, limits: Limits, pipes: Pipes | None = None) -> ProcessTree:
        """Raise HostError if the sandbox fails. A program that cannot be run exits with 126 or 127.

        Without `pipes` it has no input, and both of its streams make up the tree's output.
        """
        order = self._order(program, limits, has_pipes=pipes is not None)
        if program.has_partners and self.layers.confined:
            _freeze_access_times(order.folder)
        with self._lock:
            if self._launcher.is_gone():
                self._replace_launcher()
            tree = self._launcher.start(order, pipes)
            self._trees.add(tree)
        return tree

    def close(self) -> None:
        with self._lock:
            for tree in list(self._trees):
                tree.close()
            self._launcher.close()

    def _order(self, program: Program, limits: Limits, *, has_pipes: bool) -> Order:
        name = f"bot-{os.urandom(6).hex()}"
        folder, *readable = map(os.path.abspath, (program.folder, *program.readable))
        scratch = os.path.join(self._temporary_folder, name)
        return Order(
            argv=program.command(scratch),
            env=program.environment(scratch),
            folder=folder,
            readable=[*self._system_files, *readable],
            scratch=scratch,
            cgroup=self.layers.cgroup and os.path.join(self.layers.cgroup, name),
            limits=limits,
            has_pipes=has_pipes,
            has_partners=program.has_partners,
            port=program.port,
        )

    def _replace_launcher(self) -> None:
        self._launcher.close()
        launcher = Launcher(self._setup)
        if launcher.layers != self.layers:
            launcher.close()
            raise HostError(
                "The sandbox failed: the host no longer offers the protection that it began with."
            )
        self._launcher = launcher


def _check_platform(isolation: Isolation) -> None:
    if os.name != "posix":
        raise HostError("Bots cannot be run on Windows itself. Run the referee under WSL2.")
    if isolation.enabled and sys.platform != "linux":
        raise HostError("The sandbox needs Linux. To run bots that you trust without it, pass --no-sandbox.")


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


def _freeze_access_times(folder: str) -> None:
    """Reading must leave no mark on a bot's files, which a second process of that bot could look for.

    Under Linux's usual `relatime`, a read does not change an access time that lies in the future.
    """
    for above, folders, files in os.walk(folder):
        for path in (os.path.join(above, name) for name in (".", *folders, *files)):
            with contextlib.suppress(OSError):  # as on a read-only disk, where nothing is marked anyway
                status, now_ns = os.lstat(path), time.time_ns()
                if status.st_atime_ns < now_ns + _AHEAD_NS // 2:
                    os.utime(path, ns=(now_ns + _AHEAD_NS, status.st_mtime_ns), follow_symlinks=False)


class Launcher:
    """Starts the process, and learns which layers it can use."""

    def __init__(self, setup: Setup) -> None:
        python = (sys.executable, "-I", "-S", "-X", f"utf8={sys.flags.utf8_mode}")
        _allow_many_descriptors()
        try:
            with contextlib.ExitStack() as undo:
                self._channel, theirs = _open_channel(undo)
                with theirs:
                    # In a session of its own, it survives a signal to the referee's process group.
                    self._process = subprocess.Popen(
                        [*python, "-c", _LAUNCH, str(Path(__file__).resolve().parents[2])],
                        stdin=theirs.fileno(),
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

    def start(self, order: Order, pipes: Pipes | None) -> ProcessTree:
        try:
            with contextlib.ExitStack() as undo, contextlib.ExitStack() as handed_over:
                requests, their_requests = _open_channel(undo)
                handed_over.enter_context(their_requests)
                news, their_news = _open_channel(undo)
                handed_over.enter_context(their_news)
                ends = [their_requests.fileno(), their_news.fileno()]
                socket.send_fds(self._channel.socket, [os.fsencode(order.scratch)], ends)
                self._channel.socket.recv(1)  # macOS can lose a socket that is closed while in transit
                handed_over.close()
                requests.send(order)
                if pipes:
                    socket.send_fds(requests.socket, [b"+"], pipes.for_keeper)
                tree = ProcessTree(order, requests, news)
                undo.pop_all()
                return tree
        except OSError as error:
            raise _cannot_start(error) from error

    def is_gone(self) -> bool:
        return self._process.poll() is not None

    def close(self) -> None:
        with self._channel.socket, contextlib.suppress(OSError):
            self._channel.socket.shutdown(socket.SHUT_WR)  # a fork of this process may hold a copy
        self._process.wait()


def _allow_many_descriptors() -> None:
    """Linux refuses to pass on a descriptor while the user has more in transit than the sender may open.

    A bot can park in a socket about as many as it may open, and must not be able to block every start.
    """
    if sys.platform == "linux":
        import resource

        allowed, ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(allowed, min(ceiling, 1 << 16)), ceiling))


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
