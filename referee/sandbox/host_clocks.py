"""Whether this host's kernel can tell a bot's own time from time that was taken from it."""

import contextlib
import gzip
import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from referee.sandbox.procfs import read_once

_STEAL_COLUMN = 8  # of the first line of /proc/stat


def counts_stolen_time_as_cpu(processors: bytes, times: bytes, kernel_options: bytes) -> bool:
    """Decide from /proc/cpuinfo, /proc/stat and the kernel's configuration, which may be unknown.

    A kernel keeps stolen time off a process's CPU clock only if the hypervisor reports it, and only if the
    kernel was built to.
    """
    is_reported = any(map(int, times.split()[_STEAL_COLUMN : _STEAL_COLUMN + 1]))
    is_virtual = is_reported or re.search(rb"\bhypervisor\b", processors) is not None
    is_deducted = not kernel_options or b"CONFIG_PARAVIRT_TIME_ACCOUNTING=y" in kernel_options
    return is_virtual and not (is_reported and is_deducted)


@cache
def hides_stolen_time() -> bool:
    options = read_once(f"/boot/config-{os.uname().release}")
    with contextlib.suppress(OSError):
        options = gzip.decompress(Path("/proc/config.gz").read_bytes())
    return counts_stolen_time_as_cpu(read_once("/proc/cpuinfo"), read_once("/proc/stat"), options)


def clock_warnings() -> Iterator[str]:
    if hides_stolen_time():
        yield (
            "This virtual machine does not tell stolen time from a bot's own. Long interruptions are noticed "
            "and not charged, but brief ones are charged. Keep a bank of a second or more."
        )
    if not read_once("/proc/thread-self/schedstat"):
        yield (
            "This kernel does not count the time spent waiting for a core (CONFIG_SCHED_INFO), so some of it "
            "is charged to bots. Run nothing else during a night."
        )
