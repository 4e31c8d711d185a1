"""Tables on this machine, each in its own process and on its own core.

The standard process pools would not do. They cannot report each game as it ends, and one dead worker breaks
all their work.
"""

from collections import deque
from contextlib import ExitStack
from multiprocessing.connection import wait
from pathlib import Path
from typing import Self

from referee.bots.store import Store
from referee.runner.capacity import claimed_core, shared_core
from referee.runner.table_process import TableProcess
from referee.runner.tables import Ended, Played
from referee.sandbox.isolation import Isolation
from referee.table.job import Job


class LocalPool:
    """Seats its tables as jobs come. They write each game move by move under `folder`, if it is given."""

    def __init__(self, size: int, store: Store, isolation: Isolation, folder: Path | None = None) -> None:
        self.size = size
        self._store, self._isolation, self._folder = store, isolation, folder
        self._tables: deque[TableProcess] = deque()
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self._cleanup.close()

    def has_room(self) -> bool:
        return len(self._busy()) < self.size

    def submit(self, ticket: int, job: Job) -> None:
        idle = next((table for table in self._tables if table.ticket is None), None)
        (idle or self._new_table()).submit(ticket, job)

    def next_event(self) -> Played | Ended:
        self._tables.rotate()  # so that a quick table cannot starve the others
        busy = self._busy()
        ready = wait([table.connection for table in busy])
        return next(table for table in busy if table.connection in ready).next_event()

    def cancel(self, ticket: int) -> None:
        for table in self._tables:
            if table.ticket == ticket:
                table.stop()

    def shrink(self) -> None:
        self.size = max(1, self.size - 1)

    def _busy(self) -> list[TableProcess]:
        return [table for table in self._tables if table.ticket is not None]

    def _new_table(self) -> TableProcess:
        number = len(self._tables)
        core = self._cleanup.enter_context(claimed_core())
        if core is None:
            core = shared_core(number)
        table = TableProcess(f"table-{number + 1}", self._store, self._isolation, core, self._folder)
        self._cleanup.callback(table.stop)
        self._tables.append(table)
        return table
