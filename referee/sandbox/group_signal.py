"""Signals a process group, and never another that has since been given its id."""

import fcntl
import os
import sys
import threading
from collections.abc import Callable


def aim(pipe_end: int, group: int, number: int) -> None:
    """Have Linux send a signal to the group whenever this end of a pipe has news.

    The kernel remembers the group itself, not its id. A pidfd does that for a group only from Linux 6.9.
    """
    fcntl.fcntl(pipe_end, fcntl.F_SETOWN, -group)
    fcntl.fcntl(pipe_end, fcntl.F_SETSIG, number)
    fcntl.fcntl(pipe_end, fcntl.F_SETFL, os.O_ASYNC)


class GroupSignal:
    """One signal for one group, from any thread. Other systems than Linux ask `is_ours` before each."""

    def __init__(self, group: int, number: int, is_ours: Callable[[], bool]) -> None:
        self._group = group
        self._number = number
        self._is_ours = is_ours
        self._lock = threading.Lock()
        self._pipe: tuple[int, int] | None = None
        self._closed = False
        if sys.platform == "linux":
            self._pipe = os.pipe()
            try:
                aim(self._pipe[0], group, number)
            except OSError:
                self.close()
                raise

    def send(self) -> None:
        with self._lock:
            if self._pipe:
                os.write(self._pipe[1], b"!")
                os.read(self._pipe[0], 1)
            elif not self._closed and self._is_ours():
                try:  # noqa: SIM105 - on every move's path, where suppress() would cost as much as the call
                    os.killpg(self._group, self._number)
                except (ProcessLookupError, PermissionError):
                    pass

    def close(self) -> None:
        with self._lock:
            pipe, self._pipe, self._closed = self._pipe, None, True
            for end in pipe or ():  # the reading end first, which the other's closing would set off
                os.close(end)
