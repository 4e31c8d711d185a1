"""Finds out which layers this host allows, and puts a new process into them."""

import contextlib
import os
from collections.abc import Callable

from referee.sandbox import family
from referee.sandbox.channel import Order, Setup
from referee.sandbox.layers import SIGNAL_SCOPE_VERSION, Layers
from referee.sandbox.linux import cgroup, landlock, policy, privileges, seccomp
from referee.sandbox.removal import remove_scratch

# All of /proc would show the command lines of other processes.
_HARMLESS_PROC = ("/proc/self", "/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/proc/sys/vm")


class Confinement:
    """Made once, in the launcher, so that each start only has to apply it."""

    def __init__(self, setup: Setup) -> None:
        self._architecture = seccomp.host_architecture()
        self._filter = b""
        self._listens = False
        self.call_names: dict[int, str] = {}
        self.layers = self._prepare(setup) if setup.confined else Layers()

    def _prepare(self, setup: Setup) -> Layers:
        privileges.forbid_new_privileges()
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
        if not (order.has_partners and self._architecture):
            return self._filter
        gated, listens = self.layers.signal_gate, self._listens
        return policy.filter_for(
            self._architecture, ask_about_signals=gated, ask_about_modes=listens, with_locks=False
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
        privileges.drop_capabilities()
        if self.layers.landlock:
            landlock.restrict(
                self.layers.landlock,
                readable=(order.folder, *order.readable, *_HARMLESS_PROC),
                writable=(order.scratch, os.devnull),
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
