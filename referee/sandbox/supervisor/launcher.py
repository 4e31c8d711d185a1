"""The launcher: one for each table. It forks a keeper for each bot, until the referee is gone."""

import contextlib
import gc
import os
import signal
import socket
import sys

from referee.sandbox.channel import Channel, Setup
from referee.sandbox.supervisor import keeper
from referee.sandbox.supervisor.confinement import Confinement
from referee.sandbox.supervisor.spawning import SPARED_SIGNALS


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
        _serve(referee.socket, confinement)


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


def _serve(referee: socket.socket, confinement: Confinement) -> None:
    # The kernel reaps the keepers, and wait() returns once the last has ended.
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while descriptors := socket.recv_fds(referee, 1, 2)[1]:
        requests, news = (socket.socket(fileno=descriptor) for descriptor in descriptors)
        with requests, news:
            referee.sendall(b"+")
            try:
                if os.fork() == 0:
                    referee.close()
                    keeper.run(Channel(requests), Channel(news), confinement)
            except OSError as error:
                Channel(requests).send(error)
    with contextlib.suppress(ChildProcessError):
        os.wait()
