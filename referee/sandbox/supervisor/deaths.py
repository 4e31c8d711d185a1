"""How a launcher or a keeper hears of its children's deaths, and brings them about."""

import contextlib
import ctypes
import os
import signal
import sys

from referee.sandbox.linux import libc, seccomp

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_SA_NOCLDSTOP = 1


class _SignalAction(ctypes.Structure):
    _fields_ = (
        ("handler", ctypes.c_void_p),
        ("mask", ctypes.c_char * 128),
        ("flags", ctypes.c_int),
        ("restorer", ctypes.c_void_p),
    )


def open_pipe() -> int:
    """A pipe that becomes readable when a child ends. On Linux, orphans become this process's children."""
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    signal.set_wakeup_fd(writing, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    if sys.platform == "linux":
        libc.prctl(_PR_SET_CHILD_SUBREAPER, 1)
        _sleep_through_pauses()
    return reading


def kill(child: int) -> None:
    """Kill a child, and any group that it founded. Until it is reaped, its id can mean nothing else."""
    for send in (os.kill, os.killpg):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            send(child, signal.SIGKILL)


def die_with_parent() -> None:
    """It holds for the program that this process goes on to run, but not for its children."""
    if sys.platform == "linux":
        libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def _sleep_through_pauses() -> None:
    """Take SIGCHLD only when a child ends, not on each move when it is paused or resumed."""
    if seccomp.host_architecture():  # others lay the structure out differently
        action = _SignalAction()
        libc.call("sigaction", signal.SIGCHLD, None, ctypes.byref(action))
        action.flags |= _SA_NOCLDSTOP
        libc.call("sigaction", signal.SIGCHLD, ctypes.byref(action), None)
