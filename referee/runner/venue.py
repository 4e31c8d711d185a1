"""Where games are played, and with what protection."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from referee.base.errors import InputError
from referee.base.extras import require_extra
from referee.base.network import require_encrypted
from referee.base.text import quoted
from referee.bots.store import Store
from referee.replay.lines import Conditions, Entrant
from referee.runner.capacity import table_count
from referee.runner.executor import Executor, TablePool
from referee.runner.readiness import require_meterable, require_ready
from referee.sandbox.doctor import require_limits
from referee.sandbox.isolation import Isolation


@dataclass(frozen=True)
class Venue:
    isolation: Isolation = field(default_factory=Isolation)
    jobs: int | None = None  # the most tables at once
    scheduler: str | None = None  # a Dask scheduler's address; None means this machine
    unencrypted: bool = False  # the scheduler may be on another machine, without TLS

    def __post_init__(self) -> None:
        if self.scheduler is None or self.unencrypted:
            return
        try:
            address = urlsplit(self.scheduler if "://" in self.scheduler else f"tcp://{self.scheduler}")
        except ValueError:
            raise InputError(f"--scheduler {quoted(self.scheduler)}: write it as tls://HOST:PORT.") from None
        at_stake = "others could read the bots and the deals, and run code on the cluster"
        require_encrypted(address, at_stake, "Start the scheduler with TLS and use tls://")

    def require_ready(
        self,
        store: Store,
        bots: Sequence[Entrant],
        private: Path,
        conditions: Conditions | None = None,
        *,
        entered: bool = True,
    ) -> None:
        """Raise if `bots` cannot play here, or could read `private`. A cluster's workers check themselves."""
        if conditions:
            require_meterable(store, bots, conditions.clock, entered)
        if self.scheduler is None:
            if conditions:
                require_limits(conditions.limits)
            require_ready(store, bots, self.isolation, private)
            return
        require_extra("cluster", "distributed", needed_for="--scheduler")
        from referee.runner.cluster.tables import connect

        connect(self.scheduler).close()

    def open_tables(
        self, store: Store, bots: Sequence[Entrant], conditions: Conditions, folder: Path | None = None
    ) -> AbstractContextManager[Executor]:
        """Local tables write each game move by move under `folder`."""
        if self.scheduler is None:
            count = table_count(conditions.limits, self.jobs, conditions.rules.players)
            return closing(TablePool(count, store, self.isolation, folder))
        from referee.runner.cluster.tables import cluster_tables

        return cluster_tables(self.scheduler, store, bots, self.isolation, conditions, self.jobs)
