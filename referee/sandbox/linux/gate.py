"""Answers the system calls that a bot's filter hands to its keeper.

Those are signals, on hosts where Landlock does not confine them, and requests to make a file executable.
"""

import contextlib
import errno
import fcntl
import os
import stat
import struct
from collections.abc import Mapping

_RECEIVE, _SEND = 0xC0502100, 0xC0182101
# The question's id, the calling thread, the call's number, and its first two arguments.
_QUESTION = struct.Struct("<QI4xi12xQQ32x")
_ANSWER = struct.Struct("<QqiI")
_GO_AHEAD = 1
_CURRENT_FOLDER = -100
_LONGEST_PATH = 4096


def answer(listener: int, calls: Mapping[int, str], group: int, scratch: str) -> None:
    """Answer one waiting call of the process group `group`. `calls` gives each number's name."""
    question = bytearray(_QUESTION.size)
    # The caller may have been paused or killed meanwhile. If it lives, it asks again.
    with contextlib.suppress(FileNotFoundError, InterruptedError):
        fcntl.ioctl(listener, _RECEIVE, question)
        identity, thread, number, first, second = _QUESTION.unpack(question)
        if "chmod" in calls[number]:
            # The call itself never goes ahead: the bot could change its path after we have read it.
            with contextlib.suppress(OSError, OverflowError):
                _make_executable(_named_file(calls[number], thread, first, second), scratch)
            error, flags = 0, 0
        else:
            error = objection(_as_int(first), group)  # every signalling call names its target first
            flags = 0 if error else _GO_AHEAD
        fcntl.ioctl(listener, _SEND, _ANSWER.pack(identity, 0, -error, flags))


def objection(target: int, group: int) -> int:
    """The error that a signal to `target` gets, or 0."""
    if target <= 0:
        return 0 if target in (0, -group) else errno.EPERM
    try:
        return 0 if os.getpgid(target) == group else errno.EPERM
    except OSError as error:
        return error.errno or errno.EPERM


def _named_file(call: str, thread: int, first: int, second: int) -> str:
    if call == "fchmod":
        return f"/proc/{thread}/fd/{_as_int(first)}"
    folder, address = (_CURRENT_FOLDER, first) if call == "chmod" else (_as_int(first), second)
    with open(f"/proc/{thread}/mem", "rb", buffering=0) as memory:
        path = os.fsdecode(os.pread(memory.fileno(), _LONGEST_PATH, address).partition(b"\0")[0])
    # glibc changes a mode without following links by way of /proc/self/fd.
    path = path.replace("/proc/self/", f"/proc/{thread}/", 1)
    return os.path.join(f"/proc/{thread}", "cwd" if folder == _CURRENT_FOLDER else f"fd/{folder}", path)


def _make_executable(path: str, scratch: str) -> None:
    """Only a plain file in the scratch folder. What is judged and what is changed is one open file."""
    descriptor = os.open(path, os.O_PATH)
    try:
        opened = f"/proc/self/fd/{descriptor}"
        is_inside = os.readlink(opened).startswith(f"{os.path.realpath(scratch)}/")
        if is_inside and stat.S_ISREG(os.fstat(descriptor).st_mode):
            os.chmod(opened, stat.S_IRWXU)
    finally:
        os.close(descriptor)


def _as_int(argument: int) -> int:
    """As the kernel reads an int: the low 32 bits, signed."""
    return int.from_bytes(argument.to_bytes(8)[4:], signed=True)
