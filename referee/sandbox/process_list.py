"""Keeps track of a tree's processes and threads, and of the CPU time of all, the dead included."""

import time
from dataclasses import dataclass

from referee.sandbox import procfs
from referee.sandbox.procfs import ProcFiles, Stat

_TICK_SLACK_NS = 20_000_000  # a process's reaped user and system times are each rounded down to 10 ms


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
        threads = procfs.entries(f"/proc/{pid}/task")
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
