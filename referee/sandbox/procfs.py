"""Reads /proc quickly, to follow a tree's processes and threads, and the CPU time of all, dead or alive.

A process or thread may vanish at any moment, and then its files read as empty.
"""

import os
import time
from dataclasses import dataclass
from typing import NamedTuple

from referee.base.limits import KIB

# What a vanished or hidden process gives. Any other error is the host's, and is raised.
GONE = (FileNotFoundError, NotADirectoryError, PermissionError, ProcessLookupError)

_MOST_HELD = 128  # so that no bot can use up the referee's descriptors
_CHUNK = 16 * KIB
_NEARLY_A_PAGE = 2 * KIB  # the kernel hands out long listings a page at a time

_TICK_SLACK_NS = 20_000_000  # a process's reaped user and system times are each rounded down to 10 ms


def is_available() -> bool:
    return os.path.exists("/proc/thread-self/stat")


class Stat(NamedTuple):
    """Part of a process's `stat` file. The reaped are the descendants that it has waited for."""

    started: int
    faults: int
    reaped_faults: int
    reaped_cpu_ns: int  # rounded down to whole ticks


class ThreadTimes(NamedTuple):
    cpu_ns: int = 0
    waited_ns: int = 0  # for a core; a wait is added only when it is over


class ProcFiles:
    """Keeps files open, as reading one again costs a fraction of opening it. For one thread at a time."""

    def __init__(self) -> None:
        self._held: dict[str, int] = {}
        self._tick_ns = 10**9 // os.sysconf("SC_CLK_TCK")

    def read(self, path: str) -> bytes:
        try:
            if (descriptor := self._held.get(path)) is None:
                if len(self._held) >= _MOST_HELD:
                    self.close()
                descriptor = self._held[path] = os.open(path, os.O_RDONLY)
            pieces = [os.pread(descriptor, _CHUNK, 0)]
            offset = 0
            while len(pieces[-1]) > _NEARLY_A_PAGE:
                offset += len(pieces[-1])
                pieces.append(os.pread(descriptor, _CHUNK, offset))
        except GONE:
            if path in self._held:
                os.close(self._held.pop(path))
            return b""
        return b"".join(pieces)

    def stat(self, process: str) -> Stat | None:
        if not (fields := self._after_name(process).split()):
            return None
        reaped_ticks = int(fields[13]) + int(fields[14])
        return Stat(int(fields[19]), int(fields[7]), int(fields[8]), reaped_ticks * self._tick_ns)

    def is_runnable(self, thread: str) -> bool:
        """Whether it has a core or is waiting for one."""
        return self._after_name(thread).startswith(b"R")

    def sleeps(self, thread: str) -> int | None:
        """How often it has given up its core of its own accord."""
        return field(self.read(f"{thread}/status"), b"voluntary_ctxt_switches")

    def times(self, thread: str) -> ThreadTimes | None:
        fields = self.read(f"{thread}/schedstat").split()
        return ThreadTimes(int(fields[0]), int(fields[1])) if fields else None

    def close(self) -> None:
        while self._held:
            os.close(self._held.popitem()[1])

    def _after_name(self, task: str) -> bytes:
        # A program chooses its own name, brackets and all.
        return self.read(f"{task}/stat").rpartition(b") ")[2]


def read_once(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except GONE:
        return b""


def entries(folder: str) -> list[str]:
    """The path of each entry."""
    try:
        return [f"{folder}/{name}" for name in os.listdir(folder)]
    except GONE:
        return []


def field(text: bytes, name: bytes) -> int | None:
    """The number on the line `name: number`, which must not be the first."""
    _, found, rest = text.partition(b"\n" + name + b":")
    return int(rest.split(maxsplit=1)[0]) if found else None


@dataclass
class _Process:
    clock: int
    stat: Stat
    threads: list[str]
    cpu_ns: int = 0


class ProcessList:
    """The tree under a keeper, which works only for the tree and so counts as a part of it.

    Where there is no /proc, it finds nothing.
    """

    def __init__(self, keeper: int, most_threads: int, files: ProcFiles) -> None:
        self.threads: list[str] = []  # their folders in /proc
        self.hides_cpu = False  # a process has died without leaving its CPU time to its parent
        self.had_children = False
        self._keeper = keeper
        self._most_threads = most_threads
        self._files = files
        self._processes: dict[int, _Process] = {}
        self._vanished_cpu_ns = 0
        self._vanished_faults = 0
        self._was_short = False
        self._dead_cpu_ns = 0
        self._cpu_ns = 0

    @property
    def members(self) -> list[list[str]]:
        """The threads of each of the bot's own processes."""
        return [process.threads for pid, process in self._processes.items() if pid != self._keeper]

    def cpu_ns(self) -> int:
        """All the CPU time used so far, at one system call for each process that `refresh` has found."""
        total = self._dead_cpu_ns
        for process in self._processes.values():
            try:  # noqa: SIM105 - on every move's path
                process.cpu_ns = time.clock_gettime_ns(process.clock)
            except OSError:
                pass
            total += process.cpu_ns
        if total > self._cpu_ns:
            self._cpu_ns = total
        return self._cpu_ns

    def refresh(self) -> None:
        """Look for births and deaths. Past the limit on threads, the search for births stops."""
        owed_cpu_ns, owed_faults = self._vanished_cpu_ns, self._vanished_faults
        # The known are visited too, because a listing of children can skip some while others die.
        pending = list(self._processes or [self._keeper])
        listed = set(pending)
        self.threads = []
        for pid in pending:
            threads = self._visit(pid)
            self.threads += threads
            if len(self.threads) > self._most_threads + 1:
                break
            for thread in threads:
                born = set(map(int, self._files.read(f"{thread}/children").split())) - listed
                pending += born
                listed |= born
        else:
            self._count_the_dead(owed_cpu_ns, owed_faults)
        self.had_children |= len(listed) > 2  # the keeper and the first process

    def _visit(self, pid: int) -> list[str]:
        stat = self._files.stat(f"/proc/{pid}")
        known = self._processes.get(pid)
        if known and (stat is None or stat.started != known.stat.started):
            del self._processes[pid]
            self._vanished_cpu_ns += known.cpu_ns
            self._vanished_faults += known.stat.faults
            return []
        if stat is None:
            return []
        threads = entries(f"/proc/{pid}/task")
        self._processes[pid] = _Process(_cpu_clock(pid), stat, threads, known.cpu_ns if known else 0)
        return threads

    def _count_the_dead(self, owed_cpu_ns: int, owed_faults: int) -> None:
        """What the dead had used must turn up with the living, unless a parent ignores SIGCHLD.

        A child may be reaped just after its parent was read, so only earlier deaths are owed, and the sum
        must fall short twice. Page faults are compared as well as times, because they are not rounded.
        """
        stats = [process.stat for process in self._processes.values()]
        reaped_cpu_ns = sum(stat.reaped_cpu_ns for stat in stats)
        self._dead_cpu_ns = max(reaped_cpu_ns, self._vanished_cpu_ns)
        is_short = (
            sum(stat.reaped_faults for stat in stats) < owed_faults
            or reaped_cpu_ns + _TICK_SLACK_NS * (len(stats) + 1) < owed_cpu_ns
        )
        self.hides_cpu, self._was_short = is_short and self._was_short, is_short


def _cpu_clock(pid: int) -> int:
    """What clock_getcpuclockid(3) gives, which Python does not offer."""
    return ~pid << 3 | 2
