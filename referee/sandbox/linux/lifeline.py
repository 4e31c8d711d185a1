"""Ties a process tree to the process that watches it."""

import ctypes
import os
import signal

from referee.sandbox.group_signal import aim
from referee.sandbox.linux import libc, seccomp

_PR_SET_CHILD_SUBREAPER = 36
_SA_NOCLDSTOP = 1


class _SignalAction(ctypes.Structure):
    _fields_ = (
        ("handler", ctypes.c_void_p),
        ("mask", ctypes.c_char * 128),
        ("flags", ctypes.c_int),
        ("restorer", ctypes.c_void_p),
    )


def adopt_orphans() -> None:
    """Descendants whose parent has ended become this process's children."""
    libc.prctl(_PR_SET_CHILD_SUBREAPER, 1)


def sleep_through_pauses() -> None:
    """Take SIGCHLD only when a child ends, not on each move when it is paused or resumed."""
    if seccomp.host_architecture():  # others lay the structure out differently
        action = _SignalAction()
        libc.call("sigaction", signal.SIGCHLD, None, ctypes.byref(action))
        action.flags |= _SA_NOCLDSTOP
        libc.call("sigaction", signal.SIGCHLD, ctypes.byref(action), None)


def kill_with_us(group: int) -> None:
    """Have the kernel kill a process group when this process ends, even if it ends by SIGKILL.

    We hold both ends of a pipe. When the first closes, the other sends its I/O signal to its owner.
    """
    for end in os.pipe():
        aim(end, group, signal.SIGKILL)
