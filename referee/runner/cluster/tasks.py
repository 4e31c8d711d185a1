"""What runs on a Dask worker. It is given bots and the seeds of single games, never a key or a secret."""

import platform
import re
import weakref
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from distributed import get_worker

from referee.base.errors import HostError
from referee.bots.runtime.executables import JAVA, NODE, PYTHON, read_elf
from referee.bots.runtime.host import interpreter_version
from referee.bots.store import Store
from referee.bots.wasm.program import WASMTIME, wasmtime_version
from referee.records.lines import Conditions, Entrant
from referee.runner.tables import Ended, Played, TablePool, table_count
from referee.runner.venue import Venue
from referee.table.job import Job

_SECONDS_TO_WAIT_FOR_A_GAME = 3

_PYTHON = "Python"


class Room:
    """A worker's tables, for one coordinator.

    It is the result of a task, so Dask drops it when that coordinator goes away, however it goes. That ends
    the tables and frees their cores.
    """

    def __init__(self, venue: Venue, conditions: Conditions) -> None:
        worker = get_worker()
        count = table_count(conditions.limits, worker.state.nthreads, conditions.rules.players)
        pool = TablePool(count, _store(), venue.isolation, prefix=f"{worker.name}/")
        weakref.finalize(self, pool.close)
        self.tables = pool.on_free_cores()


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


# The versions that could make a bot play differently on a worker than where it was checked.


def versions_used(store: Store, bots: Iterable[Entrant]) -> dict[str, str]:
    """Of what these bots run on, on this host."""
    versions, interpreted = {}, {}
    for bot in (store.get(entrant.digest) for entrant in bots):
        first = bot.command[0]
        if bot.module:
            versions[WASMTIME] = wasmtime_version()
        elif first.startswith("./"):
            with suppress(ValueError):
                if read_elf(bot.folder / first).loader:
                    versions.update([platform.libc_ver()])
        else:
            if first not in (NODE, JAVA):  # a wrapper may go on to start Python
                versions[_PYTHON] = "{}.{}".format(*platform.python_version_tuple())
            if first != PYTHON:
                interpreted[first] = bot.digest
    for name, digest in interpreted.items():
        with suppress(HostError):  # the coordinator need not be able to run it
            versions |= interpreter_version(name, Path(store.program(digest).argv[0]))
    return versions


def require_alike(theirs: Mapping[str, str], ours: Mapping[str, str]) -> None:
    """Any release of wasmtime may count fuel differently, and a new Python drops modules.

    The others run what was made for an older one, but not what was made for a newer.
    """
    for name, wanted in ours.items():
        if not (found := theirs.get(name)):
            continue
        if name in (WASMTIME, _PYTHON):
            if found != wanted:
                raise HostError(f"it has {name} {found}, and this is {wanted}. Install the same.")
        elif _release(found) < _release(wanted):
            raise HostError(f"it has {name} {found}, and the bots were checked with {wanted}. Upgrade it.")


def _release(version: str) -> list[int]:
    """Without its patch level. Java 21 is 21.0."""
    return [*map(int, re.findall("[0-9]+", version)), 0][:2]
