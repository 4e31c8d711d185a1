"""Executors, which run jobs at tables, and how many tables this machine can seat.

This machine's executor gives each table its own process (worker.py) and its own core. The standard process
pools would not do. They cannot report each game as it ends, and one dead worker breaks all their work.
"""

from __future__ import annotations

import contextlib
import math
import os
import re
import signal
import socket
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import NamedTuple, Protocol, TypeVar

from referee.base.errors import HostError
from referee.base.limits import MIB, Limits
from referee.bots.store import Store
from referee.records.lines import Blame, Conditions, Void
from referee.runner.check_report import CheckReport
from referee.sandbox.isolation import Isolation
from referee.table.job import Job

_T = TypeVar("_T")

_SECONDS_TO_STOP = 5
_SECONDS_BETWEEN_LOOKS = 0.05
_ERRAND = -1  # in place of a ticket

_WORKER_MEMORY = 100 * MIB
_CGROUPS = Path("/sys/fs/cgroup")
_MEMBERSHIPS = Path("/proc/self/cgroup")


class Played(NamedTuple):
    """A game has ended. Its lines are still to be checked."""

    ticket: int
    body: bytes
    outputs: tuple[bytes, ...]


class Ended(NamedTuple):
    """The last word on a job. Its table is free again."""

    ticket: int
    worker: str
    failure: Void | None = None  # set if the table failed outside a game, or was lost


class TableSetup(NamedTuple):
    name: str
    store: Store
    isolation: Isolation
    core: int | None
    folder: Path | None  # for the games in progress


class Executor(Protocol):
    """How the coordinator sees its tables, whether they are on this machine or on a cluster."""

    @property
    def size(self) -> int:
        """How many jobs can run at once."""

    def has_room(self) -> bool: ...

    def submit(self, ticket: int, job: Job) -> None: ...

    def next_event(self) -> Played | Ended | None:
        """Wait for news. None means only that there may be room now, as when a worker has joined."""

    def cancel(self, ticket: int) -> None:
        """Give up on a job. What it still reports will be dropped."""

    def shrink(self) -> None:
        """Go on with one table fewer, if there is more than one."""


class TablePool:
    """This machine's tables, seated as they are needed: for jobs, for checks, or for a cluster's coordinator.

    They write each game move by move under `folder`, if it is given. Their names begin with `prefix`.
    """

    def __init__(
        self, size: int, store: Store, isolation: Isolation, folder: Path | None = None, prefix: str = ""
    ) -> None:
        self.size = size
        self.at_close = contextlib.ExitStack()
        self._setup = TableSetup(f"{prefix}table", store, isolation, None, folder)
        self._tables: deque[TableProcess] = deque()
        self._free_to_check: list[TableProcess] = []
        self._lock = threading.Lock()

    def close(self) -> None:
        self.at_close.close()

    @property
    def is_idle(self) -> bool:
        return not self._busy()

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

    def check(self, digest: str, conditions: Conditions) -> CheckReport:
        """For up to `size` threads at once. Each gets a table, so no bot waits on another's check."""
        from referee.runner.check import check_bot  # a night's tables should not wait for these imports
        from referee.runner.venue import Venue

        with self._lock:
            table = self._free_to_check.pop() if self._free_to_check else self._new_table()
        try:
            return table.run(
                partial(check_bot, self._setup.store, digest, conditions, Venue(self._setup.isolation))
            )
        finally:
            self._free_to_check.append(table)

    def on_free_cores(self) -> list[TableProcess]:
        """Seat as many tables as can have a core to themselves, for the caller to give jobs to."""
        while len(self._tables) < self.size:
            if (core := self.at_close.enter_context(claimed_core())) is None:
                break
            self._seat(core)
        return list(self._tables)

    def _busy(self) -> list[TableProcess]:
        return [table for table in self._tables if table.ticket is not None]

    def _new_table(self) -> TableProcess:
        return self._seat(self.at_close.enter_context(core_for_table(len(self._tables))))

    def _seat(self, core: int | None) -> TableProcess:
        name = f"{self._setup.name}-{len(self._tables) + 1}"
        table = TableProcess(self._setup._replace(name=name, core=core))
        self.at_close.callback(table.stop)
        self._tables.append(table)
        return table


class _Running(NamedTuple):
    process: subprocess.Popen[bytes]
    connection: Connection
    lifeline: int


class TableProcess:
    """The process starts with the first job, and again after it has been lost."""

    def __init__(self, setup: TableSetup) -> None:
        self.name = setup.name
        self.ticket: int | None = None  # of the job that it is playing
        self._setup = setup
        self._running: _Running | None = None

    @property
    def connection(self) -> Connection:
        """Readable when `next_event` has news."""
        assert self._running
        return self._running.connection

    def submit(self, ticket: int, job: Job) -> None:
        self._ensure_running()
        self.ticket = ticket
        self._send((ticket, job))

    def run(self, errand: Callable[[], _T], look: Callable[[], None] = lambda: None) -> _T:
        """Call `errand` in its process, and meanwhile `look` here, which may raise to end both.

        If the errand fails, that raises HostError.
        """
        self._ensure_running()
        self.ticket = _ERRAND
        try:
            self._send(errand)
            while not self.connection.poll(_SECONDS_BETWEEN_LOOKS):
                look()
        except BaseException:
            self.stop()
            raise
        try:
            answer: _T | Void = self.connection.recv()
        except (EOFError, OSError):
            answer = self._lost()
        self.ticket = None
        if isinstance(answer, Void):
            raise HostError(f"{answer.detail[:1].upper()}{answer.detail[1:].rstrip('.')}.")
        return answer

    def next_event(self) -> Played | Ended:
        ticket = self.ticket
        assert ticket is not None
        try:
            event: Played | Ended = self.connection.recv()
        except (EOFError, OSError):
            self.ticket = None
            return Ended(ticket, self.name, self._lost())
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
        if process.returncode is None:  # its id is still ours. The group may hold an installer of packages
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
        connection.close()
        os.close(lifeline)
        return process.wait()

    def _ensure_running(self) -> None:
        if self._running is None:
            self._running = _start()
            self._send(self._setup)

    def _lost(self) -> Void:
        status = self.stop()
        how = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
        return Void(Blame.HOST, f"the process of {self.name} {how}")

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


# How many tables this machine can seat, and on which cores.


def table_count(limits: Limits, most: int | None = None, seats: int = 2) -> int:
    """One table for each core, as far as the free memory holds a bot at its limit in each seat."""
    by_memory = _free_memory() // (seats * limits.memory + _WORKER_MEMORY)
    count = int(max(1, min(len(_cores()), _cpu_quota(), by_memory)))
    return min(count, most or count)


@contextlib.contextmanager
def claimed_core() -> Iterator[int | None]:
    """A core that no other table on this host holds, or None if there is none left.

    The claim is an abstract socket's name, which the kernel frees however its holder ends.
    """
    for core in _cores() if sys.platform == "linux" else ():
        with socket.socket(socket.AF_UNIX) as claim:
            try:
                claim.bind(f"\0durak-referee/core/{core}")
            except OSError:
                continue
            yield core
            return
    yield None


@contextlib.contextmanager
def core_for_table(number: int = 0) -> Iterator[int | None]:
    """One of its own, or else a shared one. Sharing is slow but fair: the wait is not charged."""
    with claimed_core() as core:
        if core is None and sys.platform == "linux":
            cores = _cores()
            core = cores[number % len(cores)]
        yield core


def pin_to(core: int | None) -> None:
    """Pin the calling thread, and the threads that it starts from now on."""
    if core is not None:
        os.sched_setaffinity(0, {core})


def _cores() -> list[int]:
    """Ours to use. Second hardware threads come last, since they slow their siblings."""
    if sys.platform != "linux":
        return list(range(os.cpu_count() or 1))

    def is_second_thread(core: int) -> bool:
        siblings = _numbers_in(Path(f"/sys/devices/system/cpu/cpu{core}/topology/thread_siblings_list"))
        return core != min(siblings, default=core)

    return sorted(os.sched_getaffinity(0), key=lambda core: (is_second_thread(core), core))


def _cpu_quota() -> float:
    """A container may see every core and yet be allowed the time of only a few."""
    quotas = [math.inf]
    for folder in _our_cgroups("cpu"):
        quota = _numbers_in(folder / "cpu.max") or [
            *_numbers_in(folder / "cpu.cfs_quota_us"),
            *_numbers_in(folder / "cpu.cfs_period_us"),
        ]
        if len(quota) == 2 and quota[0] > 0:
            quotas.append(quota[0] // quota[1])
    return min(quotas)


def _free_memory() -> float:
    available = re.search(r"MemAvailable:\s*(\d+) kB", _text_of(Path("/proc/meminfo")))
    free = (
        int(available[1]) * 1024
        if available
        else os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2
    )
    files = [
        folder / name for folder in _our_cgroups("memory") for name in ("memory.max", "memory.limit_in_bytes")
    ]
    return min([free, *(limit for file in files for limit in _numbers_in(file))])


def _our_cgroups(controller: str) -> Iterator[Path]:
    """Ours and all above it, in version 1 or 2. Slurm and systemd set their limits on one of those above."""
    for controllers, path in re.findall(r"^\d+:([^:]*):/(.*)$", _text_of(_MEMBERSHIPS), re.MULTILINE):
        if not controllers or controller in controllers.split(","):
            top = _CGROUPS / controller if controllers else _CGROUPS
            yield from (top / folder for folder in (Path(path), *Path(path).parents))


def _numbers_in(path: Path) -> list[int]:
    return [int(digits) for digits in re.findall(r"(?<!\d)-?\d+", _text_of(path))]


def _text_of(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""
