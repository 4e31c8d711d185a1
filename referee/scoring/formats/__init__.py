"""Who plays whom. Each format is a small pure scheduler; docs/specification/pairings.md specifies them.

A verifier draws a night's pairings again, so a change to any draw is a change to the record format.
"""

from referee.scoring.formats.choice import Format, FormatKind

__all__ = ["Format", "FormatKind"]
