"""A table in a process of its own, as its parent sees it. `worker.py` is the other end."""

import contextlib
import os
import socket
import subprocess
import sys
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

from referee.bots.store import Store
from referee.replay.lines import Blame, Void
from referee.runner.tables import Ended, Played
from referee.sandbox.isolation import Isolation
from referee.table.job import Job

_SECONDS_TO_STOP = 5


class _Running(NamedTuple):
    process: subprocess.Popen[bytes]
    connection: Connection
    lifeline: int


class TableProcess:
    """The process starts with the first job, and again after it has been lost."""

    def __init__(
        self, name: str, store: Store, isolation: Isolation, core: int | None, folder: Path | None = None
    ) -> None:
        self.name = name
        self.ticket: int | None = None  # of the job that it is playing
        self._setup = (name, store, isolation, core, folder)
        self._running: _Running | None = None

    @property
    def connection(self) -> Connection:
        """Readable when `next_event` has news."""
        assert self._running
        return self._running.connection

    def submit(self, ticket: int, job: Job) -> None:
        if self._running is None:
            self._running = _start()
            self._send(self._setup)
        self.ticket = ticket
        self._send((ticket, job))

    def next_event(self) -> Played | Ended:
        ticket = self.ticket
        assert ticket is not None
        try:
            event: Played | Ended = self.connection.recv()
        except (EOFError, OSError):
            self.ticket = None
            status = self.stop()
            how = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
            return Ended(ticket, self.name, Void(Blame.HOST, f"the process of {self.name} {how}"))
        if isinstance(event, Ended):
            self.ticket = None
        return event

    def stop(self) -> int:
        """End the process, and with it its bots. Returns its exit status."""
        if self._running is None:
            return 0
        process, connection, lifeline = self._running
        if self.ticket is None:
            self._send(None)
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(_SECONDS_TO_STOP)
        self._running = self.ticket = None
        process.kill()
        connection.close()
        os.close(lifeline)
        return process.wait()

    def _send(self, message: object) -> None:
        with contextlib.suppress(ConnectionError):  # a dead process is noticed when it is next read
            self.connection.send(message)


def _start() -> _Running:
    ours, theirs = socket.socketpair()
    their_end, lifeline = os.pipe()
    with ours, theirs, open(their_end, "rb"):
        # -P: a bot's `random.py` in the current folder must not be imported.
        # A new session: Ctrl-C is for the parent, which then ends its tables.
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "referee.runner.worker", str(theirs.fileno()), str(their_end)],
            pass_fds=(theirs.fileno(), their_end),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            start_new_session=True,
        )
        return _Running(process, Connection(ours.detach()), lifeline)
