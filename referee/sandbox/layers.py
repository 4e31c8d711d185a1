"""Which layers of confinement are in force, and which promises are therefore not kept."""

from dataclasses import dataclass

SIGNAL_SCOPE_VERSION = 6  # from this version on, Landlock confines signals


@dataclass(frozen=True)
class Gap:
    """A promise that a host cannot keep."""

    name: str
    risk: str
    remedy: str


FILES = Gap(
    "files",
    "a bot can read and change whatever the referee can, the league's secrets included",
    "Use Linux 5.13 or later with landlock among the security modules (the lsm= boot option). "
    "RHEL has it from 9.6. gVisor has none: use an ordinary container or a virtual machine.",
)
SYSCALLS = Gap(
    "syscalls",
    "a bot can reach the network and other programs, leave its core, and run while it is paused",
    "Use a 64-bit Python on x86-64 or arm64, and a kernel with seccomp filters.",
)
SIGNALS = Gap(
    "signals",
    "a bot can signal the referee, its opponent and this user's other programs",
    "Use Linux 6.12 or later, or run the referee outside the container that holds the seccomp listener. "
    "On WSL2, mirrored networking holds it: set networkingMode=nat in .wslconfig.",
)
LIMITS = Gap(
    "limits",
    "the memory, processes and time of a bot's children are not measured",
    "Mount /proc, on a kernel built with CONFIG_PROC_CHILDREN.",
)
GAPS = (FILES, SYSCALLS, SIGNALS, LIMITS)


@dataclass(frozen=True)
class Layers:
    """What the launcher found that it can use. The defaults are no sandbox at all."""

    confined: bool = False
    landlock: int = 0  # its version
    seccomp: bool = False
    signal_gate: bool = False
    cgroup: str | None = None  # the delegated folder
    lists_children: bool = False

    @property
    def gaps(self) -> tuple[Gap, ...]:
        kept = {
            FILES: self.landlock > 0,
            SYSCALLS: self.seccomp,
            SIGNALS: self.landlock >= SIGNAL_SCOPE_VERSION or self.signal_gate,
            LIMITS: self.lists_children,
        }
        return tuple(gap for gap in GAPS if not kept[gap])

    @property
    def names(self) -> tuple[str, ...]:
        """As a replay records them, such as ("landlock-4", "seccomp", "signal-gate")."""
        if not self.confined:
            return ()
        in_force = {
            f"landlock-{self.landlock}": self.landlock,
            "seccomp": self.seccomp,
            "signal-gate": self.signal_gate,
            "cgroup": self.cgroup,
        }
        return (*(name for name, held in in_force.items() if held), *(f"gap:{gap.name}" for gap in self.gaps))
