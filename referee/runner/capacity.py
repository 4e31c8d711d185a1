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
_CGROUPS = Path("/sys/fs/cgroup")
_MEMBERSHIPS = Path("/proc/self/cgroup")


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
