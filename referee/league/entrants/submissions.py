"""From a path to an entry: store, check, enter.

A check is run in this process, or for many bots at once at tables. A demo enters the sample bots.
"""

import fcntl
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from pathlib import Path

from referee.base.errors import InputError, RefereeError, RefusalError
from referee.base.limits import GIB
from referee.base.text import quoted
from referee.base.units import format_size
from referee.bots.names import name_key, valid_name
from referee.bots.policy import NoBotError
from referee.bots.starters import find_bot, sample_names, sample_path
from referee.bots.store import StoredBot
from referee.league.entrants.download import sender_of
from referee.league.entrants.entries import enter, list_entries, write_owed_receipt, write_receipt
from referee.league.entrants.registry import Entry, Registry
from referee.league.entrants.uploads import Inbox
from referee.league.league import League
from referee.league.locks import locked
from referee.league.nights.forecast import keep_check_times
from referee.records.lines import Conditions, Entrant
from referee.runner.check import check_bot, check_path
from referee.runner.check_report import CheckReport
from referee.runner.tables import TablePool, table_count
from referee.runner.venue import Venue, require_meterable
from referee.sandbox.isolation import Isolation

SAMPLES, UPLOAD = "the samples", "upload"  # as sources
MAX_VERSIONS, MAX_STORED = 2_000, 20 * GIB  # up to which an entrant may upload

DEMO_BOTS = ("random", "greedy", "counter", "bare")


class Outcome(StrEnum):
    ENTERED = "entered"
    UPDATED = "updated"
    UNCHANGED = "unchanged"
    PASSED = "passed"  # it was only to be checked
    PLAYED = "played"  # it was only to be tried
    UNCHECKED = "unchecked"  # by no fault of its own
    REFUSED = "refused"  # any earlier entry stays


@dataclass(frozen=True)
class Submission:
    source: str
    outcome: Outcome
    name: str | None = None
    digest: str | None = None
    problem: str | None = None
    mended: tuple[str, ...] = ()
    check: CheckReport | None = None
    receipt: str | None = None  # the path of its file
    house: bool = False
    reading: tuple[str, ...] = ()  # what was built, with what, and what is started


@dataclass(frozen=True)
class Sender:
    """Where a bot comes from, and what its entry depends on or brings about there."""

    source: str
    admit: Callable[[str], None] = lambda name: None  # has the last word on a name; raises to refuse
    on_entry: Callable[[Registry, Entry], None] = lambda registry, entry: None  # in the same transaction
    is_late: bool = False
    calls: Callable[[Path], str | None] = str  # what a refusal calls the submission, if anything

    def words_for(self, error: RefusalError, path: Path) -> str:
        return error.about(self.calls(path)) if isinstance(error, NoBotError) else str(error)


def submit(
    league: League,
    path: str | os.PathLike[str],
    *,
    name: str | None = None,
    replace: bool = False,
    house: bool | None = None,
    check: bool = True,
    isolation: Isolation | None = None,
) -> Submission:
    """Enter the bot at `path`, or the sample of that name, if it passes the check.

    It takes the place of a bot of the same name only if that came from the same path, if `name` is given,
    or with `replace`. Without `house`, a new version of a house bot is a house bot too.
    """
    venue = Venue(isolation or Isolation())
    return next(
        submit_each(league, [path], name=name, replace=replace, house=house, check=check, venue=venue)
    )


def take_from(
    sender: Sender,
    league: League,
    path: Path,
    *,
    name: str | None = None,
    replace: bool = False,
    house: bool | None = None,
    check: bool = True,
    venue: Venue,
) -> Submission:
    """The one way in, for the command, an upload and an import."""
    league.require_writable()
    settings, source = league.settings(), sender.source
    given_name = None if name is None else valid_name(name)
    venue = venue.under(settings)
    try:
        if name is None and sender_of(os.path.abspath(path)):
            raise RefusalError(
                f"{path}: It is named as Canvas or Moodle names a person's work, and a bot's name is public. "
                "Enter the whole download with `referee import`, or give this bot a name with --name."
            )
        with storing(league):
            stored = venue.take_in(league.store, path, league.folder, nameless=name is not None)
    except RefusalError as error:
        return Submission(source, Outcome.REFUSED, given_name, problem=sender.words_for(error, path))
    may_replace = replace or name is not None
    report = None
    try:
        bot, entry = _place(league, stored, given_name, source, may_replace, house)
        sender.admit(bot.name)
        if source == UPLOAD and entry and entry.entrant != bot:
            _require_room(league, bot, entry)
        require_meterable(league.store, [bot], settings.conditions.clock)
        if check and not (entry and entry.entrant == bot and not entry.withdrawn):
            report = _check_stored(league, venue, bot, settings.conditions)
            if not report.passed:
                raise RefusalError(report.problem)
            keep_check_times(league, bot.digest, report)
        with league.locks.entries():
            league.require_writable()
            write_owed_receipt(league)
            commitment, notes = league.next_commitment(), stored.mended
            with league.entrants.changing() as registry:
                # Again, because another command may have taken the name during the check.
                bot, entry = _place(league, stored, given_name, source, may_replace, house)
                sender.admit(bot.name)
                sender.on_entry(registry, entered := enter(registry, bot, source, late=sender.is_late))
            receipt = write_receipt(league, entered, commitment)
            is_later_act = source != UPLOAD and _outcome(bot, entry) is not Outcome.UNCHANGED
            if is_later_act and Inbox(league).supersede_entries(bot.name, "entered a version of your bot"):
                notes += ("It takes the place of an upload that was waiting.",)
    except RefusalError as error:
        _drop_refused(league, venue, stored.digest)
        return Submission(
            source,
            Outcome.REFUSED,
            given_name or stored.name,
            stored.digest,
            str(error),
            stored.mended,
            report,
            reading=stored.reading,
        )
    except BaseException:
        with suppress(RefereeError, OSError):  # the first failure is the one to tell
            _drop_refused(league, venue, stored.digest)
        raise
    return Submission(
        source,
        _outcome(bot, entry),
        bot.name,
        bot.digest,
        None,
        notes,
        report,
        str(receipt),
        bot.house,
        stored.reading,
    )


def storing(league: League, mode: int = fcntl.LOCK_SH) -> AbstractContextManager[bool]:
    """Shared by all who have a draft in the store. Whoever has it alone knows that any draft is abandoned."""
    return locked(league.private_folder / "storing.lock", mode)


def submit_each(
    league: League,
    paths: Iterable[str | os.PathLike[str]],
    *,
    name: str | None = None,
    replace: bool = False,
    house: bool | None = None,
    check: bool = True,
    venue: Venue,
) -> Iterator[Submission]:
    """Submit one after another. None takes the place of another of them, not even with `replace`."""
    sources: dict[str, str] = {}

    def require_free(source: str, name: str) -> None:
        if (first := sources.get(name_key(name), source)) != source:
            raise RefusalError(
                f"The name {quoted(name)} has just been given to {first}. "
                "Submit this one by itself, with another --name."
            )

    for path in (find_bot(os.fspath(path)) for path in paths):
        sender = Sender(source := _source_of(path), admit=partial(require_free, source))
        done = take_from(
            sender, league, path, name=name, replace=replace, house=house, check=check, venue=venue
        )
        if done.name and not done.problem:
            sources[name_key(done.name)] = done.source
        yield done


def try_out(league: League, path: Path, venue: Venue) -> Submission:
    """Check a stranger's bot as `submit` would, and keep nothing. Raises RefusalError if it is no bot."""
    settings = league.settings()
    bot, report = check_path(path, settings.conditions, venue.under(settings), league.folder)
    outcome = Outcome.PASSED if report.passed else Outcome.REFUSED
    return Submission(
        str(path), outcome, bot.name, bot.digest, report.problem, bot.mended, report, reading=bot.reading
    )


def _place(
    league: League, stored: StoredBot, name: str | None, source: str, may_replace: bool, house: bool | None
) -> tuple[Entrant, Entry | None]:
    """The bot under the name that it will have, and the entry that it will replace."""
    if not league.store.has(stored.digest):
        raise RefusalError("Another command has just refused the same content. Submit it again to see why.")
    with league.entrants.reading() as registry:
        known, entry = registry.find(name := name or stored.name), registry.entry(name)
        if known and known.is_erased:
            raise RefusalError(
                f"The name {quoted(known.name)} is that of an entrant who has left. Choose another."
            )
        if known and house and not (entry and entry.current.house):
            _require_nobodys(registry, known.id, name, "Give the house bot another with --name.")
        elif known and not (entry or may_replace):
            advice = "If this is their bot, add --replace. Otherwise give it another name with --name."
            _require_nobodys(registry, known.id, name, advice)
    if entry is None:
        return Entrant(known.name if known else name, stored.digest, stored.source_digest, bool(house)), None
    twins = [old for old in entry.versions if old.digest == stored.digest]
    # Two people may hand in the same file. Its content speaks only where a rebuilt registry knows no source.
    is_sample = _is_sample(stored.name, source)
    is_the_same_bot = any(not old.source or is_sample for old in twins) or any(
        source == old.source or (is_sample and _is_sample(stored.name, old.source)) for old in entry.versions
    )
    if not (may_replace or is_the_same_bot):
        other = "the very same program" if twins else "a bot"
        raise RefusalError(
            f"The name {quoted(entry.name)} is taken by {other} "
            f"from {entry.current.source or 'elsewhere'}. "
            "If this is the same entrant's bot, add --replace. Otherwise give it another name with --name."
        )
    is_house = entry.current.house if house is None else house
    return Entrant(entry.name, stored.digest, stored.source_digest, is_house), entry


def _require_nobodys(registry: Registry, entrant: str, name: str, advice: str) -> None:
    """Whoever has the name could replace the bot and read its output, and would be graded on it."""
    if registry.person(entrant):
        raise RefusalError(f"The name {quoted(name)} belongs to a person on the roster. {advice}")
    if registry.working_token(entrant):
        raise RefusalError(f"The name {quoted(name)} belongs to someone who is invited. {advice}")


def _require_room(league: League, bot: Entrant, entry: Entry) -> None:
    """What has been entered stays for good, so an entrant must not be able to fill the disk with it."""
    digests = {bot.digest, *(version.digest for version in entry.versions)}
    if len(entry.versions) >= MAX_VERSIONS or sum(map(league.store.size_of, digests)) > MAX_STORED:
        raise RefusalError(
            f"An entrant may upload {MAX_VERSIONS:,} versions and {format_size(MAX_STORED)} in all, and this "
            "would be more. Your entry stays. Ask the organiser to enter this one with `referee submit`."
        )


def _is_sample(name: str, source: str) -> bool:
    """A sample is nobody's own work. An upgrade may change it, and where it is installed."""
    return name in sample_names() and (
        source in (SAMPLES, _source_of(sample_path(name))) or source.endswith(f"/shipped/sample_bots/{name}")
    )


def _source_of(path: Path) -> str:
    return str(path.resolve()).encode(errors="backslashreplace").decode()


def _outcome(bot: Entrant, before: Entry | None) -> Outcome:
    if before is None or before.withdrawn:
        return Outcome.ENTERED
    return Outcome.UNCHANGED if before.entrant == bot else Outcome.UPDATED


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


def _check_stored(league: League, venue: Venue, bot: Entrant, conditions: Conditions) -> CheckReport:
    if isinstance(venue, _AtTables):
        venue.require_runnable(league.store, [bot], league.folder)
        return venue.tables.check(bot.digest, conditions)
    venue.require_ready_here(league.store, [bot], league.folder)
    return check_bot(league.store, bot.digest, conditions, venue)


def _drop_refused(league: League, venue: Venue, digest: str) -> None:
    """Take a bot out of the store, unless someone has entered the same."""

    def drop() -> None:
        with league.locks.entries(), league.entrants.reading() as registry:
            if not registry.has_entered(digest):
                league.store.discard(digest)

    if isinstance(venue, _AtTables):  # another thread may be checking the same bot for someone else
        venue.tables.at_close.callback(drop)
    else:
        drop()


# The sample bots, submitted to a league of their own.


def demo_league(folder: Path) -> League:
    """Make the league if need be, and enter the sample bots that need only Python and no time to think."""
    league = League.create(folder)
    if any(entry.name not in DEMO_BOTS for entry in list_entries(league)):
        raise InputError(
            f"{folder} is a league with bots of its own, and a demo would count in its season. "
            "Use another folder: referee demo --league demo"
        )
    for name in DEMO_BOTS:
        if problem := take_from(
            Sender(SAMPLES), league, sample_path(name), check=False, venue=Venue()
        ).problem:
            raise InputError(f"{problem} For a demo, use another folder: referee demo --league demo")
    return league
