"""The keeper: one for each bot. It starts the bot, drains its output, and clears up after it.

Only a bounded part of the output is kept. The referee sends the keeper commands. When the referee closes the
channel, or dies, the tree is ended.
"""

import contextlib
import os
import select
import signal
import socket
import sys
from typing import NoReturn

from referee.sandbox import family
from referee.sandbox.channel import Channel, Command, Ending, Order, Started
from referee.sandbox.linux import cgroup, gate
from referee.sandbox.supervisor import deaths
from referee.sandbox.supervisor.confinement import Confinement, spawn

_GULP = 1 << 20  # no less than a pipe holds


def run(requests: Channel, news: Channel, confinement: Confinement) -> NoReturn:
    """The whole life of a keeper. `news` carries one message, the tree's Ending."""
    try:
        requests.send(_keep(requests, news, confinement))
    except OSError as error:
        with contextlib.suppress(OSError):
            requests.send(error)
    except BaseException:
        _give_up()
    finally:
        os._exit(0)


def _give_up() -> NoReturn:
    """End as if killed. The referee may still signal the group, so reaping it is left to the launcher."""
    try:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(1)


def _keep(requests: Channel, news: Channel, confinement: Confinement) -> bytes:
    """Return the last of the output, once nothing is left of the tree."""
    # The bot inherits its standard streams, and no other descriptor of ours.
    os.set_inheritable(os.open(os.devnull, os.O_RDONLY), True)
    for channel in (requests, news):
        channel.socket.set_inheritable(False)
    order = requests.receive(Order)
    pipes = socket.recv_fds(requests.socket, 1, 3)[1] if order.has_pipes else []
    for pipe in pipes:
        os.set_inheritable(pipe, False)
    with contextlib.ExitStack() as cleanup:
        confinement.make_folders(order, cleanup)
        tree = _Tree(order, confinement, news, pipes)
        cleanup.callback(tree.end)
        try:
            requests.send(Started(os.getpid(), tree.pid))
            tree.watch(requests)
        except ConnectionError:
            pass  # the referee has let go
        except Exception:
            tree.kill()
            _give_up()
    return tree.output.take()


class _Tree:
    """A bot's processes, as their ancestor sees them."""

    def __init__(self, order: Order, confinement: Confinement, news: Channel, pipes: list[int]) -> None:
        self._news = news
        self._cgroup = order.cgroup
        self._scratch = order.scratch
        self._call_names = confinement.call_names
        self._ended = False
        self._reaped = False
        self._deaths = deaths.open_pipe()
        self._stderr, stderr = os.pipe()
        stdin, stdout, self._stdout = pipes or (os.dup(0), os.dup(stderr), -1)
        self.output = Output(order.limits.output)
        self.pid, self._listener = spawn(order, confinement, (stdin, stdout, stderr))
        for stream in (stdin, stdout, stderr):
            os.close(stream)
        self._events = select.poll()

    def watch(self, requests: Channel) -> None:
        """Return when the referee has closed its channel."""
        for source in (requests.socket, self._deaths, self._listener):
            if source is not None:
                self._events.register(source, select.POLLIN)
        self._follow(self._stderr)
        while True:
            for source, event in self._events.poll():
                if source == self._deaths:
                    os.read(source, 4096)
                    self._reap()
                elif source == self._listener and event & select.POLLIN:
                    gate.answer(source, self._call_names, self.pid, self._scratch)
                elif source == requests.socket.fileno():
                    if not requests.socket.recv(1, socket.MSG_PEEK):
                        return
                    self._obey(requests)
                elif source == self._listener or source in self.output.drain():
                    self._events.unregister(source)

    def kill(self) -> None:
        if not self._reaped:
            deaths.kill(self.pid)

    def end(self) -> None:
        """Kill every process, and wait until all are gone."""
        self.kill()
        with contextlib.suppress(ChildProcessError):
            while True:
                if os.waitpid(-1, os.WNOHANG)[0] == 0:
                    for stray in family.children(os.getpid()):  # without seccomp, one can leave the group
                        deaths.kill(stray)
                    os.wait()

    def _obey(self, requests: Channel) -> None:
        match requests.receive(object):
            case Command.TAKE_OUTPUT:
                requests.send(self.output.take())
            case Command.DRAIN_STDOUT:
                self._follow(self._stdout)
            case bytes(data):
                self.output.add(data)

    def _follow(self, pipe: int) -> None:
        self.output.follow(pipe)
        self._events.register(pipe, select.POLLIN)

    def _reap(self) -> None:
        """Collect one process that has ended. The end of the first process is the end of the tree."""
        if self._ended or not (death := self._next_death()):
            return
        pid, code = death
        if pid != self.pid:
            # Come back for more, but only after a look at the referee's channel.
            os.kill(os.getpid(), signal.SIGCHLD)
            return
        self._ended = True
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)
        starved = self._cgroup is not None and cgroup.ran_out_of_memory(self._cgroup)
        self._news.send(Ending(code, None, starved) if code >= 0 else Ending(None, -code, starved))
        self._news.socket.close()  # wakes every thread that waits for the news

    def _next_death(self) -> tuple[int, int] | None:
        """A child's id, and its exit status or negated signal."""
        if sys.platform != "linux":  # the waitid of macOS reports a paused child as well
            pid, status = os.waitpid(-1, os.WNOHANG)
            self._reaped = pid == self.pid
            return (pid, os.waitstatus_to_exitcode(status)) if pid else None
        if not (death := os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)):
            return None
        # The first process stays a zombie, so that the id of its group goes to no other.
        if death.si_pid != self.pid:
            os.waitpid(death.si_pid, 0)
        return death.si_pid, death.si_status if death.si_code == os.CLD_EXITED else -death.si_status


class Output:
    """Past the limit it keeps the beginning and the end, where a crash leaves its last words."""

    def __init__(self, limit: int) -> None:
        self._pipes: list[int] = []
        self._limit = limit
        self._head = bytearray()
        self._tail = bytearray()
        self._size = 0

    def follow(self, pipe: int) -> None:
        os.set_blocking(pipe, False)
        self._pipes.insert(0, pipe)  # standard error comes first and is read last, as it has the last words

    def drain(self) -> list[int]:
        """Empty the pipes. Return those to which nobody can write any more."""
        ended = []
        for pipe in self._pipes:
            with contextlib.suppress(BlockingIOError):
                self.add(data := os.read(pipe, _GULP))
                if not data:
                    ended.append(pipe)
        return ended

    def add(self, data: bytes) -> None:
        self._size += len(data)
        room = self._limit // 2 - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        del self._tail[: max(0, len(self._head) + len(self._tail) - self._limit)]

    def take(self) -> bytes:
        """What was written since the last call, in at most `limit` bytes."""
        self.drain()
        if self._size > self._limit:
            notice = f"\n[... cut here: {self._size:,} bytes were written in all ...]\n".encode()
            self._tail[: len(notice)] = notice[: len(self._tail)]
        kept = bytes(self._head + self._tail)
        self._head, self._tail, self._size = bytearray(), bytearray(), 0
        return kept
