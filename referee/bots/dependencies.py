"""Locks a Python bot's dependencies to wheels, and fetches those."""

from dataclasses import dataclass

import msgspec

from referee.base.limits import GIB


@dataclass(frozen=True)
class DependencyPolicy:
    """What the organiser allows."""

    indexes: tuple[str, ...] = ()  # searched before PyPI, in this order
    max_size: int = 2 * GIB  # of one bot's installed packages; 0 allows none


class LockedWheel(msgspec.Struct, frozen=True):
    file: str
    sha256: str
