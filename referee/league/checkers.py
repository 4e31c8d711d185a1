"""Where a submission's check is run: in this process, or for many at once at the machine's tables."""

from referee.league.folder import League
from referee.replay.lines import Conditions, Entrant
from referee.runner.capacity import table_count
from referee.runner.check import check_bot
from referee.runner.check_report import CheckReport
from referee.runner.executor import TablePool
from referee.runner.readiness import require_ready, require_runnable
from referee.sandbox.isolation import Isolation


class Checker:
    def __init__(self, league: League, isolation: Isolation) -> None:
        self._league, self._isolation = league, isolation

    def check(self, bot: Entrant, conditions: Conditions) -> CheckReport:
        require_ready(self._league.store, [bot], self._isolation, self._league.folder)
        return check_bot(self._league.store, bot.digest, conditions, self._isolation)

    def drop(self, digest: str) -> None:
        """Take a refused bot out of the store, unless someone has entered the same."""
        with self._league.locks.entries(), self._league.entrants.reading() as registry:
            if not registry.has_entered(digest):
                self._league.store.discard(digest)


class CheckerAtTables(Checker):
    """For as many threads as it has `tables`. Each table is a process, so no bot waits on another's check."""

    def __init__(self, league: League, isolation: Isolation, jobs: int | None = None) -> None:
        super().__init__(league, isolation)
        self.tables = table_count(league.settings().conditions.limits, jobs)
        self._pool = TablePool(self.tables, league.store, isolation)

    def require_ready(self) -> None:
        """Try the sandbox, once for all the checks."""
        self._league.require_writable()
        require_ready(self._league.store, [], self._isolation, self._league.folder)

    def check(self, bot: Entrant, conditions: Conditions) -> CheckReport:
        require_runnable(self._league.store, [bot], self._isolation, self._league.folder)
        return self._pool.check(bot.digest, conditions)

    def drop(self, digest: str) -> None:
        """Not yet: another thread may be checking the same bot for someone else."""
        self._pool.at_close.callback(super().drop, digest)

    def close(self) -> None:
        self._pool.close()
