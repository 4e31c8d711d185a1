"""Where games are played, and with what protection."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path

from referee.base.extras import require_extra
from referee.base.limits import Limits
from referee.bots.store import Store
from referee.replay.lines import Entrant
from referee.runner.capacity import table_count
from referee.runner.pool import LocalPool
from referee.runner.readiness import require_ready
from referee.runner.tables import Tables
from referee.sandbox.isolation import Isolation


@dataclass(frozen=True)
class Venue:
    isolation: Isolation = field(default_factory=Isolation)
    jobs: int | None = None  # the most tables at once
    scheduler: str | None = None  # a Dask scheduler's address; None means this machine

    def check(self, store: Store, bots: Sequence[Entrant], private: Path) -> None:
        """Raise if `bots` cannot play here, or could read `private`. A cluster's workers check themselves."""
        if self.scheduler is None:
            require_ready(store, bots, self.isolation, private)
            return
        require_extra("cluster", "distributed", needed_for="--scheduler")
        from referee.runner.cluster.tables import connect

        connect(self.scheduler).close()

    def open_tables(
        self, store: Store, bots: Sequence[Entrant], limits: Limits, folder: Path | None = None
    ) -> AbstractContextManager[Tables]:
        """Local tables write each game move by move under `folder`."""
        if self.scheduler is None:
            return LocalPool(table_count(limits, self.jobs), store, self.isolation, folder)
        from referee.runner.cluster.tables import cluster_tables

        return cluster_tables(self.scheduler, store, bots, self.isolation, limits, self.jobs)
