"""The errors that end a command with one message. Any other exception is our own bug."""

import errno

_SQLITE_FULL = 13  # importing sqlite3 for it would slow every command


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


class DiskFullError(HostError):
    """For where the system's own error is not at hand: it came to a build, or to a table."""


class PackageIndexError(HostError):
    """The index from which bots' dependencies come is down, or refuses us."""


def is_disk_full(error: BaseException | None) -> bool:
    """Whether it comes, by any chain of causes, from a write that failed for want of room."""
    return error is not None and (
        isinstance(error, DiskFullError)
        or getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        or getattr(error, "sqlite_errorcode", None) == _SQLITE_FULL
        or is_disk_full(error.__cause__)
    )
