"""Where games are played, and with what protection."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from referee.base.errors import HostError
from referee.base.limits import Limits
from referee.bots.store import Store
from referee.replay.lines import Entrant
from referee.runner.capacity import table_count
from referee.runner.pool import LocalPool
from referee.runner.tables import Tables
from referee.sandbox.doctor import require_protection
from referee.sandbox.isolation import Isolation, ensure_hidden


@dataclass(frozen=True)
class Venue:
    isolation: Isolation = field(default_factory=Isolation)
    jobs: int | None = None  # the most tables at once
    scheduler: str | None = None  # a Dask scheduler's address; None means this machine

    def check(self, store: Store, bots: Iterable[Entrant], private: Path) -> None:
        """Raise unless `bots` can run here without being able to read `private`. A cluster checks itself."""
        if self.scheduler:
            return
        readable: set[Path] = set()
        for bot in bots:
            try:
                readable.update(store.program(bot.digest).readable)
            except HostError as error:
                raise HostError(f"{bot.name} cannot run on this host: {error}") from error
        if self.isolation.enabled:
            ensure_hidden(private, [path for path in readable if not path.is_relative_to(store.root)])
            require_protection(self.isolation)

    @contextmanager
    def open_tables(self, store: Store, limits: Limits, folder: Path | None = None) -> Iterator[Tables]:
        with LocalPool(table_count(limits, self.jobs), store, self.isolation, folder) as pool:
            yield pool
