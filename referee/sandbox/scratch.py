"""Chooses where scratch folders go, and tells whether programs can run from a folder."""

import contextlib
import os
import tempfile
from pathlib import Path

from referee.base.errors import InputError
from referee.sandbox.isolation import ensure_hidden

_LONGEST_TEMPORARY_FOLDER = 50  # bytes; a socket's whole path has 103 at most on macOS


def temporary_folder() -> str:
    """The usual place, unless its path is too long or bots can read it."""
    usual = Path(tempfile.gettempdir()).resolve()
    with contextlib.suppress(InputError):
        ensure_hidden(usual)
        if len(bytes(usual)) <= _LONGEST_TEMPORARY_FOLDER:
            return str(usual)
    return "/tmp"


def allows_programs(folder: Path) -> bool:
    """False on a file system that is mounted noexec."""
    return not os.statvfs(folder).f_flag & getattr(os, "ST_NOEXEC", 0)
