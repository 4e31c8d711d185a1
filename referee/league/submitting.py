"""From a path to an entry: store, check, enter."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from pathlib import Path

from referee.base.errors import RefusalError
from referee.base.text import quoted
from referee.bots.building import Builder
from referee.bots.names import name_key, valid_name
from referee.bots.samples import find_bot, sample_names, sample_path
from referee.bots.store import StoredBot
from referee.league.checkers import Checker
from referee.league.classroom.roster import read_roster
from referee.league.entries import Entry, enter, find_entry
from referee.league.folder import League
from referee.league.former_names import FormerNames
from referee.replay.lines import Entrant
from referee.runner.check import check_path
from referee.runner.check_report import CheckReport
from referee.runner.readiness import require_meterable
from referee.sandbox.isolation import Isolation

SAMPLES = "the samples"  # as a source


class Outcome(StrEnum):
    ENTERED = "entered"
    UPDATED = "updated"
    UNCHANGED = "unchanged"
    PASSED = "passed"  # it was only to be checked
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


def submit(
    league: League,
    path: str | os.PathLike[str],
    *,
    name: str | None = None,
    replace: bool = False,
    house: bool | None = None,
    check: bool = True,
    isolation: Isolation | None = None,
    source: str | None = None,
    admit: Callable[[str], None] = lambda name: None,
    checker: Checker | None = None,
) -> Submission:
    """Enter the bot at `path`, or the sample of that name, if it passes the check.

    It takes the place of a bot of the same name only if that came from the same `source` (by default, the
    same path), if `name` is given, or with `replace`. `admit` has the last word on entering it under a name,
    and refuses by raising RefusalError. Without `house`, a new version of a house bot is a house bot too.
    """
    league.require_writable()
    settings, path = league.settings(), find_bot(os.fspath(path))
    source = source or _source_of(path)
    given_name = None if name is None else valid_name(name)
    isolation = isolation or Isolation()
    checker = checker or Checker(league, isolation)
    try:
        stored = league.store.add(
            path, settings.dependencies, Builder(settings.build, isolation, league.folder)
        )
    except RefusalError as error:
        return Submission(source, Outcome.REFUSED, given_name, problem=str(error))
    may_replace = replace or name is not None
    report = None
    try:
        bot, entry = _place(league, stored, given_name, source, may_replace, house)
        admit(bot.name)
        require_meterable(league.store, [bot], settings.conditions.clock)
        if check and not (entry and entry.entrant == bot and not entry.withdrawn):
            report = checker.check(bot, settings.conditions)
            if not report.passed:
                raise RefusalError(report.problem)
        with league.locks.entries():
            # Again, because another command may have taken the name during the check.
            bot, entry = _place(league, stored, given_name, source, may_replace, house)
            admit(bot.name)
            receipt = enter(league, bot, source)
    except RefusalError as error:
        checker.drop(stored.digest)
        return Submission(
            source,
            Outcome.REFUSED,
            given_name or stored.name,
            stored.digest,
            str(error),
            stored.mended,
            report,
        )
    return Submission(
        source,
        _outcome(bot, entry),
        bot.name,
        bot.digest,
        None,
        stored.mended,
        report,
        str(receipt),
        bot.house,
    )


def submit_each(
    league: League,
    paths: Iterable[Path],
    *,
    name: str | None = None,
    replace: bool = False,
    house: bool | None = None,
    check: bool = True,
    isolation: Isolation | None = None,
) -> Iterator[Submission]:
    """Submit one after another. None takes the place of another of them, not even with `replace`."""
    sources: dict[str, str] = {}

    def require_free(source: str, name: str) -> None:
        if (first := sources.get(name_key(name), source)) != source:
            raise RefusalError(
                f"The name {quoted(name)} has just been given to {first}. "
                "Submit this one by itself, with another --name."
            )

    for path in paths:
        admit = partial(require_free, _source_of(path))
        done = submit(
            league,
            path,
            name=name,
            replace=replace,
            house=house,
            check=check,
            isolation=isolation,
            admit=admit,
        )
        if done.name and not done.problem:
            sources[name_key(done.name)] = done.source
        yield done


def try_out(league: League, path: Path, isolation: Isolation) -> Submission:
    """Check a stranger's bot as `submit` would, and keep nothing. Raises RefusalError if it is no bot."""
    settings = league.settings()
    bot, report = check_path(
        path, settings.conditions, isolation, settings.dependencies, league.folder, settings.build
    )
    outcome = Outcome.PASSED if report.passed else Outcome.REFUSED
    return Submission(str(path), outcome, bot.name, bot.digest, report.problem, bot.mended, report)


def _place(
    league: League, stored: StoredBot, name: str | None, source: str, may_replace: bool, house: bool | None
) -> tuple[Entrant, Entry | None]:
    """The bot under the name that it will have, and the entry that it will replace."""
    if not league.store.has(stored.digest):
        raise RefusalError("Another command has just refused the same content. Submit it again to see why.")
    if house:
        _require_nobodys(league, name or stored.name)
    entry = find_entry(league, name or stored.name)
    if entry is None:
        former = FormerNames(league)
        if former.is_erased(name := former.current(name or stored.name)):
            raise RefusalError(f"The name {quoted(name)} is that of an entrant who has left. Choose another.")
        return Entrant(name, stored.digest, stored.source_digest, bool(house)), None
    twins = [old for old in entry.versions if old.digest == stored.digest]
    # Two people may hand in the same file. Its content speaks only where a rebuilt database knows no source.
    is_sample = _is_sample(stored.name, source)
    is_the_same_bot = any(not old.source or is_sample for old in twins) or any(
        source == old.source or (is_sample and _is_sample(stored.name, old.source)) for old in entry.versions
    )
    if not (may_replace or is_the_same_bot):
        other = "the very same program" if twins else "a bot"
        raise RefusalError(
            f"The name {quoted(entry.current.name)} is taken by {other} "
            f"from {entry.current.source or 'elsewhere'}. "
            "If this is the same entrant's bot, add --replace. Otherwise give it another name with --name."
        )
    is_house = entry.current.house if house is None else house
    return Entrant(entry.current.name, stored.digest, stored.source_digest, is_house), entry


def _require_nobodys(league: League, name: str) -> None:
    """That person's next hand-in would replace the yardstick for everyone."""
    key = name_key(FormerNames(league).current(name))
    if any(name_key(person.bot) == key for person in read_roster(league)):
        raise RefusalError(
            f"The name {quoted(name)} belongs to a person on the roster. "
            "Give the house bot another with --name."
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
