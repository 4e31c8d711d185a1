"""What the organiser allows, and what a bot is bound to."""

from dataclasses import dataclass

import msgspec

from referee.base.limits import GIB


@dataclass(frozen=True)
class DependencyPolicy:
    indexes: tuple[str, ...] = ()  # searched in this order, before PyPI
    max_size: int = 2 * GIB  # of one bot's unpacked wheels; 0 allows none
    runtimes: tuple[str, ...] = ()  # folders in which the organiser has installed interpreters


class LockedWheel(msgspec.Struct, frozen=True):
    file: str
    sha256: str
