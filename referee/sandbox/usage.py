"""Measures what a tree holds, for the limits that the kernel does not enforce for us."""

import contextlib
import errno
import os
import stat
from collections.abc import Iterator
from typing import Literal, NamedTuple

from referee.base.limits import KIB, Limits
from referee.sandbox import procfs
from referee.sandbox.census import Census
from referee.sandbox.procfs import ProcFiles
from referee.sandbox.tree import ProcessTree

KERNEL_COUNTERS = "/proc/vmstat"

_SMALLEST_FILE = 4 * KIB  # so that the limit on space also bounds the number of files
_DELETED = b" (deleted)"
# Pages of mapped files are left out, since the host can drop them at any time.
_WHOLE_PAGES = (b"RssAnon", b"RssShmem", b"VmSwap")
_SHARES_OF_PAGES = (b"Pss_Anon", b"Pss_Shmem", b"SwapPss")


class Breach(NamedTuple):
    limit: Literal["memory", "processes", "scratch"]
    used: int


def out_of_memory_kills() -> int:
    """How many processes the kernel has killed for want of memory since the host started."""
    _, found, rest = procfs.read_once(KERNEL_COUNTERS).partition(b"\noom_kill ")
    return int(rest.split(maxsplit=1)[0]) if found else 0


class Gauge:
    """For one thread at a time. Where there is no /proc, it measures only the scratch folder."""

    def __init__(self, tree: ProcessTree, limits: Limits, census: Census, files: ProcFiles) -> None:
        self.peak_memory = 0
        self._tree = tree
        self._limits = limits
        self._census = census
        self._files = files
        self._was_over = False

    def sample(self) -> Breach | None:
        self._census.refresh()
        members = self._census.members
        if (threads := sum(map(len, members))) > self._limits.processes:
            return Breach("processes", threads)
        statuses = dict(filter(None, map(self._living_thread, members)))
        memory = self._memory(statuses)
        # Between vfork and exec a child shows all of its parent's memory, so one sample is no proof.
        is_over = memory > self._limits.memory
        is_doubtful = is_over and len(statuses) > 1 and not self._was_over
        self._was_over = is_over
        if not is_doubtful:
            self.peak_memory = max(self.peak_memory, memory)
            if is_over:
                return Breach("memory", memory)
        scratch = self._scratch(list(statuses))
        return Breach("scratch", scratch) if scratch > self._limits.scratch else None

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

    def _scratch(self, threads: list[str]) -> int:
        """The count stops once it has passed the limit."""
        if self._tree.scratch_is_capped:
            with contextlib.suppress(*procfs.GONE):
                space = os.statvfs(self._tree.scratch)
                return (space.f_blocks - space.f_bfree) * space.f_frsize
            return 0
        total = 0
        for size in self._scratch_sizes(threads):
            total += max(size, _SMALLEST_FILE)
            if total > self._limits.scratch:
                break
        return total

    def _scratch_sizes(self, threads: list[str]) -> Iterator[int]:
        scratch = str(self._tree.scratch)
        seen: set[int] = set()
        for inode, size in _listed_files(scratch, unmeasurable=self._limits.scratch):
            yield 0 if inode in seen else size
            seen.add(inode)
        for thread in threads:
            for inode, size in _deleted_files(thread, os.fsencode(scratch + "/")):
                if inode not in seen:
                    seen.add(inode)
                    yield size


def _size(text: bytes, *names: bytes) -> int:
    return KIB * sum(procfs.field(text, name) or 0 for name in names)


def _share(thread: str, whole: int) -> int:
    if b"\nPss_Anon:" in (rollup := procfs.read_once(f"{thread}/smaps_rollup")):
        return _size(rollup, *_SHARES_OF_PAGES)
    return whole if b"\nRssAnon:" in procfs.read_once(f"{thread}/status") else 0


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
