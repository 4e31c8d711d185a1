"""Finds the cgroup v2 that systemd has delegated to the referee, if there is one."""

import os
import subprocess
from pathlib import Path

from referee.sandbox import family

_HIERARCHY = Path("/sys/fs/cgroup")
_MEMBERSHIPS = Path("/proc/self/cgroup")
_OUR_LEAF = "referee"
_CONTROLLERS = ("memory", "pids")


def claim_cgroup() -> str | None:
    """The folder in which we may make a cgroup for each bot, or None.

    Being able to write there is not enough, as root always is. systemd must say that it is delegated, and
    it must hold nothing but this process and its descendants.
    """
    try:
        memberships = os.fsdecode(_MEMBERSHIPS.read_bytes()).splitlines()
        own = _HIERARCHY / next((line[4:] for line in memberships if line.startswith("0::/")), "")
        folder = own.parent if own.name == _OUR_LEAF else own
        if folder.suffix not in (".scope", ".service") or not os.access(folder, os.W_OK):
            return None
        offered = (folder / "cgroup.controllers").read_text().split()
        members = {int(pid) for pid in (folder / "cgroup.procs").read_text().split()}
        ours = {os.getpid(), *family.descendants(os.getpid(), len(members))}
        if not (set(_CONTROLLERS) <= set(offered) and members <= ours and _is_delegated(folder)):
            return None
        # A cgroup that hands limits down may hold no process itself.
        (folder / _OUR_LEAF).mkdir(exist_ok=True)
        for pid in members:
            (folder / _OUR_LEAF / "cgroup.procs").write_text(str(pid))
        (folder / "cgroup.subtree_control").write_text(" ".join(f"+{name}" for name in _CONTROLLERS))
    except (OSError, subprocess.SubprocessError):
        return None
    return str(folder)


def _is_delegated(unit: Path) -> bool:
    """The folder does not tell: on Debian 12, a user's own systemd leaves no mark on it."""
    owner = "--user" if any(folder.name.startswith("user@") for folder in unit.parents) else "--system"
    question = ["systemctl", owner, "show", "--property=Delegate", "--", unit.name]
    return subprocess.run(question, capture_output=True, timeout=30).stdout.strip() == b"Delegate=yes"
