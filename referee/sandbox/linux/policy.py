"""Which system calls a bot may make: the table in syscalls.txt, and the rules that look at arguments.

The constants are the kernel's, and the same on x86-64 and arm64.
"""

import errno
import os
from collections.abc import Iterable, Iterator

from referee.sandbox.linux import seccomp
from referee.sandbox.linux.seccomp import ALLOW, ASK_KEEPER, PRETEND, Architecture, Argument, Case, fail

_REFUSE = fail(errno.EPERM)
_UNSUPPORTED = fail(errno.EOPNOTSUPP)
_VERDICTS = {"allow": ALLOW, "refuse": _REFUSE, "pretend": PRETEND, "unsupported": _UNSUPPORTED}

_SIGCHLD, _SIGCONT = 17, 18
_O_ACCMODE, _O_CREAT, _O_TRUNC, _O_TMPFILE = 0o3, 0o100, 0o1000, 0o20000000
_AF_UNIX, _AF_INET, _SOCK_STREAM, _SOCK_SEQPACKET, _SOCK_TYPE = 1, 2, 1, 5, 0xF
_CLONE_EXIT_SIGNAL, _CLONE_FILES, _CLONE_PARENT, _CLONE_THREAD = 0xFF, 0x400, 0x8000, 0x10000
_CLONE_NAMESPACES = 0x7E020000
_CLOSE_RANGE_UNSHARE = 2
_PR_SET_PDEATHSIG = 1
_SCHED_OTHER = 0
_OWNER, _READABLE, _EXECUTABLE = 0o700, 0o400, 0o100

# Left out are signals to an owner, leases, watches on folders, and larger pipes.
_FCNTLS = {
    "DUPFD": 0,
    "GETFD": 1,
    "SETFD": 2,
    "GETFL": 3,
    "SETFL": 4,
    "GETLK": 5,
    "SETLK": 6,
    "SETLKW": 7,
    "OFD_GETLK": 36,
    "OFD_SETLK": 37,
    "OFD_SETLKW": 38,
    "DUPFD_CLOEXEC": 1030,
    "GETPIPE_SZ": 1032,
}
# Others change a file through a descriptor that was opened only for reading.
_IOCTLS = {"TIOCOUTQ": 0x5411, "FIONREAD": 0x541B, "FIONBIO": 0x5421, "FIONCLEX": 0x5450, "FIOCLEX": 0x5451}
# Above all, SET_DUMPABLE is left out: it hides a process from measurement.
_PRCTLS = {
    "SET_PDEATHSIG": _PR_SET_PDEATHSIG,
    "GET_DUMPABLE": 3,
    "SET_NAME": 15,
    "GET_NAME": 16,
    "CAPBSET_READ": 23,
    "SET_TIMERSLACK": 29,
    "SET_CHILD_SUBREAPER": 36,
    "SET_NO_NEW_PRIVS": 38,
    "SVE_SET_VL": 50,
    "SVE_GET_VL": 51,
    "SME_GET_VL": 64,
}


def filter_for(
    architecture: Architecture,
    *,
    ask_about_signals: bool,
    ask_about_modes: bool,
    with_locks: bool = True,
    with_tcp: bool = False,
) -> bytes:
    """With `ask_about_signals`, the keeper decides whom a signal may reach.

    With `ask_about_modes`, it makes files in the scratch folder executable on request.
    Without locks, taking one succeeds and does nothing: any reader of a file could see it.
    With TCP it may connect, and Landlock decides to which port.
    """
    inspected = _inspections(
        ASK_KEEPER if ask_about_signals else ALLOW, ASK_KEEPER if ask_about_modes else PRETEND
    )
    rules = {
        number: inspected[name] if treatment == "inspect" else [Case(_VERDICTS[treatment])]
        for name, number, treatment in listed_calls(architecture)
    }
    numbers = {name: number for name, number, _ in listed_calls(architecture)}
    if with_tcp:
        tcp = _when(ALLOW, Argument(0, _AF_INET), Argument(1, _SOCK_STREAM, _SOCK_TYPE))
        rules |= {numbers["socket"]: [tcp, *inspected["socket"]], numbers["connect"]: [Case(ALLOW)]}
    if not with_locks:
        locking = [_when(PRETEND, Argument(1, value)) for name, value in _FCNTLS.items() if "SETLK" in name]
        rules |= {numbers["flock"]: [Case(PRETEND)], numbers["fcntl"]: [*locking, *inspected["fcntl"]]}
    return seccomp.compile_filter(architecture, rules)


def listed_calls(architecture: Architecture) -> Iterator[tuple[str, int, str]]:
    """The name, number and treatment of each call in the table that this processor has."""
    column = seccomp.ARCHITECTURES.index(architecture)
    with open(os.path.join(os.path.dirname(__file__), "syscalls.txt"), encoding="ascii") as table:
        rows = [line.split() for line in table if line.strip() and not line.startswith("#")]
    for name, *numbers, treatment in rows:
        if numbers[column] != "-":
            yield name, int(numbers[column]), treatment


def _inspections(signal_verdict: int, mode_verdict: int) -> dict[str, list[Case]]:
    # A datagram needs no connect, so it could reach any socket.
    sockets = [
        _when(ALLOW, Argument(0, _AF_UNIX), Argument(1, _SOCK_STREAM, _SOCK_TYPE)),
        _when(ALLOW, Argument(0, _AF_UNIX), Argument(1, _SOCK_SEQPACKET, _SOCK_TYPE)),
        Case(fail(errno.EAFNOSUPPORT)),
    ]
    return {
        "open": _opening(flags=1),
        "openat": _opening(flags=2),
        "creat": [_when(_REFUSE, _only_executable(1)), Case(ALLOW)],
        "mknod": [_when(_REFUSE, _only_executable(1)), Case(ALLOW)],
        "mknodat": [_when(_REFUSE, _only_executable(2)), Case(ALLOW)],
        "chmod": _changing_mode(mode_verdict, mode=1),
        "fchmod": _changing_mode(mode_verdict, mode=1),
        "fchmodat": _changing_mode(mode_verdict, mode=2),
        "fchmodat2": _changing_mode(mode_verdict, mode=2),
        # A folder that its owner cannot list would hide what is in it.
        "mkdir": [_when(ALLOW, Argument(1, _OWNER, _OWNER)), Case(_REFUSE)],
        "mkdirat": [_when(ALLOW, Argument(2, _OWNER, _OWNER)), Case(_REFUSE)],
        "umask": [_when(ALLOW, Argument(0, 0, _OWNER)), Case(PRETEND)],
        "fcntl": _only(1, _FCNTLS.values(), otherwise=errno.EINVAL),
        "ioctl": _only(1, _IOCTLS.values(), otherwise=errno.ENOTTY),
        "socket": sockets,
        "socketpair": sockets,
        # A thread with a descriptor table of its own would hide its open files.
        "close_range": [_when(ALLOW, Argument(2, 0, _CLOSE_RANGE_UNSHARE)), Case(_REFUSE)],
        "clone": [
            _when(_REFUSE, Argument(0, _CLONE_THREAD, _CLONE_THREAD | _CLONE_FILES)),
            _when(ALLOW, Argument(0, 0, _CLONE_NAMESPACES | _CLONE_PARENT | _CLONE_EXIT_SIGNAL)),
            _when(ALLOW, Argument(0, _SIGCHLD, _CLONE_NAMESPACES | _CLONE_PARENT | _CLONE_EXIT_SIGNAL)),
            Case(_REFUSE),
        ],
        "prctl": [
            _when(_REFUSE, Argument(0, _PR_SET_PDEATHSIG), Argument(1, _SIGCONT)),
            *_only(0, _PRCTLS.values(), otherwise=errno.EINVAL),
        ],
        # .NET fails unless a thread may ask for the ordinary policy, which it has.
        "sched_setscheduler": [_when(PRETEND, Argument(1, _SCHED_OTHER)), Case(_REFUSE)],
        "prlimit64": _only(0, [0], otherwise=errno.EPERM),
        "kill": _signalling(signal_verdict, signal=1),
        "tkill": _signalling(signal_verdict, signal=1),
        "tgkill": _signalling(signal_verdict, signal=2),
        "rt_sigqueueinfo": _signalling(signal_verdict, signal=1),
        "rt_tgsigqueueinfo": _signalling(signal_verdict, signal=2),
    }


def _opening(*, flags: int) -> list[Case]:
    return [
        # Landlock does not judge an open for neither reading nor writing, nor, before version 3, the
        # truncation of a file that is opened for reading.
        _when(_REFUSE, Argument(flags, _O_ACCMODE, _O_ACCMODE)),
        _when(_REFUSE, Argument(flags, _O_TRUNC, _O_TRUNC | _O_ACCMODE)),
        _when(_UNSUPPORTED, Argument(flags, _O_TMPFILE, _O_TMPFILE)),
        _when(_REFUSE, Argument(flags, _O_CREAT, _O_CREAT), _only_executable(flags + 1)),
        Case(ALLOW),
    ]


def _only_executable(mode: int) -> Argument:
    """A process that runs a file which it may not read is hidden from measurement."""
    return Argument(mode, _EXECUTABLE, _EXECUTABLE | _READABLE)


def _changing_mode(verdict: int, *, mode: int) -> list[Case]:
    # Landlock does not judge these calls, and copying a file fails if they do.
    return [_when(verdict, Argument(mode, _EXECUTABLE, _EXECUTABLE)), Case(PRETEND)]


def _signalling(verdict: int, *, signal: int) -> list[Case]:
    # A SIGCONT that is on its way when the referee pauses the tree would undo the pause.
    return [_when(_REFUSE, Argument(signal, _SIGCONT)), Case(verdict)]


def _only(position: int, values: Iterable[int], *, otherwise: int) -> list[Case]:
    return [*(_when(ALLOW, Argument(position, value)) for value in values), Case(fail(otherwise))]


def _when(verdict: int, *conditions: Argument) -> Case:
    return Case(verdict, conditions)
