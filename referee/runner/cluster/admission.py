"""Makes a Dask worker ready to take games, or finds why it must be refused."""

import importlib.metadata
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from distributed import Client, Future

from referee import __version__
from referee.base.errors import HostError
from referee.bots.store import Store
from referee.replay.lines import Conditions, Entrant
from referee.runner.cluster import tasks
from referee.runner.cluster.versions import require_alike
from referee.runner.venue import Venue

_SECONDS_FOR_A_STEP = 15 * 60  # such as unpacking every bot's dependencies


class Admitted(NamedTuple):
    room: "Future[tasks.Room]"
    tables: int  # none, if others hold all the cores of its host


def run_on(client: Client, address: str, task: Callable[..., Any], *arguments: object) -> "Future[Any]":
    """Tied to one worker, so that Dask does not run it a second time elsewhere if that worker is lost."""
    future: Future[Any] = client.submit(task, *arguments, workers=[address], pure=False)
    return future


@dataclass(frozen=True)
class Admission:
    client: Client
    store: Store
    bots: Sequence[Entrant]
    venue: Venue
    conditions: Conditions
    versions: Mapping[str, str]  # that the bots use here

    def admit(self, address: str, is_present: Callable[[], bool]) -> Admitted:
        """Raises whatever went wrong on the worker."""

        def result(future: "Future[Any]") -> Any:
            """Dask would wait for ever for a worker that has left."""
            deadline = time.monotonic() + _SECONDS_FOR_A_STEP
            while is_present() and time.monotonic() < deadline:
                with suppress(TimeoutError):
                    future.exception(timeout=1)
                if future.done():
                    return future.result()
            raise HostError("it stopped answering.")

        def call(task: Callable[..., Any], *arguments: object) -> Any:
            return result(run_on(self.client, address, task, *arguments))

        try:
            # Not one of our own functions, which another version may lack.
            version = call(importlib.metadata.version, "durak-referee")
        except ImportError:
            raise HostError("durak-referee is not installed there.") from None
        if version != __version__:
            raise HostError(f"it has durak-referee {version}, and this is {__version__}. Install the same.")
        for digest in call(tasks.missing_bots, sorted({bot.digest for bot in self.bots})):
            parcel = self.client.scatter(self.store.pack(digest), workers=[address], hash=False, direct=False)
            call(tasks.keep_bot, digest, parcel)
        if problem := call(tasks.host_problem, self.bots, self.venue, self.conditions):
            raise HostError(problem)
        require_alike(call(tasks.versions, self.bots), self.versions)
        room = run_on(self.client, address, tasks.Room, self.venue, self.conditions)
        return Admitted(room, call(tasks.count_tables, room))
