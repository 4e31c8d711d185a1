"""The coordinator's side of a cluster. Each busy table has one Dask task open, which brings its games.

Workers are followed as they join, are made ready to take games or refused, and are lost.
"""

from __future__ import annotations

import asyncio
import importlib.metadata
import logging
import queue
import time
from collections import deque
from collections.abc import Callable, Coroutine, Iterator, Mapping, Sequence
from concurrent import futures
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from distributed import Client, Future
from distributed.utils import silence_logging_cmgr

from referee import __version__
from referee.base.errors import HostError
from referee.base.text import printable, quoted
from referee.bots.store import Store
from referee.records.lines import Blame, Conditions, Entrant, Void
from referee.runner.cluster import tasks
from referee.runner.cluster.versions import require_alike, versions_used
from referee.runner.tables import Ended, Played
from referee.runner.venue import Venue
from referee.table.job import Job

_SECONDS_TO_CONNECT = 10
_SECONDS_BETWEEN_ROLL_CALLS = 1


_SECONDS_OF_SILENCE = 60  # Dask keeps a frozen worker for five minutes, and a frozen scheduler for ever
_SECONDS_BEFORE_ASKING_AGAIN = 3
_SECONDS_WITHOUT_WORKERS = 30 * 60  # a batch system can take a while
_ADMISSIONS_AT_ONCE = 8

_SECONDS_FOR_A_STEP = 15 * 60  # such as unpacking every bot's dependencies
_log = logging.getLogger(__name__)


def connect(address: str) -> Client:
    """A `tls://` address takes its certificates from Dask's own configuration."""
    try:
        return Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise HostError(
            f"Cannot reach a Dask scheduler at {quoted(address)}: {printable(str(error)).rstrip('.')}. "
            "Check the address, and that `dask scheduler` runs there."
        ) from error


@contextmanager
def cluster_tables(
    venue: Venue, store: Store, bots: Sequence[Entrant], conditions: Conditions
) -> Iterator[ClusterTables]:
    assert venue.scheduler is not None
    versions = versions_used(store, bots)
    for_workers = Venue(venue.isolation)  # no more than this: a package index may hold a login
    # Dask would log tracebacks of the failures that are told here in words, and of fetches that are given up.
    with silence_logging_cmgr(logging.CRITICAL), closing(connect(venue.scheduler)) as client:
        _loop_of(client).set_exception_handler(lambda _loop, _context: None)
        tables = ClusterTables(Admission(client, store, bots, for_workers, conditions, versions), venue.jobs)
        with closing(tables):
            while not tables.size:
                tables.next_event()
            yield tables


class Admitted(NamedTuple):
    room: Future[tasks.Room]
    tables: int  # none, if others hold all the cores of its host


@dataclass
class Worker:
    address: str
    name: str
    loss: str | None = None  # why it is gone, as its void games will say
    admitted: Admitted | None = None
    refusal: str | None = None
    refused: float = 0
    trial: futures.Future[Admitted] | None = None
    next_trial: float = 0
    last_seen: float = 0  # by the scheduler's clock
    heard: float = 0  # by ours


@dataclass(eq=False)
class _Table:
    worker: Worker
    number: int
    ticket: int | None = None  # None once its job has ended or been given up
    task: Future[list[Played | Ended]] | None = None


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
        self._failure: HostError | None = None  # raised once the games that it cut short are reported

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
            if self._failure:
                raise self._failure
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
        try:
            table.task = _run_on(self._client, table.worker.address, task, room, table.number, *arguments)
            table.task.add_done_callback(lambda _task: self._wake_ups.put(table))
        except Exception as error:
            self._give_up(table.worker, error)

    def _end_task(self, table: _Table) -> None:
        assert table.task
        try:
            events = table.task.result(timeout=_SECONDS_TO_CONNECT)
        except Exception as error:
            self._give_up(table.worker, error)
            return
        self._reporter = table.worker
        self._events += events
        if table.ticket is None or (events and isinstance(events[-1], Ended)):
            table.ticket = table.task = None
            self._busy.remove(table)
            self._free.append(table)
        else:
            self._begin_task(table, tasks.watch)

    def _give_up(self, worker: Worker, error: Exception) -> None:
        """Whatever Dask or the worker raised, a host is to blame. The roll shows if it is the scheduler's."""
        self._call_roll()
        self._roster.drop(worker, f"worker {worker.name} failed: {error!r}")
        self._retire_absent()

    def _call_roll(self) -> None:
        try:
            for worker in () if self._failure else self._roster.refresh():
                assert worker.admitted
                self._free += (_Table(worker, number) for number in range(worker.admitted.tables))
        except HostError as error:
            self._failure = error
        self._retire_absent()
        self._roll_call_due = time.monotonic() + _SECONDS_BETWEEN_ROLL_CALLS

    def _retire_absent(self) -> None:
        for table in (*self._free, *self._busy):
            if table.worker.loss:
                self._retire(table, table.worker.loss)

    def _retire(self, table: _Table, why: str) -> None:
        """It is never busy again, so an answer that comes late is not read."""
        if table not in self._busy:
            self._free.remove(table)
            return
        self._busy.remove(table)
        if table.task:
            with suppress(Exception):  # a client that has lost its scheduler has no tasks left
                table.task.cancel()
        table.task = None
        if table.ticket is not None:
            self._events.append(Ended(table.ticket, table.worker.name, Void(Blame.HOST, why)))


class Roster:
    def __init__(self, admission: Admission, on_news: Callable[[], None]) -> None:
        self._admission = admission
        self._on_news = on_news
        self._workers: dict[str, Worker] = {}
        self._trials = ThreadPoolExecutor(_ADMISSIONS_AT_ONCE)
        self._idle_since: float | None = None

    def close(self) -> None:
        self._drop_all("the referee was stopped")
        self._trials.shutdown(cancel_futures=True)

    def refresh(self) -> list[Worker]:
        """Those that have been admitted since the last call. Raises HostError if none can be hoped for."""
        self._take_attendance()
        admitted = [worker for worker in self._workers.values() if self._advance(worker)]
        self._require_hope()
        return admitted

    def drop(self, worker: Worker, why: str) -> None:
        """Forget a worker. If it is in fact still there, it is met as a new one."""
        if not worker.loss:
            worker.loss, worker.admitted = why, None
            del self._workers[worker.address]

    def _drop_all(self, why: str) -> None:
        for worker in list(self._workers.values()):
            self.drop(worker, why)

    def _take_attendance(self) -> None:
        present, now = _workers_of(self._admission.client), time.monotonic()
        if present is None:
            self._drop_all("the connection to the Dask scheduler was lost")
            raise HostError("The connection to the Dask scheduler is lost. Check that it runs.")
        for address, details in present.items():
            worker = self._workers.setdefault(address, Worker(address, printable(str(details["name"]))))
            if details["last_seen"] != worker.last_seen:
                worker.last_seen, worker.heard = details["last_seen"], now
        for worker in list(self._workers.values()):
            if worker.address not in present or now - worker.heard > _SECONDS_OF_SILENCE:
                self.drop(worker, f"worker {worker.name} was lost")

    def _advance(self, worker: Worker) -> bool:
        """Begin or conclude a worker's admission. True if it has just been admitted."""
        if worker.admitted or worker.refusal or time.monotonic() < worker.next_trial:
            return False
        if worker.trial is None:
            worker.trial = self._trials.submit(self._admission.admit, worker.address, lambda: not worker.loss)
            worker.trial.add_done_callback(lambda _trial: self._on_news())
        if not worker.trial.done():
            return False
        trial, worker.trial = worker.trial, None
        if error := trial.exception():
            worker.refusal = f"Worker {worker.name} is refused: {printable(str(error) or repr(error))}"
            worker.refused = time.monotonic()
            _log.warning(worker.refusal)
        elif trial.result().tables:
            worker.admitted = trial.result()
        else:
            if not worker.next_trial:
                _log.warning("Worker %s waits: other tables hold all the cores of its host.", worker.name)
            worker.next_trial = time.monotonic() + _SECONDS_BEFORE_ASKING_AGAIN
        return worker.admitted is not None

    def _require_hope(self) -> None:
        workers = self._workers.values()
        if any(worker.admitted for worker in workers):
            self._idle_since = None
        # One that has not been heard since may only have been cut off, and may come back.
        elif workers and all(worker.refusal and worker.heard > worker.refused for worker in workers):
            raise HostError(f"No worker can take games. {next(iter(workers)).refusal}")
        elif self._idle_since is None:
            self._idle_since = time.monotonic()
            if not workers:
                _log.warning("Waiting for a worker to join the cluster.")
        elif time.monotonic() - self._idle_since > _SECONDS_WITHOUT_WORKERS:
            raise HostError(f"No worker has been ready for {_SECONDS_WITHOUT_WORKERS // 60} minutes.")


@dataclass(frozen=True)
class Admission:
    client: Client
    store: Store
    bots: Sequence[Entrant]
    venue: Venue
    conditions: Conditions
    versions: Mapping[str, str]  # that the bots use here

    def admit(self, address: str, is_present: Callable[[], bool]) -> Admitted:
        """Raises whatever went wrong on the worker."""

        def result(step: Coroutine[Any, Any, Any]) -> Any:
            """Dask would wait for ever for a worker that has left, or for a silent scheduler."""
            outcome = asyncio.run_coroutine_threadsafe(step, _loop_of(self.client))
            deadline = time.monotonic() + _SECONDS_FOR_A_STEP
            while is_present() and time.monotonic() < deadline:
                if futures.wait([outcome], timeout=1).done:
                    return outcome.result()
            outcome.cancel()
            raise HostError("it stopped answering.")

        def call(task: Callable[..., Any], *arguments: object) -> Any:
            future = _run_on(self.client, address, task, *arguments)
            return result(self.client.gather([future], asynchronous=True))[0]

        def send(data: bytes) -> Any:
            return result(self.client.scatter(data, [address], hash=False, direct=False, asynchronous=True))

        try:
            # Not one of our own functions, which another version may lack.
            version = call(importlib.metadata.version, "durak-referee")
        except ImportError:
            raise HostError("durak-referee is not installed there.") from None
        if version != __version__:
            raise HostError(f"it has durak-referee {version}, and this is {__version__}. Install the same.")
        process = call(tasks.process_id)
        for digest in call(tasks.missing_bots, sorted({bot.digest for bot in self.bots})):
            call(tasks.keep_bot, digest, send(self.store.pack(digest)))
        if problem := call(tasks.host_problem, self.bots, self.venue, self.conditions):
            raise HostError(problem)
        require_alike(call(tasks.versions, self.bots), self.versions)
        room = _run_on(self.client, address, tasks.Room, process, self.venue, self.conditions)
        return Admitted(room, call(tasks.count_tables, room))


def _loop_of(client: Any) -> asyncio.AbstractEventLoop:
    """It is that client's alone, in a thread of its own."""
    loop: asyncio.AbstractEventLoop = client.loop.asyncio_loop
    return loop


def _workers_of(client: Client) -> dict[str, Any] | None:
    """None without the scheduler. Not `scheduler_info`, whose answer can be old, or lack the workers."""
    if client.status == "running" and (scheduler := client.scheduler):
        with suppress(OSError, RuntimeError):  # the second is from a client that closes meanwhile
            answer = client.sync(scheduler.identity, n_workers=-1, callback_timeout=_SECONDS_OF_SILENCE)
            return dict(answer["workers"])
    return None


def _run_on(client: Client, address: str, task: Callable[..., Any], *arguments: object) -> Future[Any]:
    """Tied to one worker, so that Dask does not run it a second time elsewhere if that worker is lost."""
    future: Future[Any] = client.submit(task, *arguments, workers=[address], pure=False)
    return future
