"""Gives up capabilities for good. The user id stays, as root's runtimes may lie in root's home."""

import contextlib
import itertools
import struct

from referee.sandbox.linux import libc

_PR_CAPBSET_DROP = 24
_PR_SET_NO_NEW_PRIVS = 38
_CAPABILITY_VERSION_3 = 0x20080522


def forbid_new_privileges() -> None:
    """No program that this process or its descendants run gains a privilege. Those held now are kept."""
    libc.prctl(_PR_SET_NO_NEW_PRIVS, 1)
    # This ends after the kernel's last capability, or at once for a plain user.
    with contextlib.suppress(OSError):
        for capability in itertools.count():
            libc.prctl(_PR_CAPBSET_DROP, capability)


def drop_capabilities() -> None:
    libc.call("capset", struct.pack("Ii", _CAPABILITY_VERSION_3, 0), bytes(24))
