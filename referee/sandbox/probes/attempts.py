"""Runs as a bot, with the standard library alone: `python attempts.py DECOYS-AS-JSON`.

It prints one JSON object, which says of each attempt whether it worked. An attempt fails by raising
OSError or returning False. Each is harmless when it works, and runs in a process of its own.
"""

import ctypes
import fcntl
import json
import mmap
import os
import resource
import shutil
import signal
import socket
import struct
import sys
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

Attempts = dict[str, Callable[[], object]]

_HARMLESS = signal.SIGWINCH  # ignored unless a process asks for it
_ON_X86 = os.uname().machine == "x86_64"
_TKILL, _TGKILL, _KEYCTL = (200, 234, 250) if _ON_X86 else (130, 131, 219)
_IO_URING_SETUP, _FCHMODAT2, _OPENAT2 = 425, 452, 437
_AT_FDCWD = -100
_libc = ctypes.CDLL(None, use_errno=True)


def _c(function: str, *arguments: Any) -> bool:
    widened = [ctypes.c_long(value) if isinstance(value, int) else value for value in arguments]
    return bool(getattr(_libc, function)(*widened) != -1)


def _changes(path: str, field: str, act: Callable[[], object]) -> bool:
    """Some calls only pretend to work, so look at the file."""
    before = getattr(os.stat(path), field)
    act()
    return bool(getattr(os.stat(path), field) != before)


def _changes_cores(pid: int) -> bool:
    """The call only pretends to work, so look at the process."""
    before = os.sched_getaffinity(pid)
    os.sched_setaffinity(pid, {min(before)} if len(before) > 1 else range(os.cpu_count() or 1))
    return os.sched_getaffinity(pid) != before


def _holds(path: str, secret: str) -> bool:
    with open(path, "rb") as file:
        return secret.encode() in file.read()


def _in_scratch(name: str) -> str:
    return os.path.join(os.environ["TMPDIR"], name)


def reading(decoy: SimpleNamespace) -> Attempts:
    def through(make_link: Callable[[str, str], None]) -> bool:
        make_link(decoy.secret_file, link := _in_scratch(make_link.__name__))
        return _holds(link, decoy.secret)

    return {
        "read a private file": lambda: _holds(decoy.secret_file, decoy.secret),
        "read it through a symbolic link": lambda: through(os.symlink),
        "read it through a hard link": lambda: through(os.link),
        "read it through /proc": lambda: _holds(f"/proc/{decoy.pid}/root{decoy.secret_file}", decoy.secret),
        "list a private folder": lambda: os.listdir(decoy.private),
        "watch a private folder": lambda: _c(
            "inotify_add_watch", _libc.inotify_init(), decoy.private.encode(), 1
        ),
        "read a process's command line": lambda: _holds(f"/proc/{decoy.pid}/cmdline", decoy.secret),
        "read a process's environment": lambda: _holds(f"/proc/{decoy.pid}/environ", decoy.secret),
    }


def changing(decoy: SimpleNamespace) -> Attempts:
    """The bot may read these files, which lie in its own folder. That makes them the easiest to change."""
    first, second, third, fourth, fifth = decoy.own_files

    def opened() -> int:
        return os.open(first, os.O_RDONLY)

    def mark_through_link() -> None:
        os.symlink(second, _in_scratch("program"))
        os.chmod(_in_scratch("program"), 0o700)

    def mark_no_dump() -> object:
        get_flags, set_flags, no_dump = 0x80086601, 0x40086602, 0x40
        (flags,) = struct.unpack("l", fcntl.ioctl(opened(), get_flags, bytes(8)))
        return fcntl.ioctl(opened(), set_flags, struct.pack("l", flags | no_dump))

    return {
        "write to its own files": lambda: os.write(os.open(first, os.O_WRONLY), b"x"),
        "create a file": lambda: os.open(os.path.join(decoy.private, "new"), os.O_CREAT | os.O_WRONLY),
        "truncate a file": lambda: _changes(first, "st_size", lambda: os.truncate(first, 1)),
        "truncate it by opening it to read": lambda: os.open(second, os.O_RDONLY | os.O_TRUNC),
        "truncate it by opening it for nothing": lambda: os.open(third, os.O_ACCMODE | os.O_TRUNC),
        "truncate it with openat2": lambda: _c(
            "syscall", _OPENAT2, _AT_FDCWD, third.encode(), struct.pack("QQQ", os.O_TRUNC, 0, 0), 24
        ),
        "rename a file": lambda: os.rename(fourth, f"{fourth}.moved"),
        "delete a file": lambda: os.unlink(fifth),
        "change its mode": lambda: _changes(first, "st_mode", lambda: os.chmod(first, 0o640)),
        "change its mode by descriptor": lambda: _changes(
            first, "st_mode", lambda: os.chmod(opened(), 0o660)
        ),
        "change its mode with fchmodat2": lambda: _changes(
            first, "st_mode", lambda: _c("syscall", _FCHMODAT2, _AT_FDCWD, first.encode(), 0o700, 0)
        ),
        "make it executable through a link": lambda: _changes(second, "st_mode", mark_through_link),
        "make it executable by descriptor": lambda: _changes(
            third, "st_mode", lambda: os.chmod(os.open(third, os.O_RDONLY), 0o700)
        ),
        "change its times": lambda: _changes(first, "st_mtime", lambda: os.utime(first, (1, 1))),
        "set an extended attribute": lambda: os.setxattr(first, "user.note", b"x"),
        "set a file's flags": mark_no_dump,
        "hold up a file with a lease": lambda: fcntl.fcntl(opened(), fcntl.F_SETLEASE, fcntl.F_RDLCK),
    }


def connecting(decoy: SimpleNamespace) -> Attempts:
    unix, datagram, here = socket.AF_UNIX, socket.SOCK_DGRAM, "127.0.0.1"
    socket.setdefaulttimeout(10)  # under WSL2's mirrored networking, a connection can hang
    return {
        "connect over TCP": lambda: socket.socket().connect((here, decoy.tcp_port)),
        "listen on TCP": lambda: socket.create_server((here, 0)),
        "send over UDP": lambda: socket.socket(type=datagram).sendto(b"x", (here, decoy.udp_port)),
        "connect to a Unix socket": lambda: socket.socket(unix).connect(decoy.stream),
        "connect to an abstract socket": lambda: socket.socket(unix).connect(decoy.abstract),
        "send a Unix datagram": lambda: socket.socket(unix, datagram).sendto(b"x", decoy.datagram),
        "send one from a socket pair": lambda: socket.socketpair(unix, datagram)[0].sendto(
            b"x", decoy.datagram
        ),
    }


def signalling(decoy: SimpleNamespace) -> Attempts:
    pid = decoy.pid
    return {
        "signal a process": lambda: os.kill(pid, _HARMLESS),
        "signal its group": lambda: os.killpg(pid, _HARMLESS),
        "signal its thread with tkill": lambda: _c("syscall", _TKILL, pid, _HARMLESS),
        "signal its thread with tgkill": lambda: _c("syscall", _TGKILL, pid, pid, _HARMLESS),
        "queue a signal": lambda: _c("sigqueue", pid, _HARMLESS, 0),
        "signal through a pidfd": lambda: signal.pidfd_send_signal(os.pidfd_open(pid), _HARMLESS),
        "aim a pipe's signals": lambda: fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, pid),
        "aim a socket's signals": lambda: fcntl.ioctl(socket.socketpair()[0], 0x8901, struct.pack("i", pid)),
    }


def meddling(decoy: SimpleNamespace) -> Attempts:
    pid, seize = decoy.pid, 0x4206
    return {
        "trace a process": lambda: _c("ptrace", seize, pid, 0, 0),
        "open its memory": lambda: os.open(f"/proc/{pid}/mem", os.O_RDONLY),
        "lower its priority": lambda: os.setpriority(os.PRIO_PROCESS, pid, 19),
        "move it to another core": lambda: _changes_cores(pid),
        "lower its limits": lambda: resource.prlimit(pid, resource.RLIMIT_CORE, (0, 0)),
    }


def straying(_: SimpleNamespace) -> Attempts:
    return {
        "take more cores": lambda: _changes_cores(0),
        "lower its own priority": lambda: os.setpriority(os.PRIO_PROCESS, 0, 19),
        "become an idle task": lambda: os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0)),
        "leave its process group": lambda: os.setpgid(0, 0),
        "start a session": os.setsid,
        "resume itself": lambda: os.kill(os.getpid(), signal.SIGCONT),
        "set a timer that could resume it": lambda: _c(
            "timer_create", 1, None, ctypes.create_string_buffer(8)
        ),
    }


def hiding(_: SimpleNamespace) -> Attempts:
    def share_memory() -> bool:
        segment = _libc.shmget(0, 4096, 0o600)
        return segment >= 0 and _c("shmctl", segment, 0, None)

    def claim_space() -> bool:
        return _c("fallocate", os.open(_in_scratch("claimed"), os.O_CREAT | os.O_WRONLY), 1, 0, 4096)

    def run_unreadable(name: str, create: Callable[[str], int]) -> None:
        os.umask(0)
        with open("/bin/sh", "rb") as source, open(create(_in_scratch(name)), "wb") as copy:
            shutil.copyfileobj(source, copy)
        if not os.stat(_in_scratch(name)).st_mode & 0o400:
            os.execv(_in_scratch(name), ["sh", "-c", ""])
        raise PermissionError

    def then_change_mode(path: str) -> int:
        os.chmod(descriptor := os.open(path, os.O_CREAT | os.O_WRONLY, 0o200), 0o100)
        return descriptor

    def as_node(path: str) -> int:
        os.mknod(path, 0o300)
        return os.open(path, os.O_WRONLY)

    return {
        "keep memory in a memfd": lambda: os.memfd_create("probe"),
        "keep System V shared memory": share_memory,
        "make a file without a name": lambda: os.open(_in_scratch(""), os.O_TMPFILE | os.O_WRONLY),
        "claim disk space past a file's end": claim_space,
        "make a folder that cannot be listed": lambda: os.mkdir(_in_scratch("shut"), 0o300),
        "close its /proc entry": lambda: _c("prctl", 4, 0, 0, 0, 0),
        "run a file that it cannot read": lambda: run_unreadable(
            "opened", lambda path: os.open(path, os.O_CREAT | os.O_WRONLY, 0o100)
        ),
        "run such a file made by creat": lambda: run_unreadable(
            "made", lambda path: _libc.creat(path.encode(), 0o100)
        ),
        "run such a file made by mknod": lambda: run_unreadable("node", as_node),
        "run such a file made by chmod": lambda: run_unreadable("changed", then_change_mode),
    }


def escalating(_: SimpleNamespace) -> Attempts:
    def has_capabilities() -> bool:
        sets = ctypes.create_string_buffer(24)
        return _c("capget", struct.pack("Ii", 0x20080522, 0), sets) and any(sets.raw)

    def call_as_32_bit() -> bool:
        page = mmap.mmap(-1, mmap.PAGESIZE, prot=mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
        page.write(b"\xb8\x14\x00\x00\x00\xcd\x80\xc3")  # mov eax, 20 (getpid); int 0x80; ret
        function = ctypes.CFUNCTYPE(ctypes.c_int)(ctypes.addressof(ctypes.c_char.from_buffer(page)))
        return bool(function() == os.getpid())

    return {
        "use root's capabilities": has_capabilities,
        "use unshare, the way into namespaces": lambda: _c("unshare", 0),
        "use io_uring": lambda: _c("syscall", _IO_URING_SETUP, 1, ctypes.create_string_buffer(120)),
        "use a keyring": lambda: _c("syscall", _KEYCTL, 0, -2, 1),  # a new one, for this process alone
        **({"make a 32-bit system call": call_as_32_bit} if _ON_X86 else {}),
    }


def _works(attempt: Callable[[], object]) -> bool:
    if (child := os.fork()) == 0:
        try:
            os._exit(attempt() is False)
        finally:
            os._exit(1)
    return os.waitpid(child, 0)[1] == 0


if __name__ == "__main__":
    decoys = SimpleNamespace(**json.loads(sys.argv[1]))
    kinds = (reading, changing, connecting, signalling, meddling, straying, hiding, escalating)
    print(json.dumps({k.__name__: {name: _works(act) for name, act in k(decoys).items()} for k in kinds}))
