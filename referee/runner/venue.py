"""Where and how bots are built and run."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from dataclasses import KW_ONLY, dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Protocol, Self
from urllib.parse import urlsplit

from referee.base.errors import HostError, InputError, RefusalError
from referee.base.extras import require_extra
from referee.base.limits import Limits
from referee.base.network import require_encrypted
from referee.base.text import listed, quoted
from referee.bots.player import ProcessPlayer
from referee.bots.policy import Builder, BuildLimits, DependencyPolicy
from referee.bots.store import Store, StoredBot
from referee.records.lines import Conditions, Entrant
from referee.runner.tables import Executor, TablePool, core_for_table, table_count
from referee.sandbox.doctor import require_limits, require_protection
from referee.sandbox.isolation import Isolation, Program, ensure_hidden
from referee.sandbox.sandbox import Sandbox
from referee.scoring.clock import Clock


class Terms(Protocol):
    """What a league's settings say of how bots are taken in."""

    @property
    def dependencies(self) -> DependencyPolicy: ...

    @property
    def build(self) -> BuildLimits: ...


@dataclass
class _Kept:
    """What one match leaves to the next."""

    is_open: bool = True
    tried: set[object] = field(default_factory=set)
    idle: list[tuple[object, TablePool]] = field(default_factory=list)  # one for each thread that plays

    @contextmanager
    def tables(self, purpose: object, new: TablePool) -> Iterator[TablePool]:
        served, pool = purpose, new
        with suppress(IndexError):
            served, pool = self.idle.pop()
        if served != purpose:
            pool.close()
            pool = new
        pool.size = new.size
        try:
            yield pool
        finally:
            if pool.is_idle and self.is_open:
                self.idle.append((purpose, pool))
            else:
                pool.close()


@dataclass(frozen=True)
class Venue:
    """Only nights and matches go to a cluster. Builds, checks and reruns are always on this machine."""

    isolation: Isolation = field(default_factory=Isolation)
    jobs: int | None = None  # the most tables at once
    scheduler: str | None = None  # a Dask scheduler's address; None means this machine
    unencrypted: bool = False  # the scheduler may be on another machine, without TLS
    _: KW_ONLY
    dependencies: DependencyPolicy = field(default_factory=DependencyPolicy)  # a league puts in its own
    build: BuildLimits = field(default_factory=BuildLimits)  # and so here
    _kept: _Kept | None = field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        if self.scheduler is None or self.unencrypted:
            return
        try:
            address = urlsplit(self.scheduler if "://" in self.scheduler else f"tcp://{self.scheduler}")
        except ValueError:
            raise InputError(f"--scheduler {quoted(self.scheduler)}: write it as tls://HOST:PORT.") from None
        at_stake = "others could read the bots and the deals, and run code on the cluster"
        require_encrypted(address, at_stake, "Start the scheduler with TLS and use tls://")

    def under(self, settings: Terms) -> Self:
        return replace(self, dependencies=settings.dependencies, build=settings.build)

    @contextmanager
    def kept_open(self) -> Iterator[Self]:
        """For many short matches: the sandbox is tried once, and the tables stay. Bots still start afresh."""
        kept = _Kept()
        try:
            yield replace(self, _kept=kept)
        finally:
            kept.is_open = False
            while kept.idle:
                kept.idle.pop()[1].close()

    def take_in(
        self, store: Store, submission: Path, private: Path | None = None, *, nameless: bool = False
    ) -> StoredBot:
        """Store a bot. Its build must not be able to read `private`."""
        builder = Builder(self.build, self.isolation, private)
        return store.add(submission, self.dependencies, builder, nameless=nameless)

    @contextmanager
    def visited_by(
        self, submissions: Sequence[Path], clock: Clock, private: Path | None = None
    ) -> Iterator[tuple[Store, list[StoredBot]]]:
        """Take bots in as a league would, and keep nothing afterwards.

        For a stranger's bot, give the `private` folder that it must not reach: the sandbox is then tried.
        """
        with TemporaryDirectory(prefix="referee-bots-") as folder:
            store = Store(Path(folder))
            stored = {path: self.take_in(store, path, private) for path in dict.fromkeys(submissions)}
            bots = [bot.entrant for bot in stored.values()]
            require_meterable(store, bots, clock)
            if private:
                self.require_ready_here(store, bots, private)
            yield store, [stored[path] for path in submissions]

    def require_ready(
        self,
        store: Store,
        bots: Sequence[Entrant],
        private: Path,
        conditions: Conditions,
        *,
        entered: bool = True,
    ) -> None:
        """Raise if `bots` cannot play at its tables, or could read `private`. Workers check themselves."""
        require_meterable(store, bots, conditions.clock, entered)
        if self.scheduler is None:
            require_limits(conditions.limits)
            self.require_ready_here(store, bots, private)
            return
        require_extra("cluster", "distributed", needed_for="--scheduler")
        from referee.runner.cluster.tables import connect

        connect(self.scheduler).close()

    def require_ready_here(self, store: Store, bots: Iterable[Entrant], private: Path) -> None:
        """Raise unless each bot is whole and has its runtime, the sandbox holds, and `private` is hidden."""
        self.require_runnable(store, bots, private)
        tried = self._kept.tried if self._kept else set()
        if (self.isolation, store.root) not in tried:
            require_protection(self.isolation, store.root)
            tried.add((self.isolation, store.root))

    def require_runnable(self, store: Store, bots: Iterable[Entrant], private: Path) -> None:
        """All of that but the trial of the sandbox, which takes the time."""
        readable: set[Path] = set()
        for bot in bots:
            if not store.is_intact(bot.digest):
                state = "damaged" if store.has(bot.digest) else "missing"
                raise HostError(f"The stored copy of {bot.name} in {store.root} is {state}. Submit it again.")
            try:
                readable.update(store.program(bot.digest, isolation=self.isolation).readable)
            except HostError as error:
                raise HostError(f"{bot.name} cannot run on this host. {error}") from error
        if self.isolation.enabled:
            ensure_hidden(private, [path for path in readable if not path.is_relative_to(store.root)])

    def open_tables(
        self, store: Store, bots: Sequence[Entrant], conditions: Conditions, folder: Path | None = None
    ) -> AbstractContextManager[Executor]:
        """Local tables write each game move by move under `folder`."""
        if self.scheduler is None:
            count = table_count(conditions.limits, self.jobs, conditions.rules.players)
            pool = TablePool(count, store, self.isolation, folder)
            purpose = (store.root, self.isolation, self.dependencies.runtimes, folder)
            return self._kept.tables(purpose, pool) if self._kept else closing(pool)
        from referee.runner.cluster.tables import cluster_tables

        return cluster_tables(self, store, bots, conditions)

    def seated(
        self, store: Store, digests: Sequence[str], limits: Limits
    ) -> AbstractContextManager[list[ProcessPlayer]]:
        return self.seating([store.program(digest, limits, self.isolation) for digest in digests], limits)

    @contextmanager
    def seating(self, programs: Sequence[Program], limits: Limits) -> Iterator[list[ProcessPlayer]]:
        """Players for this process to ask: on one core in the sandbox, as at a table."""
        with core_for_table() as core, Sandbox(self.isolation, core) as sandbox, ExitStack() as cleanup:
            players = [ProcessPlayer(sandbox, program, limits) for program in programs]
            for player in players:
                cleanup.callback(player.stop)
            yield players


def require_meterable(store: Store, bots: Iterable[Entrant], clock: Clock, entered: bool = False) -> None:
    """Raise RefusalError unless the clock can charge each of these bots. `entered` ones are a league's."""
    if clock.is_fuel and (native := {quoted(bot.name) for bot in bots if not store.get(bot.digest).module}):
        raise RefusalError(
            'Under [clock] meter = "fuel" only WebAssembly bots can play, and '
            f"{listed(sorted(native))} {'is' if len(native) == 1 else 'are'} not. "
            "Give a .wasm instead, as `referee new-bot --wasm` builds one"
            f"{', or withdraw an earlier entry' if entered else ''}."
        )
