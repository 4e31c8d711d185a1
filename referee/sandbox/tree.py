"""One running bot with all its descendants, as the referee holds and signals it."""

import contextlib
import os
import select
import signal
import socket
import threading
from pathlib import Path
from typing import Self

from referee.base.errors import HostError
from referee.sandbox import family
from referee.sandbox.channel import Channel, Command, Ending, Order, Started
from referee.sandbox.removal import remove_scratch

__all__ = ["Ending", "ProcessTree"]

_PIDFD_SIGNAL_PROCESS_GROUP = 4


class ProcessTree:
    """Made by `Sandbox.start`. The tree is over when its first process ends.

    Any thread may use it. Once it is closed, it signals nothing.
    """

    def __init__(self, order: Order, requests: Channel, news: Channel) -> None:
        started = requests.receive(Started)
        self.pid = started.pid  # the first process, and the process group of them all
        # Their trusted ancestor. It runs only to drain, reap and vet for them, so its CPU time is theirs.
        self.keeper = started.keeper
        self.scratch = Path(order.scratch)
        self._order = order
        self._requests = requests
        self._news = news
        self._lock = threading.RLock()
        self._ending: Ending | None = None
        self._over = False
        self._closed = False
        self._last_output = b""
        self._group = Group(self.pid, news.socket)
        if _is_readable(requests.socket, 0):  # only a keeper that still lives shows that the group is ours
            self._group.release()
            raise ConnectionError("its supervising process has ended")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def pause(self) -> None:
        """Each thread stops when it next gets the core, before it runs any code of its own."""
        self._group.send(signal.SIGSTOP)

    def resume(self) -> None:
        self._group.send(signal.SIGCONT)

    def kill(self) -> None:
        """End every process now. The output and the scratch folder stay until `close`."""
        self._group.send(signal.SIGKILL)

    def processes(self) -> list[int]:
        """Their ids, zombies included, parents first. Past the limit on processes the list may be cut."""
        return family.descendants(self.keeper, self._order.limits.processes) or [self.pid]

    def ending(self, wait: float = 0) -> Ending | None:
        """None if the first process still runs after `wait` seconds. HostError if the keeper was lost.

        A dying bot's socket closes a moment before its end is known here.
        """
        if not self._over and _is_readable(self._news.socket, wait):
            with self._lock:
                if not self._over:
                    with contextlib.suppress(OSError):
                        self._ending = self._news.receive(Ending)
                    self._over = True
        if self._over and self._ending is None:
            raise HostError("The sandbox failed: the process that supervised a bot was killed.")
        return self._ending

    def take_output(self) -> bytes:
        """Both streams since the last call, cut to the limit on output. It works after `close` too."""
        with self._lock:
            if self._closed:
                output, self._last_output = self._last_output, b""
                return output
            try:
                self._requests.send(Command.TAKE_OUTPUT)
                return self._requests.receive(bytes)
            except OSError:
                return b""  # `ending` tells of a lost keeper

    def add_output(self, data: bytes) -> None:
        """For what was read from its Pipes, and belongs with its standard error."""
        self._tell_keeper(data)

    def drain_stdout(self) -> None:
        """From now on, all that comes through its Pipes is part of the output."""
        self._tell_keeper(Command.DRAIN_STDOUT)

    def close(self) -> None:
        """Return once every process is gone and the scratch folder is removed."""
        with self._lock:
            if self._closed:
                return
            try:
                if self.ending() is None:
                    self.kill()
                    self._ending, self._over = Ending(None, signal.SIGKILL.value), True
            except HostError:
                self._group.kill_unheld()
            self._closed = True
            self._group.release()
            with self._requests.socket, self._news.socket:
                try:
                    self._requests.socket.shutdown(socket.SHUT_WR)
                    self._last_output = self._requests.receive(bytes)
                    while self._requests.socket.recv(4096):  # until the keeper has exited
                        pass
                except OSError:
                    with contextlib.suppress(OSError):
                        remove_scratch(self._order.scratch)

    def _tell_keeper(self, message: Command | bytes) -> None:
        with self._lock, contextlib.suppress(OSError):  # `ending` tells of a lost keeper
            self._requests.send(message)


def _is_readable(source: socket.socket, wait: float) -> bool:
    events = select.poll()
    with contextlib.suppress(ValueError):  # another thread has just closed the tree
        events.register(source, select.POLLIN)
    return bool(events.poll(wait * 1000))


# A signal must reach a bot's process group, and never another that has since been given its id. The kernel
# gives the id to no other while the first process is unreaped. Its keeper reaps it only once the referee has
# let go. If the keeper is lost, the launcher inherits it, and holds it to the end.


class Group:
    """For any thread. `news` becomes readable when the first process has ended, or the keeper has."""

    def __init__(self, leader: int, news: socket.socket) -> None:
        self._leader = leader
        self._news = select.poll()
        self._news.register(news, select.POLLIN)
        self._lock = threading.Lock()
        self._released = False
        self._pidfd: int | None = None
        with contextlib.suppress(AttributeError, OSError):  # not every Python or container has them
            self._pidfd = os.pidfd_open(leader)

    def send(self, number: int) -> None:
        """Nothing is sent once there is news. Ending the group is then the supervisor's job."""
        with self._lock:
            if not self._released and not self._news.poll(0):
                try:  # noqa: SIM105 - on every move's path, where suppress() would cost as much as the call
                    os.killpg(self._leader, number)
                except (ProcessLookupError, PermissionError):
                    pass

    def kill_unheld(self) -> None:
        """For when the launcher may be lost too. A pidfd names the group, not its id, from Linux 6.9."""
        with self._lock, contextlib.suppress(OSError):
            if self._pidfd is not None:
                signal.pidfd_send_signal(self._pidfd, signal.SIGKILL, None, _PIDFD_SIGNAL_PROCESS_GROUP)

    def release(self) -> None:
        with self._lock:
            pidfd, self._pidfd, self._released = self._pidfd, None, True
            if pidfd is not None:
                os.close(pidfd)
