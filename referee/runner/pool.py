"""Tables on this machine: one worker process for each.

The standard process pools would not do. They cannot report each game as it ends, and one dead worker breaks
all their work.
"""

import contextlib
import itertools
import os
import socket
import subprocess
import sys
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Self

from referee.bots.store import Store
from referee.replay.lines import Blame, Void
from referee.runner.capacity import claimed_core, shared_core
from referee.runner.tables import Ended, Played
from referee.sandbox.isolation import Isolation
from referee.table.job import Job

_SECONDS_TO_STOP = 5


class _Worker:
    def __init__(self, number: int, store: Store, isolation: Isolation, folder: Path | None) -> None:
        self.name = f"table-{number + 1}"
        self.number = number
        self.ticket: int | None = None
        with contextlib.ExitStack() as cleanup:
            core = cleanup.enter_context(claimed_core())
            ours, theirs = socket.socketpair()
            self.connection = cleanup.enter_context(Connection(ours.detach()))
            lifeline, our_end = os.pipe()
            cleanup.callback(os.close, our_end)
            with theirs, open(lifeline, "rb"):
                # -P: a bot's `random.py` in the current folder must not be imported.
                # A new session: Ctrl-C is for the coordinator, which then ends the workers.
                self._process = subprocess.Popen(
                    [
                        sys.executable,
                        "-P",
                        "-m",
                        "referee.runner.worker",
                        str(theirs.fileno()),
                        str(lifeline),
                    ],
                    pass_fds=(theirs.fileno(), lifeline),
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    start_new_session=True,
                )
            self.send((self.name, store, isolation, shared_core(number) if core is None else core, folder))
            self._cleanup = cleanup.pop_all()

    def send(self, message: object) -> None:
        with contextlib.suppress(ConnectionError):  # a dead worker is noticed when it is next read
            self.connection.send(message)

    def ask_to_stop(self) -> None:
        if self.ticket is None:
            self.send(None)
        else:
            self._process.kill()

    def wait(self) -> int:
        try:
            return self._process.wait(_SECONDS_TO_STOP)
        except subprocess.TimeoutExpired:
            self._process.kill()
            return self._process.wait()
        finally:
            self._cleanup.close()


class LocalPool:
    """Starts its workers as jobs come. They write each game move by move under `folder`, if it is given."""

    def __init__(self, size: int, store: Store, isolation: Isolation, folder: Path | None = None) -> None:
        self.size = size
        self._setup = (store, isolation, folder)
        self._workers: list[_Worker] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self._stop(list(self._workers))

    def has_room(self) -> bool:
        return len(self._busy()) < self.size

    def submit(self, ticket: int, job: Job) -> None:
        worker = next((worker for worker in self._workers if worker.ticket is None), None)
        if worker is None:
            taken = {worker.number for worker in self._workers}
            worker = _Worker(
                next(number for number in itertools.count() if number not in taken), *self._setup
            )
            self._workers.append(worker)
        worker.ticket = ticket
        worker.send((ticket, job))

    def next_event(self) -> Played | Ended:
        busy = self._busy()
        ready = wait([worker.connection for worker in busy])
        worker = next(worker for worker in busy if worker.connection in ready)
        # To the back of the line, so that a quick table cannot starve the others.
        self._workers.remove(worker)
        self._workers.append(worker)
        try:
            event: Played | Ended = worker.connection.recv()
        except (EOFError, OSError):
            return self._bury(worker)
        if isinstance(event, Ended):
            worker.ticket = None
        return event

    def cancel(self, ticket: int) -> None:
        self._stop([worker for worker in self._workers if worker.ticket == ticket])

    def shrink(self) -> None:
        self.size = max(1, self.size - 1)

    def _busy(self) -> list[_Worker]:
        return [worker for worker in self._workers if worker.ticket is not None]

    def _bury(self, worker: _Worker) -> Ended:
        assert worker.ticket is not None
        self._workers.remove(worker)
        status = worker.wait()
        how = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
        return Ended(worker.ticket, worker.name, Void(Blame.HOST, f"the worker of {worker.name} {how}"))

    def _stop(self, workers: list[_Worker]) -> None:
        for worker in workers:
            self._workers.remove(worker)
            worker.ask_to_stop()
        for worker in workers:
            worker.wait()
