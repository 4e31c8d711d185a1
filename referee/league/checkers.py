"""Runs the check of a bot that a league has stored: in this process, or many at once at tables."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

from referee.league.folder import League
from referee.records.lines import Conditions, Entrant
from referee.runner.check import check_bot
from referee.runner.check_report import CheckReport
from referee.runner.tables import TablePool, table_count
from referee.runner.venue import Venue


@dataclass(frozen=True, kw_only=True)
class _AtTables(Venue):
    """Elsewhere a check is run by the process that asks for it."""

    tables: TablePool


@contextmanager
def checking_at_tables(league: League, venue: Venue, *, check: bool) -> Iterator[Venue]:
    """A venue to which `jobs` threads may submit at once. The sandbox is tried once, if they will `check`."""
    jobs = table_count(league.settings().conditions.limits, venue.jobs)
    if check:
        venue.require_ready_here(league.store, [], league.folder)
    with closing(TablePool(jobs, league.store, venue.isolation)) as tables:
        yield _AtTables(venue.isolation, jobs, tables=tables)


def check_stored(league: League, venue: Venue, bot: Entrant, conditions: Conditions) -> CheckReport:
    if isinstance(venue, _AtTables):
        venue.require_runnable(league.store, [bot], league.folder)
        return venue.tables.check(bot.digest, conditions)
    venue.require_ready_here(league.store, [bot], league.folder)
    return check_bot(league.store, bot.digest, conditions, venue)


def drop_refused(league: League, venue: Venue, digest: str) -> None:
    """Take a bot out of the store, unless someone has entered the same."""

    def drop() -> None:
        with league.locks.entries(), league.entrants.reading() as registry:
            if not registry.has_entered(digest):
                league.store.discard(digest)

    if isinstance(venue, _AtTables):  # another thread may be checking the same bot for someone else
        venue.tables.at_close.callback(drop)
    else:
        drop()
