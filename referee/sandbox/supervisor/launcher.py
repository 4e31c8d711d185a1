"""The launcher: one for each table. It forks a keeper for each bot, until the referee is gone.

It also clears up after a keeper that is killed, whose processes it inherits.
"""

import contextlib
import gc
import os
import select
import signal
import socket
import sys

from referee.sandbox import family
from referee.sandbox.channel import Channel, Setup
from referee.sandbox.removal import remove_scratch
from referee.sandbox.supervisor import deaths, keeper
from referee.sandbox.supervisor.confinement import SPARED_SIGNALS, Confinement

_LONGEST_PATH = 4096


def main() -> None:
    """Standard input is the channel to the referee."""
    referee = Channel(socket.socket(fileno=0))
    _settle_signals()
    with contextlib.suppress(ConnectionError):
        setup = referee.receive(Setup)
        try:
            if setup.core is not None and sys.platform == "linux":
                _pin(setup.core)
            confinement = Confinement(setup)
        except OSError as error:
            referee.send(error)
            return
        referee.send(confinement.layers)
        gc.freeze()  # or a collection in a keeper would copy every page
        _Keepers(referee.socket, confinement).serve()


def _settle_signals() -> None:
    """Undo whatever the referee inherited. Outlast a shutdown's signals, so as to clean up after it."""
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}:
        signal.signal(number, signal.SIG_IGN if number in SPARED_SIGNALS else signal.SIG_DFL)


def _pin(core: int) -> None:
    try:
        os.sched_setaffinity(0, {core})
    except (OSError, ValueError) as error:
        raise OSError(f"core {core} is not available") from error


class _Keepers:
    def __init__(self, referee: socket.socket, confinement: Confinement) -> None:
        self._referee = referee
        self._confinement = confinement
        self._deaths = deaths.open_pipe()
        self._scratches: dict[int, str] = {}  # of each keeper that lives
        self._abandoned: list[str] = []

    def serve(self) -> None:
        """Return once the referee has let go, and nothing is left of any keeper or bot."""
        with contextlib.suppress(ConnectionError):
            while True:
                if self._deaths in select.select([self._referee.fileno(), self._deaths], [], [])[0]:
                    self._bury()
                else:
                    self._start_keeper()
        while self._scratches:
            self._bury()
        while self._kill_orphans():
            os.wait()
        for scratch in self._abandoned:
            with contextlib.suppress(OSError):
                remove_scratch(scratch)

    def _start_keeper(self) -> None:
        scratch, descriptors, _, _ = socket.recv_fds(self._referee, _LONGEST_PATH, 2)
        if not descriptors:
            raise ConnectionError
        requests, news = (socket.socket(fileno=descriptor) for descriptor in descriptors)
        with requests, news:
            self._referee.sendall(b"+")
            try:
                if (pid := os.fork()) == 0:
                    self._referee.close()
                    keeper.run(Channel(requests), Channel(news), self._confinement)
                self._scratches[pid] = os.fsdecode(scratch)
            except OSError as error:
                Channel(requests).send(error)

    def _bury(self) -> None:
        """Wait for a death. A group's leader stays a zombie, as the referee may be about to signal its id."""
        os.read(self._deaths, 4096)
        for pid in list(self._scratches):
            ended, status = os.waitpid(pid, os.WNOHANG)
            if ended:
                scratch = self._scratches.pop(pid)
                self._abandoned += [scratch] if status else []
        for orphan in self._kill_orphans():
            if os.getpgid(orphan) != orphan:
                os.waitpid(orphan, os.WNOHANG)

    def _kill_orphans(self) -> set[int]:
        orphans = set(family.children(os.getpid())).difference(self._scratches)
        for orphan in orphans:
            deaths.kill(orphan)
        return orphans
