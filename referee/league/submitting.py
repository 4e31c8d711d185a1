"""From a path to an entry: store, check, enter."""

import os
from dataclasses import dataclass
from enum import StrEnum

from referee.base.errors import RefusalError
from referee.base.text import quoted
from referee.bots.names import valid_name
from referee.bots.samples import find_bot
from referee.bots.store import StoredBot
from referee.league.entries import Entry, enter, find_entry
from referee.league.folder import League
from referee.replay.lines import Entrant
from referee.runner.check import check_bot
from referee.runner.check_report import CheckReport
from referee.runner.venue import Venue
from referee.sandbox.isolation import Isolation


class Outcome(StrEnum):
    ENTERED = "entered"
    UPDATED = "updated"
    UNCHANGED = "unchanged"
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


def submit(
    league: League,
    path: str | os.PathLike[str],
    *,
    name: str | None = None,
    replace: bool = False,
    check: bool = True,
    isolation: Isolation | None = None,
    source: str | None = None,
) -> Submission:
    """Enter the bot at `path`, or the sample of that name, if it passes the check.

    It takes the place of a bot of the same name only if that came from the same `source` (by default, the
    same path), if `name` is given, or with `replace`.
    """
    settings, path = league.settings(), find_bot(os.fspath(path))
    source = source or str(path.resolve()).encode(errors="backslashreplace").decode()
    given_name = None if name is None else valid_name(name)
    try:
        stored = league.store.add(path, settings.dependencies)
    except RefusalError as error:
        return Submission(source, Outcome.REFUSED, given_name, problem=str(error))
    may_replace = replace or name is not None
    report = None
    try:
        bot, entry = _place(league, stored, given_name, source, may_replace)
        if check and not (entry and entry.entrant == bot and not entry.withdrawn):
            isolation = isolation or Isolation()
            Venue(isolation).check(league.store, [bot], league.folder)
            report = check_bot(league.store, bot.digest, settings.conditions, isolation)
            if not report.passed:
                raise RefusalError(report.problem)
        with league.locks.entries():
            # Again, because another command may have taken the name during the check.
            bot, entry = _place(league, stored, given_name, source, may_replace)
            receipt = enter(league, bot, source)
    except RefusalError as error:
        _discard_unless_entered(league, stored.digest)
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
        source, _outcome(bot, entry), bot.name, bot.digest, None, stored.mended, report, str(receipt)
    )


def _place(
    league: League, stored: StoredBot, name: str | None, source: str, may_replace: bool
) -> tuple[Entrant, Entry | None]:
    """The bot under the name that it will have, and the entry that it will replace."""
    if not league.store.has(stored.digest):
        raise RefusalError("Another command has just refused the same content. Submit it again to see why.")
    entry = find_entry(league, name or stored.name)
    if entry is None:
        return Entrant(name or stored.name, stored.digest), None
    is_the_same_bot = any(source == old.source or stored.digest == old.digest for old in entry.versions)
    if not (may_replace or is_the_same_bot):
        raise RefusalError(
            f"The name {quoted(entry.current.name)} is taken "
            f"by a bot from {entry.current.source or 'elsewhere'}. "
            "If this is a new version of it, add --replace. Otherwise give it another name with --name."
        )
    return Entrant(entry.current.name, stored.digest), entry


def _outcome(bot: Entrant, before: Entry | None) -> Outcome:
    if before is None or before.withdrawn:
        return Outcome.ENTERED
    return Outcome.UNCHANGED if before.entrant == bot else Outcome.UPDATED


def _discard_unless_entered(league: League, digest: str) -> None:
    with league.locks.entries(), league.database() as db:
        if not db.execute("SELECT 1 FROM versions WHERE digest = ?", (digest,)).fetchone():
            league.store.discard(digest)
