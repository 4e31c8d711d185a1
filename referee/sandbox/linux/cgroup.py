"""A delegated cgroup v2 lets the kernel enforce limits that are otherwise only sampled."""

import contextlib
import os

from referee.base.limits import MIB, Limits
from referee.sandbox import family

_HIERARCHY = "/sys/fs/cgroup"
_OURSELVES = "/proc/self"
_OUR_LEAF = "referee"
_CONTROLLERS = {"memory", "pids"}
# The hard limits lie above the stated ones, so that a bot which meets one is seen to be over.
_MEMORY_HEADROOM = 32 * MIB
_PROCESS_HEADROOM = 8


def claim_delegated() -> str | None:
    """The folder in which we may make cgroups, or None.

    Being able to write there is not enough, as root always is. systemd must have marked the cgroup as
    delegated, and it must hold nothing but this process and its descendants.
    """
    try:
        memberships = _read(_OURSELVES, "cgroup").splitlines()
        own = next((line[3:] for line in memberships if line.startswith("0::")), "/")
        parent = own.removesuffix(f"/{_OUR_LEAF}")
        folder = _HIERARCHY + parent
        if parent in ("", "/") or os.getxattr(folder, "user.delegate") != b"1":
            return None
        if not _CONTROLLERS.issubset(_read(folder, "cgroup.controllers").split()):
            return None
        if parent == own and not _move_to_leaf(folder):
            return None
        _write(folder, "cgroup.subtree_control", " ".join(f"+{name}" for name in _CONTROLLERS))
    except OSError:
        return None
    return folder


def _move_to_leaf(folder: str) -> bool:
    """A cgroup that hands limits down may hold no process itself."""
    members = {int(pid) for pid in _read(folder, "cgroup.procs").split()}
    if not members <= {os.getpid(), *family.descendants(os.getpid(), len(members))}:
        return False
    leaf = os.path.join(folder, _OUR_LEAF)
    os.makedirs(leaf, exist_ok=True)
    for pid in members:
        _write(leaf, "cgroup.procs", pid)
    return True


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
    events = dict(line.split() for line in _read(folder, "memory.events").splitlines())
    return events["oom"] != "0" and events["oom_kill"] != "0"


def remove(folder: str) -> None:
    with contextlib.suppress(OSError):  # what is left goes with the delegated cgroup
        os.rmdir(folder)


def _read(folder: str, name: str) -> str:
    with open(os.path.join(folder, name), "rb", 0) as file:
        return os.fsdecode(file.read())


def _write(folder: str, name: str, value: int | str) -> None:
    with open(os.path.join(folder, name), "wb", 0) as file:
        file.write(str(value).encode())
