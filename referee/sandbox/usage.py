"""Measures what a tree holds, scratch space too, for the limits that the kernel does not enforce for us."""

import contextlib
import errno
import os
import stat
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate
from typing import Literal, NamedTuple

from referee.base.limits import KIB, Limits
from referee.sandbox import procfs
from referee.sandbox.procfs import ProcessList, ProcFiles
from referee.sandbox.tree import ProcessTree

KERNEL_COUNTERS = "/proc/vmstat"

_CHECK_EVERY_NS = 40_000_000
_REST_PER_CHECK = 4  # times what the check cost
# Pages of mapped files are left out, since the host can drop them at any time.
_WHOLE_PAGES = (b"RssAnon", b"RssShmem", b"VmSwap")
_SHARES_OF_PAGES = (b"Pss_Anon", b"Pss_Shmem", b"SwapPss")

_SMALLEST_FILE = 4 * KIB  # so that the limit on space also bounds the number of files
_DELETED = b" (deleted)"


class Breach(NamedTuple):
    limit: Literal["memory", "processes", "scratch"]
    used: int


def out_of_memory_kills() -> int:
    """How many processes the kernel has killed for want of memory since the host started."""
    _, found, rest = procfs.read_once(KERNEL_COUNTERS).partition(b"\noom_kill ")
    return int(rest.split(maxsplit=1)[0]) if found else 0


class _PeriodicCheck:
    """When a check is due. A costly one rests longer, so that a sprawling tree cannot take up the core."""

    def __init__(self, check: Callable[[], Breach | None]) -> None:
        self._check = check
        self._last_ns = self._due_ns = 0

    def run(self) -> Breach | None:
        self._last_ns, cpu_before_ns = time.monotonic_ns(), time.thread_time_ns()
        breach = self._check()
        rest_ns = (time.thread_time_ns() - cpu_before_ns) * _REST_PER_CHECK
        self._due_ns = time.monotonic_ns() + max(_CHECK_EVERY_NS, rest_ns)
        return breach

    def run_if_due(self, last_ran_ns: int) -> Breach | None:
        is_due = last_ran_ns > self._last_ns and time.monotonic_ns() >= self._due_ns
        return self.run() if is_due else None


class UsageMeter:
    """For one thread at a time. Where there is no /proc, it measures only the scratch folder."""

    def __init__(self, tree: ProcessTree, limits: Limits, processes: ProcessList, files: ProcFiles) -> None:
        self.peak_memory = 0
        self.host_kills = out_of_memory_kills()  # as of the last sample
        self._tree = tree
        self._limits = limits
        self._processes = processes
        self._files = files
        self._living: list[str] = []  # a thread of each process
        self._was_over = self._was_in_transit = False
        self._process_check = _PeriodicCheck(self._check_processes)
        self._scratch_check = _PeriodicCheck(self._check_scratch)

    def sample(self) -> Breach | None:
        return self._process_check.run() or self._scratch_check.run()

    def sample_if_due(self, last_ran_ns: int) -> Breach | None:
        """A tree that has not run since the last sample needs no other."""
        return self._process_check.run_if_due(last_ran_ns) or self._scratch_check.run_if_due(last_ran_ns)

    def _check_processes(self) -> Breach | None:
        self.host_kills = out_of_memory_kills()
        self._processes.refresh()
        members = self._processes.members
        if (threads := sum(map(len, members))) > self._limits.processes:
            return Breach("processes", threads)
        statuses = dict(filter(None, map(self._living_thread, members)))
        self._living = list(statuses)
        memory = self._memory(statuses)
        was_over, self._was_over = self._was_over, memory > self._limits.memory
        # Between vfork and exec a child shows all of its parent's memory, so one sample is no proof.
        if self._was_over and not was_over and len(statuses) > 1:
            return None
        self.peak_memory = max(self.peak_memory, memory)
        return Breach("memory", memory) if self._was_over else None

    def _check_scratch(self) -> Breach | None:
        for used in accumulate(_scratch_sizes(self._tree, self._living, self._limits.scratch)):
            if used > self._limits.scratch:
                return Breach("scratch", used)
            # Or a bot could make many files, and then fill the memory while they are counted.
            if breach := self._process_check.run_if_due(time.monotonic_ns()):
                return breach
        was_in_transit, self._was_in_transit = self._was_in_transit, _has_files_in_transit(self._living)
        return (
            Breach("scratch", self._limits.scratch + 1) if was_in_transit and self._was_in_transit else None
        )

    def _living_thread(self, threads: list[str]) -> tuple[str, bytes] | None:
        """One with its status. A process outlives its first thread, whose folder then shows nothing."""
        for thread in threads:
            if b"\nRssAnon:" in (status := self._files.read(f"{thread}/status")):
                return thread, status
        return None

    def _memory(self, statuses: dict[str, bytes]) -> int:
        tables = sum(_size(status, b"VmPTE") for status in statuses.values())
        whole = {thread: _size(status, *_WHOLE_PAGES) for thread, status in statuses.items()}
        total = tables + sum(whole.values())
        if len(whole) < 2 or total <= min(self.peak_memory, self._limits.memory):
            return total
        # Forks share pages. Sharing them out walks the page tables, so it is done only when it matters.
        return tables + sum(_share(thread, size) for thread, size in whole.items())


def _size(text: bytes, *names: bytes) -> int:
    return KIB * sum(procfs.field(text, name) or 0 for name in names)


def _share(thread: str, whole: int) -> int:
    if b"\nPss_Anon:" in (rollup := procfs.read_once(f"{thread}/smaps_rollup")):
        return _size(rollup, *_SHARES_OF_PAGES)
    return whole if b"\nRssAnon:" in procfs.read_once(f"{thread}/status") else 0


def _scratch_sizes(tree: ProcessTree, threads: Iterable[str], limit: int) -> Iterator[int]:
    """Sizes that add up to the space in use. `threads` holds a living one of each process."""
    seen: set[int] = set()
    for inode, size in _listed_files(str(tree.scratch), unmeasurable=limit):
        yield max(0 if inode in seen else size, _SMALLEST_FILE)
        seen.add(inode)
    for thread in threads:
        for inode, size in _deleted_files(thread, os.fsencode(tree.scratch) + b"/"):
            yield 0 if inode in seen else max(size, _SMALLEST_FILE)
            seen.add(inode)


def _has_files_in_transit(threads: Iterable[str]) -> bool:
    """A file that was sent into a socket is in nobody's list, and its size cannot be learnt."""
    for thread in threads:
        for descriptor in procfs.entries(f"{thread}/fd"):
            with contextlib.suppress(*procfs.GONE):
                if stat.S_ISSOCK(os.stat(descriptor).st_mode):
                    details = procfs.read_once(descriptor.replace("/fd/", "/fdinfo/"))
                    if procfs.field(details, b"scm_fds"):
                        return True
    return False


def _listed_files(top: str, unmeasurable: int) -> Iterator[tuple[int, int]]:
    """The inode and size of all beneath `top`. What lies deeper than a path can reach is `unmeasurable`."""
    folders = [top]
    while folders:
        try:
            with os.scandir(folders.pop()) as listing:
                for entry in listing:
                    with contextlib.suppress(*procfs.GONE):
                        found = entry.stat(follow_symlinks=False)
                        if stat.S_ISDIR(found.st_mode):
                            folders.append(entry.path)
                        yield found.st_ino, found.st_size
        except procfs.GONE:
            pass
        except OSError as error:
            if error.errno not in (errno.ENAMETOOLONG, errno.ELOOP):
                raise
            yield 0, unmeasurable


def _deleted_files(thread: str, folder: bytes) -> Iterator[tuple[int, int]]:
    """Files that have no name any more, and take up space for as long as they are open or mapped."""
    for descriptor in procfs.entries(f"{thread}/fd"):
        with contextlib.suppress(*procfs.GONE):
            found = os.stat(descriptor)
            if stat.S_ISREG(found.st_mode) and not found.st_nlink:
                yield found.st_ino, found.st_size
    if _DELETED not in (maps := procfs.read_once(f"{thread}/maps")):
        return
    for line in reversed(maps.split(b"\n")):
        if line.endswith(_DELETED) and folder in line:
            addresses, _, offset, _, inode = line.split()[:5]
            start, end = (int(address, 16) for address in addresses.split(b"-"))
            yield int(inode), int(offset, 16) + end - start
