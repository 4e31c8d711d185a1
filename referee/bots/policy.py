"""What the organiser allows builds and dependencies, how a build fails, and what a bot is bound to."""

from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from referee.base.errors import HostError, RefusalError
from referee.base.limits import GIB, KIB, MIB, Limits
from referee.base.text import printable, quoted
from referee.base.units import SECOND
from referee.sandbox.isolation import Isolation


@dataclass(frozen=True)
class BuildLimits:
    time_us: int = 300 * SECOND
    memory: int = 2 * GIB
    scratch: int = 2 * GIB
    max_size: int = 256 * MIB  # of the product

    @property
    def of_processes(self) -> Limits:
        return Limits(memory=self.memory, scratch=self.scratch, output=16 * KIB)


@dataclass(frozen=True)
class Builder:
    """How a command builds the source that it is given."""

    limits: BuildLimits = field(default_factory=BuildLimits)
    isolation: Isolation = field(default_factory=Isolation)
    private: Path | None = None  # a folder that the build must not be able to read


@dataclass(frozen=True)
class DependencyPolicy:
    # Searched in this order, before PyPI. Those of a read-only league may still hold a login.
    indexes: tuple[str, ...] = field(default=(), repr=False)
    max_size: int = 2 * GIB  # of one bot's packages, unpacked; 0 allows none
    runtimes: tuple[str, ...] = ()  # folders in which the organiser has installed interpreters
    logins_file: Path | None = field(default=None, compare=False)
    registries: tuple[tuple[str, str], ...] = field(default=(), repr=False)  # in place of the usual ones
    cache: Path | None = field(default=None, compare=False)  # for what builds share; None is the user's


class LockedWheel(msgspec.Struct, frozen=True):
    file: str
    sha256: str


class NoBotError(RefusalError):
    """What was handed in cannot be made a bot. Whoever tells of that knows what its sender calls it."""

    def __init__(self, cause: str, output: str = "", submission: Path | None = None) -> None:
        self.cause, self.output = cause, output
        super().__init__(self.about(submission))

    def about(self, submission: str | Path | None) -> str:
        cause = f"{submission}: {self.cause}" if submission else self.cause
        return printable(cause) + printable(f"\n{self.output}".rstrip(), keep="\n\t")


class BuildError(NoBotError):
    """The source does not build. What the compiler said follows the cause, on lines of its own."""


class MissingCompilerError(HostError):
    def __init__(self, name: str, package: str = "it") -> None:
        super().__init__(
            f"Building this bot needs {quoted(name)}, which is not installed on this host. "
            f"Install {package}, and try again. `referee doctor` lists what can be built here."
        )
        self.name = name
