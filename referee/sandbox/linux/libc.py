"""Calls into the C library that Python does not wrap, and those that give up capabilities for good."""

import contextlib
import ctypes
import itertools
import os
import struct
from typing import Any

_library = ctypes.CDLL(None, use_errno=True)

_PR_CAPBSET_DROP = 24
_PR_SET_NO_NEW_PRIVS = 38
_CAPABILITY_VERSION_3 = 0x20080522


def call(function: str, *arguments: Any) -> int:
    """Raise OSError if the call fails. Whole numbers are widened, as variadic functions need."""
    widened = [ctypes.c_long(value) if isinstance(value, int) else value for value in arguments]
    result: int = getattr(_library, function)(*widened)
    if result == -1:
        number = ctypes.get_errno()
        raise OSError(number, f"{function}: {os.strerror(number)}")
    return result


def prctl(option: int, value: int = 0) -> int:
    return call("prctl", option, value, 0, 0, 0)


def forbid_new_privileges() -> None:
    """No program that this process or its descendants run gains a privilege. Those held now are kept."""
    prctl(_PR_SET_NO_NEW_PRIVS, 1)
    # This ends after the kernel's last capability, or at once for a plain user.
    with contextlib.suppress(OSError):
        for capability in itertools.count():
            prctl(_PR_CAPBSET_DROP, capability)


def drop_capabilities() -> None:
    """The user id stays, as root's runtimes may lie in root's home."""
    call("capset", struct.pack("Ii", _CAPABILITY_VERSION_3, 0), bytes(24))
