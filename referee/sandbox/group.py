"""Signals a bot's process group, and never another that has since been given its id.

The kernel gives the id to no other while the first process is unreaped. Its keeper reaps it only once the
referee has let go. If the keeper is lost, the launcher inherits it, and holds it to the end.
"""

import contextlib
import os
import select
import signal
import socket
import threading

_PIDFD_SIGNAL_PROCESS_GROUP = 4


class Group:
    """For any thread. `news` becomes readable when the first process has ended, or the keeper has."""

    def __init__(self, leader: int, news: socket.socket) -> None:
        self._leader = leader
        self._news = select.poll()
        self._news.register(news, select.POLLIN)
        self._lock = threading.Lock()
        self._released = False
        self._pidfd: int | None = None
        with contextlib.suppress(AttributeError, OSError):  # not every Python or container has them
            self._pidfd = os.pidfd_open(leader)

    def send(self, number: int) -> None:
        """Nothing is sent once there is news. Ending the group is then the supervisor's job."""
        with self._lock:
            if not self._released and not self._news.poll(0):
                try:  # noqa: SIM105 - on every move's path, where suppress() would cost as much as the call
                    os.killpg(self._leader, number)
                except (ProcessLookupError, PermissionError):
                    pass

    def kill_unheld(self) -> None:
        """For when the launcher may be lost too. A pidfd names the group, not its id, from Linux 6.9."""
        with self._lock, contextlib.suppress(OSError):
            if self._pidfd is not None:
                signal.pidfd_send_signal(self._pidfd, signal.SIGKILL, None, _PIDFD_SIGNAL_PROCESS_GROUP)

    def release(self) -> None:
        with self._lock:
            pidfd, self._pidfd, self._released = self._pidfd, None, True
            if pidfd is not None:
                os.close(pidfd)
