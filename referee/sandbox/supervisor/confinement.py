"""Finds which layers this host allows, and makes a fork of the keeper the bot's first process inside them."""

import contextlib
import errno
import os
import signal
import socket
from collections.abc import Callable
from typing import NoReturn

from referee.sandbox import family, resource_limits
from referee.sandbox.channel import Order, Setup
from referee.sandbox.layers import SIGNAL_SCOPE_VERSION, Layers
from referee.sandbox.linux import cgroup, landlock, libc, policy, seccomp
from referee.sandbox.removal import remove_scratch
from referee.sandbox.supervisor import deaths

# All of /proc would show the command lines of other processes.
_HARMLESS_PROC = ("/proc/self", "/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/proc/sys/vm")

SPARED_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGPIPE)
# A program that cannot be run for one of these reasons is not to blame.
_HOST_ERRORS = (errno.EAGAIN, errno.EIO, errno.ENFILE, errno.ENOMEM, errno.ETXTBSY)
_LISTENER = b"\0"


class Confinement:
    """Made once, in the launcher, so that each start only has to apply it."""

    def __init__(self, setup: Setup) -> None:
        self._architecture = seccomp.host_architecture()
        self._filter = b""
        self._listens = False
        self.call_names: dict[int, str] = {}
        self.layers = self._prepare(setup) if setup.confined else Layers()

    def _prepare(self, setup: Setup) -> Layers:
        libc.forbid_new_privileges()
        version = landlock.host_version()
        if setup.landlock_cap is not None:
            version = min(version, setup.landlock_cap)
        gated = version < SIGNAL_SCOPE_VERSION and self._choose_filter(gated=True, listens=True)
        return Layers(
            confined=True,
            landlock=version,
            seccomp=gated or any(self._choose_filter(gated=False, listens=each) for each in (True, False)),
            signal_gate=gated,
            cgroup=setup.cgroup,
            lists_children=family.can_list_children(),
        )

    def _choose_filter(self, *, gated: bool, listens: bool) -> bool:
        """False if the host refuses it. A process has one listener at most, which a container may hold."""
        if not (architecture := self._architecture):
            return False
        self._filter = policy.filter_for(architecture, ask_about_signals=gated, ask_about_modes=listens)
        self._listens = listens
        self.call_names = {number: name for name, number, _ in policy.listed_calls(architecture)}
        return _works(lambda: seccomp.install(architecture, self._filter, listen=listens))

    def _filter_for(self, order: Order) -> bytes:
        if not ((order.has_partners or order.port) and self._architecture):
            return self._filter
        return policy.filter_for(
            self._architecture,
            ask_about_signals=self.layers.signal_gate,
            ask_about_modes=self._listens,
            with_locks=not order.has_partners,
            with_tcp=order.port is not None,
        )

    def make_folders(self, order: Order, cleanup: contextlib.ExitStack) -> None:
        """In a keeper, make the bot's scratch folder and cgroup."""
        os.mkdir(order.scratch, 0o700)
        cleanup.callback(remove_scratch, order.scratch)
        if order.cgroup:
            cleanup.callback(cgroup.remove, order.cgroup)
            cgroup.create(order.cgroup, order.limits)

    def apply(self, order: Order) -> int | None:
        """Confine this process for good. Return the filter's listener, if there is one."""
        if not self.layers.confined:
            return None
        if order.cgroup:
            cgroup.join(order.cgroup)
        program = self._filter_for(order)  # while it can still read the table of calls
        _be_first_to_go()
        libc.drop_capabilities()
        if self.layers.landlock:
            landlock.restrict(
                self.layers.landlock,
                readable=(order.folder, *order.readable, *_HARMLESS_PROC),
                writable=(order.scratch, os.devnull),
                port=order.port,
            )
        if self.layers.seccomp and self._architecture:
            return seccomp.install(self._architecture, program, listen=self._listens)
        return None


def _be_first_to_go() -> None:
    """A host that runs out of memory should kill a bot, not the referee or the organiser's work."""
    with contextlib.suppress(OSError):
        score = os.open("/proc/self/oom_score_adj", os.O_WRONLY)
        os.write(score, b"1000")
        os.close(score)


def _works(attempt: Callable[[], object]) -> bool:
    """Try something that cannot be undone, in a process that is then thrown away."""
    if (child := os.fork()) == 0:
        try:
            attempt()
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitpid(child, 0)[1] == 0


def spawn(order: Order, confinement: Confinement, streams: tuple[int, ...]) -> tuple[int, int | None]:
    """Return the process's id and the signal gate's listener. Raise OSError if it could not be confined.

    A program that cannot be run is no failure of ours: as in a shell, it says why and exits with 126 or 127.
    """
    ours, theirs = socket.socketpair()
    with ours:
        with theirs:
            if (pid := os.fork()) == 0:
                _become_bot(order, confinement, streams, theirs)
        if confinement.layers.landlock and confinement.layers.lists_children:
            # Landlock's rule for /proc/self is lost if the kernel drops that folder from its cache.
            os.open(f"/proc/{pid}", os.O_PATH)
        # Its end closes when the program starts. All that it says before is a listener or a complaint.
        complaint, listeners, _, _ = socket.recv_fds(ours, 4096, 1)
        complaint = complaint.removeprefix(_LISTENER) or ours.recv(4096)
    if complaint:
        os.waitpid(pid, 0)
        raise OSError(complaint.decode(errors="replace"))
    return pid, listeners[0] if listeners else None


def _become_bot(
    order: Order, confinement: Confinement, streams: tuple[int, ...], keeper: socket.socket
) -> NoReturn:
    try:
        # It stays in the launcher's session, so the kernel hangs up on a paused group that loses us both.
        os.setpgid(0, 0)
        deaths.die_with_parent()
        for number in SPARED_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        for descriptor, stream in enumerate(streams):
            os.dup2(stream, descriptor)
        os.umask(0o077)
        os.chdir(order.folder)
        if (listener := confinement.apply(order)) is not None:
            socket.send_fds(keeper, [_LISTENER], [listener])
        resource_limits.apply(order.limits)
        _execute(order)
    except Exception as error:
        keeper.send(str(error).encode(errors="replace") or b"unknown error")
    finally:
        os._exit(1)


def _execute(order: Order) -> NoReturn:
    try:
        os.execvpe(order.argv[0], order.argv, order.env)
    except (OSError, ValueError) as error:
        if isinstance(error, OSError) and error.errno in _HOST_ERRORS:
            raise
        cause = error.strerror if isinstance(error, OSError) else error
        os.write(2, os.fsencode(f"cannot run {order.argv[0]}: {cause}\n"))
        os._exit(127 if isinstance(error, FileNotFoundError) else 126)
