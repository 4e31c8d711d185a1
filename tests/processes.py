"""Finds the processes that a test's own command has started."""

import contextlib
import os
import time
from pathlib import Path

SLOWNESS = int(os.environ.get("REFEREE_TEST_SLOWNESS", "1"))
"""How many times longer to wait, as under emulation."""


def descendants(pid):
    children = []
    for listing in _listings(pid):
        with contextlib.suppress(OSError):
            children += map(int, listing.read_text().split())
    return [found for child in children for found in (child, *descendants(child))]


def _listings(pid):
    try:
        return list(Path(f"/proc/{pid}/task").glob("*/children"))
    except OSError:
        return []


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] not in "ZX"
    except OSError:
        return False


def table_processes(pid):
    return [found for found in descendants(pid) if b"referee.runner.worker" in command_of(found)]


def command_of(pid):
    try:
        return Path(f"/proc/{pid}/cmdline").read_bytes()
    except OSError:
        return b""


def wait_until(condition, seconds=120, pause=0.01):
    """The condition's value, once it is true."""
    deadline = time.monotonic() + seconds * SLOWNESS
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(pause)
    return value
