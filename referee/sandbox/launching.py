"""The referee's end of a launcher process."""

import contextlib
import os
import socket
import subprocess
import sys
from pathlib import Path

from referee.base.errors import HostError
from referee.base.text import printable
from referee.sandbox.channel import Channel, Order, Setup
from referee.sandbox.layers import Layers
from referee.sandbox.pipes import Pipes
from referee.sandbox.tree import ProcessTree

_PATIENCE = 120  # seconds; only a broken host keeps the supervisor from answering for so long
# No site-packages and no environment: the launcher needs only the standard library and this package.
_LAUNCH = (
    "import sys; sys.path.append(sys.argv[1]); from referee.sandbox.supervisor.launcher import main; main()"
)

# What Python itself may need in order to start, and to spell paths as the referee does.
_LAUNCHER_ENVIRONMENT = ("LD_LIBRARY_PATH", "LANG", "LC_ALL", "LC_CTYPE")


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
