"""Calls into the C library that Python does not wrap."""

import ctypes
import os
from typing import Any

_library = ctypes.CDLL(None, use_errno=True)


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
