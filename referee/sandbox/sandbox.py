"""Starts confined process trees."""

import os
import sys
import threading
import weakref
from typing import Self

from referee.base.errors import HostError
from referee.base.limits import Limits
from referee.sandbox.access_times import freeze_access_times
from referee.sandbox.channel import Order, Setup
from referee.sandbox.isolation import Isolation, OlderKernel, system_files
from referee.sandbox.launching import Launcher
from referee.sandbox.layers import Layers
from referee.sandbox.linux.delegation import claim_cgroup
from referee.sandbox.pipes import Pipes
from referee.sandbox.program import Program
from referee.sandbox.scratch import temporary_folder
from referee.sandbox.tree import ProcessTree


class Sandbox:
    """One for each table. With a `core`, its trees run only there.

    Making one raises HostError if the host cannot keep a promise that `isolation` does not waive.
    No tree outlives it, nor the process that made it.
    """

    def __init__(self, isolation: Isolation, core: int | None = None) -> None:
        _check_platform(isolation)
        isolation.check_gap_names()
        delegated = claim_cgroup() if isolation.enabled and isolation.cgroup else None
        landlock_cap = isolation.landlock_cap if isinstance(isolation, OlderKernel) else None
        self._setup = Setup(isolation.enabled, core, landlock_cap, delegated)
        self._system_files = [str(path) for path in system_files()]
        self._temporary_folder = temporary_folder()
        self._trees: weakref.WeakSet[ProcessTree] = weakref.WeakSet()
        self._lock = threading.Lock()
        self._launcher = Launcher(self._setup)
        self.layers = self._launcher.layers
        if refusal := _refusal(self.layers, isolation):
            self.close()
            raise HostError(refusal)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def protections(self) -> tuple[str, ...]:
        """The names of what is in force, and of each accepted gap. Empty means no sandbox."""
        return self.layers.names

    def start(self, program: Program, limits: Limits, pipes: Pipes | None = None) -> ProcessTree:
        """Raise HostError if the sandbox fails. A program that cannot be run exits with 126 or 127.

        Without `pipes` it has no input, and both of its streams make up the tree's output.
        """
        order = self._order(program, limits, has_pipes=pipes is not None)
        if program.has_partners and self.layers.confined:
            freeze_access_times(order.folder)
        with self._lock:
            if self._launcher.is_gone():
                self._replace_launcher()
            tree = self._launcher.start(order, pipes)
            self._trees.add(tree)
        return tree

    def close(self) -> None:
        with self._lock:
            for tree in list(self._trees):
                tree.close()
            self._launcher.close()

    def _order(self, program: Program, limits: Limits, *, has_pipes: bool) -> Order:
        name = f"bot-{os.urandom(6).hex()}"
        folder, *readable = map(os.path.abspath, (program.folder, *program.readable))
        scratch = os.path.join(self._temporary_folder, name)
        return Order(
            argv=program.command(scratch),
            env=program.environment(scratch),
            folder=folder,
            readable=[*self._system_files, *readable],
            scratch=scratch,
            cgroup=self.layers.cgroup and os.path.join(self.layers.cgroup, name),
            limits=limits,
            has_pipes=has_pipes,
            has_partners=program.has_partners,
        )

    def _replace_launcher(self) -> None:
        self._launcher.close()
        launcher = Launcher(self._setup)
        if launcher.layers != self.layers:
            launcher.close()
            raise HostError(
                "The sandbox failed: the host no longer offers the protection that it began with."
            )
        self._launcher = launcher


def _check_platform(isolation: Isolation) -> None:
    if os.name != "posix":
        raise HostError("Bots cannot be run on Windows itself. Run the referee under WSL2.")
    if isolation.enabled and sys.platform != "linux":
        raise HostError("The sandbox needs Linux. To run bots that you trust without it, pass --no-sandbox.")


def _refusal(layers: Layers, isolation: Isolation) -> str | None:
    gaps = [gap for gap in layers.gaps if isolation.enabled and gap.name not in isolation.accepted_gaps]
    if not gaps:
        return None
    findings = "".join(f"\n  {gap.name}: {gap.risk}. {gap.remedy}" for gap in gaps)
    flags = " ".join(f"--accept-gap {gap.name}" for gap in gaps)
    return (
        f"This host cannot keep all of the sandbox's promises.{findings}\n"
        f"To run bots that you trust all the same, pass {flags}, or --no-sandbox."
    )
