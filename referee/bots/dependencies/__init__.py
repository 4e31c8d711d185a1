"""A Python bot's dependencies: declared by the entrant, locked to wheels, and unpacked for the sandbox."""

from referee.bots.dependencies.terms import DependencyPolicy, LockedWheel

__all__ = ["DependencyPolicy", "LockedWheel"]
