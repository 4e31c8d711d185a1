"""What runs on a Dask worker. It is given bots and the seeds of single games, never a key or a secret."""

import weakref
from collections.abc import Sequence
from pathlib import Path

from distributed import get_worker

from referee.base.errors import HostError
from referee.bots.store import Store
from referee.records.lines import Conditions, Entrant
from referee.runner.cluster.versions import versions_used
from referee.runner.tables import Ended, Played, TablePool, table_count
from referee.runner.venue import Venue
from referee.table.job import Job

_SECONDS_TO_WAIT_FOR_A_GAME = 3


class Room:
    """A worker's tables, for one coordinator.

    It is the result of a task, so Dask drops it when that coordinator goes away, however it goes. That ends
    the tables and frees their cores.
    """

    def __init__(self, process: str, venue: Venue, conditions: Conditions) -> None:
        worker = get_worker()
        if worker.id != process:  # Dask runs the task again on a new worker that has the old one's address
            raise HostError("it was restarted")
        count = table_count(conditions.limits, worker.state.nthreads, conditions.rules.players)
        pool = TablePool(count, _store(), venue.isolation, prefix=f"{worker.name}/")
        weakref.finalize(self, pool.close)
        self.tables = pool.on_free_cores()


def process_id() -> str:
    return str(get_worker().id)


def missing_bots(digests: Sequence[str]) -> list[str]:
    return [digest for digest in digests if not _store().has(digest)]


def keep_bot(digest: str, parcel: bytes) -> None:
    _store().unpack(digest, parcel)


def host_problem(bots: Sequence[Entrant], venue: Venue, conditions: Conditions) -> str | None:
    try:
        venue.require_ready(_store(), bots, _store().root, conditions)
    except Exception as error:  # as text, since Dask cannot bring every exception back
        return str(error) or repr(error)
    return None


def versions(bots: Sequence[Entrant]) -> dict[str, str]:
    return versions_used(_store(), bots)


def count_tables(room: Room) -> int:
    return len(room.tables)


def play(room: Room, number: int, ticket: int, job: Job) -> list[Played | Ended]:
    """Begin a job, and wait for its first news."""
    table = room.tables[number]
    if table.ticket is not None:
        table.stop()  # the coordinator has given that job up
    table.submit(ticket, job)
    return watch(room, number)


def watch(room: Room, number: int) -> list[Played | Ended]:
    """All the news of a table. It gives up waiting now and then, since Dask cannot stop a running task."""
    table = room.tables[number]
    events: list[Played | Ended] = []
    while table.ticket is not None and table.connection.poll(0 if events else _SECONDS_TO_WAIT_FOR_A_GAME):
        events.append(table.next_event())
    return events


def _store() -> Store:
    return Store(Path(get_worker().local_directory, "durak-bots"))
