"""How the coordinator sees its tables, whether they are on this machine or on a cluster."""

from typing import NamedTuple, Protocol

from referee.replay.lines import Void
from referee.table.job import Job


class Played(NamedTuple):
    """A game has ended. Its lines are still to be checked."""

    ticket: int
    body: bytes
    outputs: tuple[bytes, bytes]


class Ended(NamedTuple):
    """The last word on a job. Its table is free again."""

    ticket: int
    worker: str
    failure: Void | None = None  # set if the table failed outside a game, or was lost


class Tables(Protocol):
    @property
    def size(self) -> int:
        """How many jobs can run at once."""

    def has_room(self) -> bool: ...

    def submit(self, ticket: int, job: Job) -> None: ...

    def next_event(self) -> Played | Ended | None:
        """Wait for news. None means only that there may be room now, as when a worker has joined."""

    def cancel(self, ticket: int) -> None:
        """Give up on a job. What it still reports will be dropped."""

    def shrink(self) -> None:
        """Go on with one table fewer, if there is more than one."""
