"""Decides whom a bot may signal, on hosts where Landlock does not."""

import contextlib
import errno
import fcntl
import os
import struct

_RECEIVE, _SEND = 0xC0502100, 0xC0182101
# The question's id and the call's first argument, which for every signalling call names the target.
_QUESTION = struct.Struct("<Q24xi44x")
_ANSWER = struct.Struct("<QqiI")
_GO_AHEAD = 1


def answer(listener: int, group: int) -> None:
    """Let the waiting call go ahead if it aims within the process group `group`."""
    question = bytearray(_QUESTION.size)
    # The caller may have been paused or killed meanwhile. If it lives, it asks again.
    with contextlib.suppress(FileNotFoundError, InterruptedError):
        fcntl.ioctl(listener, _RECEIVE, question)
        identity, target = _QUESTION.unpack(question)
        error = objection(target, group)
        fcntl.ioctl(listener, _SEND, _ANSWER.pack(identity, 0, -error, 0 if error else _GO_AHEAD))


def objection(target: int, group: int) -> int:
    """The error that a signal to `target` gets, or 0."""
    if target <= 0:
        return 0 if target in (0, -group) else errno.EPERM
    try:
        return 0 if os.getpgid(target) == group else errno.EPERM
    except OSError as error:
        return error.errno or errno.EPERM
