"""What the organiser allows, and what a bot is bound to."""

from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from referee.base.limits import GIB


@dataclass(frozen=True)
class DependencyPolicy:
    # Searched in this order, before PyPI. Those of a read-only league may still hold a login.
    indexes: tuple[str, ...] = field(default=(), repr=False)
    max_size: int = 2 * GIB  # of one bot's unpacked wheels; 0 allows none
    runtimes: tuple[str, ...] = ()  # folders in which the organiser has installed interpreters
    logins_file: Path | None = field(default=None, compare=False)


class LockedWheel(msgspec.Struct, frozen=True):
    file: str
    sha256: str
