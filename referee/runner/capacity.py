"""How many tables this machine can seat, and which core each gets."""

import contextlib
import math
import os
import re
import socket
import sys
from collections.abc import Iterator
from pathlib import Path

from referee.base.limits import MIB, Limits

_WORKER_MEMORY = 100 * MIB


def table_count(limits: Limits, most: int | None = None) -> int:
    """One table for each core, as far as the free memory holds both its bots at their limit."""
    by_memory = _free_memory() // (2 * limits.memory + _WORKER_MEMORY)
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


def shared_core(table: int) -> int | None:
    """A core for a table that could claim none. Sharing is slow but fair: the wait is not charged."""
    cores = _cores()
    return cores[table % len(cores)] if sys.platform == "linux" else None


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
    quota = _numbers_in(Path("/sys/fs/cgroup/cpu.max"))
    return quota[0] // quota[1] if len(quota) == 2 else math.inf


def _free_memory() -> float:
    available = re.search(r"MemAvailable:\s*(\d+) kB", _text_of(Path("/proc/meminfo")))
    free = (
        int(available[1]) * 1024
        if available
        else os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2
    )
    return min([free, *_numbers_in(Path("/sys/fs/cgroup/memory.max"))])


def _numbers_in(path: Path) -> list[int]:
    return [int(digits) for digits in re.findall(r"\d+", _text_of(path))]


def _text_of(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""
