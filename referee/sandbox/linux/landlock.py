"""Landlock decides which files a process may use, and keeps it from prying into other processes."""

import os
import stat
import struct
from collections.abc import Iterable

from referee.sandbox.linux import libc

# The same numbers on every processor.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = 1
_PATH_BENEATH = 1

_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR = 1 << 0, 1 << 1, 1 << 2, 1 << 3
_MAKE_CHAR, _MAKE_BLOCK = 1 << 6, 1 << 11
_REFER, _TRUNCATE, _IOCTL_DEV = 1 << 13, 1 << 14, 1 << 15
_RIGHTS_SINCE = {1: _REFER - 1, 2: _REFER, 3: _TRUNCATE, 5: _IOCTL_DEV}
_FILE_RIGHTS = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE
_TCP_BIND_AND_CONNECT = 0b11
_SIGNALS_AND_ABSTRACT_SOCKETS = 0b11

_READ = _EXECUTE | _READ_FILE | _READ_DIR
# No executing: a process that runs a file which it may not read is hidden from measurement.
_WRITE = ~(_EXECUTE | _MAKE_CHAR | _MAKE_BLOCK | _IOCTL_DEV)


def host_version() -> int:
    """0 if this kernel has no Landlock, or has it switched off."""
    try:
        return libc.call("syscall", _CREATE_RULESET, None, 0, _ASK_VERSION)
    except OSError:
        return 0


def restrict(version: int, readable: Iterable[str], writable: Iterable[str]) -> None:
    """Confine this process with all that `version` offers. Paths that it cannot reach are passed over."""
    handled = sum(rights for since, rights in _RIGHTS_SINCE.items() if version >= since)
    network = _TCP_BIND_AND_CONNECT if version >= 4 else 0
    scopes = _SIGNALS_AND_ABSTRACT_SOCKETS if version >= 6 else 0
    # An older kernel accepts the longer structure, as long as the fields that it lacks are zero.
    attributes = struct.pack("QQQ", handled, network, scopes)
    ruleset = libc.call("syscall", _CREATE_RULESET, attributes, len(attributes), 0)
    for path in readable:
        _grant(ruleset, path, _READ)
    for path in writable:
        _grant(ruleset, path, _WRITE & handled)
    libc.call("syscall", _RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


def _grant(ruleset: int, path: str, rights: int) -> None:
    try:
        target = os.open(path, os.O_PATH)
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return
    if not stat.S_ISDIR(os.fstat(target).st_mode):
        rights &= _FILE_RIGHTS
    libc.call("syscall", _ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", rights, target), 0)
    os.close(target)
