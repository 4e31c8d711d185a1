"""Chooses how SQLite keeps its journal. WAL needs shared memory, which no network file system has."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

_NETWORKED = ("nfs", "cifs", "smb", "afs", "ceph", "lustre", "gpfs", "beegfs", "9p", "virtiofs", "fuse.")


def allows_wal(folder: Path) -> bool:
    return _allows_wal(folder.stat().st_dev)


@cache
def _allows_wal(device: int) -> bool:
    with suppress(OSError):
        return not is_networked(device, Path("/proc/self/mountinfo").read_text(errors="replace"))
    return device in (os.stat("/").st_dev, os.stat("/var").st_dev)  # elsewhere, only the system's own disk


def is_networked(device: int, mountinfo: str) -> bool:
    """The lines are as proc(5) gives them: the device third, and the file system's type after a dash."""
    mounts = (
        line for line in mountinfo.splitlines() if line.split()[2] == f"{os.major(device)}:{os.minor(device)}"
    )
    return any(line.partition(" - ")[2].startswith(_NETWORKED) for line in mounts)
