"""Finds a process's descendants through /proc."""

import contextlib
import os


def can_list_children() -> bool:
    return os.path.exists("/proc/thread-self/children")


def children(pid: int) -> list[int]:
    """Empty for a process that is gone, and on a host that cannot list children."""
    found: list[int] = []
    with contextlib.suppress(OSError):
        for thread in os.listdir(f"/proc/{pid}/task"):
            with (
                contextlib.suppress(OSError),
                open(f"/proc/{pid}/task/{thread}/children", "rb", 0) as listing,
            ):
                found += map(int, listing.read().split())
    return found


def descendants(pid: int, limit: int) -> list[int]:
    """Parents come before their children. The search stops early once it has found more than `limit`."""
    found = children(pid)
    for parent in found:
        if len(found) > limit:
            break
        found += children(parent)
    return list(dict.fromkeys(found))
