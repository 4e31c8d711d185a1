"""Builds a submission's source, once and in the sandbox."""

from referee.bots.building.terms import Builder, BuildError, BuildLimits, MissingCompilerError

__all__ = ["BuildError", "BuildLimits", "Builder", "MissingCompilerError"]
