"""Landlock decides which files a process may use, and keeps it from prying into other processes."""

import contextlib
import errno
import os
import stat
import struct
from collections.abc import Sequence

from referee.sandbox.linux import libc

# The same numbers on every processor.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = 1
_PATH_BENEATH, _NET_PORT = 1, 2

_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR = 1 << 0, 1 << 1, 1 << 2, 1 << 3
_MAKE_CHAR, _MAKE_BLOCK = 1 << 6, 1 << 11
_REFER, _TRUNCATE, _IOCTL_DEV = 1 << 13, 1 << 14, 1 << 15
_RIGHTS_SINCE = {1: _REFER - 1, 2: _REFER, 3: _TRUNCATE, 5: _IOCTL_DEV}
_FILE_RIGHTS = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE
_TCP_BIND_AND_CONNECT, _TCP_CONNECT = 0b11, 0b10
_SIGNALS_AND_ABSTRACT_SOCKETS = 0b11

_READ = _EXECUTE | _READ_FILE | _READ_DIR
_WRITE = ~(_MAKE_CHAR | _MAKE_BLOCK | _IOCTL_DEV)


def host_version() -> int:
    """0 if this kernel has no Landlock, or has it switched off.

    Each version is tried, because some kernels of RHEL 9 report 6 and then reject its scopes.
    """
    with contextlib.suppress(OSError):
        for version in range(libc.call("syscall", _CREATE_RULESET, None, 0, _ASK_VERSION), 0, -1):
            with contextlib.suppress(OSError):
                os.close(_new_ruleset(version))
                return version
    return 0


def restrict(version: int, readable: Sequence[str], writable: Sequence[str], port: int | None = None) -> None:
    """Confine this process with all that `version` offers. Paths that it cannot reach are passed over.

    Raise OSError if that shuts it out of one that it was granted.
    """
    # The kernel may drop a folder of /proc from its cache at any time, and the rule with it.
    reachable = [
        path for path in (*readable, *writable) if not (path.startswith("/proc/") or _is_denied(path))
    ]
    ruleset = _new_ruleset(version)
    for path in readable:
        _grant(ruleset, path, _READ)
    for path in writable:
        _grant(ruleset, path, _WRITE & _rights(version))
    if port and version >= 4:
        libc.call("syscall", _ADD_RULE, ruleset, _NET_PORT, struct.pack("QQ", _TCP_CONNECT, port), 0)
    libc.call("syscall", _RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)
    for path in filter(_is_denied, reachable):
        raise OSError(
            f"its rules do not apply to the file system of {path}, so no bot can read that. This happens on "
            "WSL2's Windows drives and in folders that Docker Desktop shares. Move it to a Linux file system"
        )


def _rights(version: int) -> int:
    return sum(rights for since, rights in _RIGHTS_SINCE.items() if version >= since)


def _new_ruleset(version: int) -> int:
    network = _TCP_BIND_AND_CONNECT if version >= 4 else 0
    scopes = _SIGNALS_AND_ABSTRACT_SOCKETS if version >= 6 else 0
    # An older kernel accepts the longer structure, as long as the fields that it lacks are zero.
    attributes = struct.pack("QQQ", _rights(version), network, scopes)
    return libc.call("syscall", _CREATE_RULESET, attributes, len(attributes), 0)


def _is_denied(path: str) -> bool:
    try:
        os.close(os.open(path, os.O_RDONLY | os.O_NONBLOCK))
    except OSError as error:
        return error.errno == errno.EACCES
    return False


def _grant(ruleset: int, path: str, rights: int) -> None:
    try:
        target = os.open(path, os.O_PATH)
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return
    if not stat.S_ISDIR(os.fstat(target).st_mode):
        rights &= _FILE_RIGHTS
    libc.call("syscall", _ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", rights, target), 0)
    os.close(target)
