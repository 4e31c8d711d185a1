"""Namespaces give a bot no network, no sight of other processes, and a scratch folder of fixed size.

The costly ones are made once for a table. Each bot then gets its own process ids and mounts.
"""

import os

from referee.sandbox.linux import libc

_NEW_MOUNTS, _NEW_IPC, _NEW_USERS = 0x00020000, 0x08000000, 0x10000000
_NEW_PIDS, _NEW_NETWORK = 0x20000000, 0x40000000
_NO_SETUID, _NO_DEVICES, _NO_EXEC, _BIND, _RECURSIVE, _SLAVE = 2, 4, 8, 1 << 12, 1 << 14, 1 << 19
_BYTES_PER_FILE = 1024  # about what an empty one costs the kernel


def enter_table() -> int:
    """Go on as the first process of new namespaces, whose end ends all in them. The caller's own
    process only waits for that. Return a handle for `fork_apart`.
    """
    user, group = os.geteuid(), os.getegid()
    libc.call("unshare", _NEW_USERS)
    for name, text in (
        ("setgroups", "deny"),
        ("uid_map", f"{user} {user} 1"),
        ("gid_map", f"{group} {group} 1"),
    ):
        with open(f"/proc/self/{name}", "wb", 0) as setting:
            setting.write(text.encode())
    for kind in _NEW_NETWORK, _NEW_IPC, _NEW_PIDS:
        libc.call("unshare", kind)
    if child := os.fork():
        os.closerange(0, 3)
        os._exit(1 if os.waitpid(child, 0)[1] else 0)
    return os.open("/proc/self/ns/pid", os.O_RDONLY)


def fork_apart(table: int) -> int:
    """Like os.fork, but the child is the first process of a process-id namespace of its own."""
    # A process can unshare process ids only once, unless it first returns to its own.
    libc.call("setns", table, _NEW_PIDS)
    libc.call("unshare", _NEW_PIDS)
    return os.fork()


def mount_privately(scratch: str, size: int) -> None:
    """Mount a /proc that shows only our descendants, and `size` bytes of memory over `scratch`'s parent."""
    parent = os.path.dirname(os.fsencode(scratch))
    options = f"size={size},nr_inodes={size // _BYTES_PER_FILE},mode=700"
    libc.call("unshare", _NEW_MOUNTS)
    libc.call("mount", None, b"/", None, _RECURSIVE | _SLAVE, None)
    libc.call("mount", b"proc", b"/proc", b"proc", _NO_SETUID | _NO_DEVICES | _NO_EXEC, None)
    libc.call("mount", b"tmpfs", parent, b"tmpfs", _NO_SETUID | _NO_DEVICES, options.encode())
    os.mkdir(scratch, 0o700)
    # A mount point cannot be swapped for a link, which the referee would follow.
    libc.call("mount", os.fsencode(scratch), os.fsencode(scratch), None, _BIND, None)
