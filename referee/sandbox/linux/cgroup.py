"""A bot's cgroup lets the kernel enforce limits that are otherwise only sampled."""

import contextlib
import os

from referee.base.limits import MIB, Limits

# The hard limits lie above the stated ones, so that a bot which meets one is seen to be over.
_MEMORY_HEADROOM = 32 * MIB
_PROCESS_HEADROOM = 8


def create(folder: str, limits: Limits) -> None:
    os.mkdir(folder)
    # Files in the scratch folder may be held in memory too.
    _write(folder, "memory.max", limits.memory + limits.scratch + _MEMORY_HEADROOM)
    _write(folder, "memory.oom.group", 1)
    _write(folder, "pids.max", limits.processes + _PROCESS_HEADROOM)
    if os.path.exists(os.path.join(folder, "memory.swap.max")):
        _write(folder, "memory.swap.max", 0)


def join(folder: str) -> None:
    _write(folder, "cgroup.procs", 0)


def ran_out_of_memory(folder: str) -> bool:
    """True only at the cgroup's own limit. When the whole host runs out, `oom` does not count it."""
    with open(os.path.join(folder, "memory.events"), "rb") as file:
        events = dict(line.split() for line in file)
    return events[b"oom"] != b"0" and events[b"oom_kill"] != b"0"


def remove(folder: str) -> None:
    with contextlib.suppress(OSError):  # what is left goes with the delegated cgroup
        os.rmdir(folder)


def _write(folder: str, name: str, value: int) -> None:
    with open(os.path.join(folder, name), "wb", 0) as file:
        file.write(str(value).encode())
