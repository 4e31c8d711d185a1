"""The errors that end a command with one message. Any other exception is our own bug."""

import errno


class RefereeError(Exception):
    """Says what happened, where, and what to do next."""

    exit_status = 3


class RefusalError(RefereeError):
    """A check failed, or a bot was refused."""

    exit_status = 1


class InputError(RefereeError):
    """A wrong call, or a file that cannot be understood."""

    exit_status = 2


class HostError(RefereeError):
    """The machine failed us. It never costs a bot a game."""

    exit_status = 3


class HostOutOfMemoryError(HostError):
    """The host killed a bot that was within its limit. Fewer tables may help."""


class PackageIndexError(HostError):
    """The index from which bots' dependencies come is down, or refuses us."""


def is_disk_full(error: BaseException) -> bool:
    """Whether a write failed for want of room. SQLite and a failed build say so only in words."""
    number = getattr(error.__cause__ or error, "errno", None)
    return number in (errno.ENOSPC, errno.EDQUOT) or "is full" in str(error)
