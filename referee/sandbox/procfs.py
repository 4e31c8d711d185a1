"""Reads /proc quickly. A process or thread may vanish at any moment, and then its files read as empty."""

import os
from typing import NamedTuple

from referee.base.limits import KIB

# What a vanished or hidden process gives. Any other error is the host's, and is raised.
GONE = (FileNotFoundError, NotADirectoryError, PermissionError, ProcessLookupError)

_MOST_HELD = 128  # so that no bot can use up the referee's descriptors
_CHUNK = 16 * KIB
_NEARLY_A_PAGE = 2 * KIB  # the kernel hands out long listings a page at a time


def is_available() -> bool:
    return os.path.exists("/proc/thread-self/stat")


class Stat(NamedTuple):
    """Part of a process's `stat` file. The reaped are the descendants that it has waited for."""

    started: int
    faults: int
    reaped_faults: int
    reaped_cpu_ns: int  # rounded down to whole ticks


class ThreadTimes(NamedTuple):
    cpu_ns: int = 0
    waited_ns: int = 0  # for a core; a wait is added only when it is over


class ProcFiles:
    """Keeps files open, as reading one again costs a fraction of opening it. For one thread at a time."""

    def __init__(self) -> None:
        self._held: dict[str, int] = {}
        self._tick_ns = 10**9 // os.sysconf("SC_CLK_TCK")

    def read(self, path: str) -> bytes:
        try:
            if (descriptor := self._held.get(path)) is None:
                if len(self._held) >= _MOST_HELD:
                    self.close()
                descriptor = self._held[path] = os.open(path, os.O_RDONLY)
            pieces = [os.pread(descriptor, _CHUNK, 0)]
            offset = 0
            while len(pieces[-1]) > _NEARLY_A_PAGE:
                offset += len(pieces[-1])
                pieces.append(os.pread(descriptor, _CHUNK, offset))
        except GONE:
            if path in self._held:
                os.close(self._held.pop(path))
            return b""
        return b"".join(pieces)

    def stat(self, process: str) -> Stat | None:
        if not (fields := self._after_name(process).split()):
            return None
        reaped_ticks = int(fields[13]) + int(fields[14])
        return Stat(int(fields[19]), int(fields[7]), int(fields[8]), reaped_ticks * self._tick_ns)

    def is_runnable(self, thread: str) -> bool:
        """Whether it has a core or is waiting for one."""
        return self._after_name(thread).startswith(b"R")

    def sleeps(self, thread: str) -> int | None:
        """How often it has given up its core of its own accord."""
        return field(self.read(f"{thread}/status"), b"voluntary_ctxt_switches")

    def times(self, thread: str) -> ThreadTimes | None:
        fields = self.read(f"{thread}/schedstat").split()
        return ThreadTimes(int(fields[0]), int(fields[1])) if fields else None

    def close(self) -> None:
        while self._held:
            os.close(self._held.popitem()[1])

    def _after_name(self, task: str) -> bytes:
        # A program chooses its own name, brackets and all.
        return self.read(f"{task}/stat").rpartition(b") ")[2]


def read_once(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except GONE:
        return b""


def entries(folder: str) -> list[str]:
    """The path of each entry."""
    try:
        return [f"{folder}/{name}" for name in os.listdir(folder)]
    except GONE:
        return []


def field(text: bytes, name: bytes) -> int | None:
    """The number on the line `name: number`, which must not be the first."""
    _, found, rest = text.partition(b"\n" + name + b":")
    return int(rest.split(maxsplit=1)[0]) if found else None
