"""Keeps reading from leaving a mark on a bot's files, which a second process of that bot could look for."""

import contextlib
import os
import time

_AHEAD_NS = 365 * 24 * 60 * 60 * 10**9


def freeze_access_times(folder: str) -> None:
    """Under Linux's usual `relatime`, a read does not change an access time that lies in the future."""
    for above, folders, files in os.walk(folder):
        for path in (os.path.join(above, name) for name in (".", *folders, *files)):
            with contextlib.suppress(OSError):  # as on a read-only disk, where nothing is marked anyway
                status, now_ns = os.lstat(path), time.time_ns()
                if status.st_atime_ns < now_ns + _AHEAD_NS // 2:
                    os.utime(path, ns=(now_ns + _AHEAD_NS, status.st_mtime_ns), follow_symlinks=False)
