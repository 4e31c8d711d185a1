"""What a bot may use."""

from dataclasses import dataclass

KIB = 1024
MIB = 1024 * KIB
GIB = 1024 * MIB


@dataclass(frozen=True)
class Limits:
    """Limits on a bot's whole process tree. Sizes are in bytes."""

    memory: int = GIB
    processes: int = 256  # threads count too
    scratch: int = 256 * MIB
    open_files: int = 1024  # for each process
    output: int = MIB  # kept for each game; the rest is drained and dropped
