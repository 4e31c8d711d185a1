"""The coordinator's side of a cluster. Each busy table has one Dask task open, which brings its games."""

import contextlib
import queue
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from distributed import Client, Future

from referee.base.errors import HostError
from referee.base.text import printable, quoted
from referee.bots.store import Store
from referee.replay.lines import Blame, Conditions, Entrant, Void
from referee.runner.cluster import tasks
from referee.runner.cluster.admission import Admission, run_on
from referee.runner.cluster.roster import Roster, Worker
from referee.runner.cluster.versions import versions_used
from referee.runner.executor import Ended, Played
from referee.runner.venue import Venue
from referee.table.job import Job

_SECONDS_TO_CONNECT = 10
_SECONDS_BETWEEN_ROLL_CALLS = 1


def connect(address: str) -> Client:
    """A `tls://` address takes its certificates from Dask's own configuration."""
    try:
        return Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise HostError(
            f"Cannot reach a Dask scheduler at {quoted(address)}: {printable(str(error)).rstrip('.')}. "
            "Check the address, and that `dask scheduler` runs there."
        ) from error


@contextlib.contextmanager
def cluster_tables(
    venue: Venue, store: Store, bots: Sequence[Entrant], conditions: Conditions
) -> Iterator["ClusterTables"]:
    assert venue.scheduler is not None
    versions = versions_used(store, bots)
    for_workers = Venue(venue.isolation)  # no more than this: a package index may hold a login
    with contextlib.closing(connect(venue.scheduler)) as client:
        tables = ClusterTables(Admission(client, store, bots, for_workers, conditions, versions), venue.jobs)
        with contextlib.closing(tables):
            while not tables.size:
                tables.next_event()
            yield tables


@dataclass(eq=False)
class _Table:
    worker: Worker
    number: int
    ticket: int | None = None  # None once its job has ended or been given up
    task: "Future[list[Played | Ended]] | None" = None


class ClusterTables:
    def __init__(self, admission: Admission, most: int | None) -> None:
        self._client = admission.client
        self._most = most
        self._wake_ups: queue.SimpleQueue[_Table | None] = queue.SimpleQueue()
        self._roster = Roster(admission, on_news=lambda: self._wake_ups.put(None))
        self._free: deque[_Table] = deque()
        self._busy: set[_Table] = set()
        self._events: deque[Played | Ended] = deque()
        self._reporter: Worker | None = None
        self._roll_call_due = 0.0

    def close(self) -> None:
        self._roster.close()

    @property
    def size(self) -> int:
        seated = len(self._free) + len(self._busy)
        return min(seated, self._most or seated)

    def has_room(self) -> bool:
        return len(self._busy) < self.size

    def submit(self, ticket: int, job: Job) -> None:
        table = self._free.popleft()
        table.ticket = ticket
        self._busy.add(table)
        self._begin_task(table, tasks.play, ticket, job)

    def next_event(self) -> Played | Ended | None:
        if not self._events:
            try:
                table = self._wake_ups.get(timeout=max(0, self._roll_call_due - time.monotonic()))
            except queue.Empty:
                table = None
            if table in self._busy:
                assert table
                self._end_task(table)
            if table is None or time.monotonic() >= self._roll_call_due:
                self._call_roll()
        return self._events.popleft() if self._events else None

    def cancel(self, ticket: int) -> None:
        for table in self._busy:
            if table.ticket == ticket:
                table.ticket = None

    def shrink(self) -> None:
        """The host that is short of memory is the one that has just reported, so it gives up a table."""
        own = [table for table in (*self._free, *self._busy) if table.worker is self._reporter]
        if len(own) > 1:
            self._retire(own[0], "its table was given up for lack of memory")

    def _begin_task(self, table: _Table, task: Callable[..., Any], *arguments: object) -> None:
        assert table.worker.admitted
        room = table.worker.admitted.room
        table.task = run_on(self._client, table.worker.address, task, room, table.number, *arguments)
        table.task.add_done_callback(lambda _task: self._wake_ups.put(table))

    def _end_task(self, table: _Table) -> None:
        assert table.task
        try:
            events = table.task.result(timeout=_SECONDS_TO_CONNECT)
        except Exception as error:  # whatever Dask or the worker raised, the host is to blame
            self._roster.drop(table.worker)
            self._retire_absent(f"failed: {error!r}")
            return
        self._reporter = table.worker
        self._events += events
        if table.ticket is None or (events and isinstance(events[-1], Ended)):
            table.ticket = table.task = None
            self._busy.remove(table)
            self._free.append(table)
        else:
            self._begin_task(table, tasks.watch)

    def _call_roll(self) -> None:
        for worker in self._roster.refresh():
            assert worker.admitted
            self._free += (_Table(worker, number) for number in range(worker.admitted.tables))
        self._retire_absent("was lost")
        self._roll_call_due = time.monotonic() + _SECONDS_BETWEEN_ROLL_CALLS

    def _retire_absent(self, what: str) -> None:
        for table in (*self._free, *self._busy):
            if not table.worker.is_present:
                self._retire(table, f"worker {table.worker.name} {what}")

    def _retire(self, table: _Table, why: str) -> None:
        if table not in self._busy:
            self._free.remove(table)
            return
        assert table.task
        self._busy.remove(table)
        table.task.cancel()
        table.task = None
        if table.ticket is not None:
            self._events.append(Ended(table.ticket, table.worker.name, Void(Blame.HOST, why)))
