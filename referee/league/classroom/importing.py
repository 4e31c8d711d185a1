"""Enters everyone's bot from a course system's download."""

import os
import re
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from referee.base.errors import HostError, RefereeError, RefusalError
from referee.base.text import printable
from referee.bots.drafts import draft_in
from referee.bots.names import name_key
from referee.bots.record import source_digest_of
from referee.league.checkers import CheckerAtTables
from referee.league.classroom.details import Column, keys_of, letters, name_words, spellings, value_of
from referee.league.classroom.download import HandIn, open_download, sender_of
from referee.league.classroom.hand_ins import assemble
from referee.league.classroom.public_names import PublicNames
from referee.league.classroom.roster import IMPORT, Person, changing_roster, require_roster_kept
from referee.league.entries import Entry, find_entry, list_entries
from referee.league.folder import League
from referee.league.former_names import FormerNames
from referee.league.submitting import Outcome, storing, submit
from referee.sandbox.isolation import Isolation

_OUTDATED = "A later hand-in has been imported, and stays. To go back to this one, use `referee submit`."
_IN_DOUBT = (
    "These files were imported before others, which stay. If this download is not an older one, and they "
    "have gone back to this bot, enter it with `referee submit --name`."
)
_HEADINGS = {Column.CANVAS_ID: "Canvas ID", Column.PARTICIPANT: "Identifier"}


@dataclass(frozen=True)
class Imported:
    name: str  # the person's
    bot: str | None  # None if the roster does not say who it is
    outcome: Outcome
    problem: str | None = None
    digest: str | None = None
    late: bool = False
    mended: tuple[str, ...] = ()
    receipt: str | None = None


@dataclass(frozen=True)
class ImportReport:
    people: list[Imported]
    missing: list[str]  # who is on the roster, and has nothing in the download
    stray_files: list[str]
    names_are_public: bool  # an earlier release named bots after people, and some are not renamed yet


def import_download(
    league: League,
    download: str | os.PathLike[str],
    *,
    check: bool = True,
    isolation: Isolation | None = None,
    jobs: int | None = None,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> ImportReport:
    """What the host could not check is `unchecked`, and the next import tries it again."""
    isolation = isolation or Isolation()
    require_roster_kept(league)
    league.require_writable()
    with (
        storing(league),
        open_download(Path(download)) as (hand_ins, strays),
        closing(CheckerAtTables(league, isolation, jobs)) as checker,
    ):
        if check:
            checker.require_ready()
        with changing_roster(league) as people:
            owners = _owners(league, hand_ins, people)

        def take(hand_in: HandIn, owner: Person | str) -> Imported:
            if isinstance(owner, str):
                return Imported(hand_in.name, None, Outcome.REFUSED, owner, late=hand_in.late)
            return _enter(league, hand_in, owner, isolation, check, checker)

        pool = ThreadPoolExecutor(checker.tables)
        try:
            futures = [pool.submit(take, *pair) for pair in zip(hand_ins, owners, strict=True)]
            for done, _ in enumerate(as_completed(futures), 1):
                on_progress(done, len(futures))
        finally:
            pool.shutdown(cancel_futures=True)
            _remember(league, [owner for owner in owners if isinstance(owner, Person)])
    found = {owner.bot for owner in owners if isinstance(owner, Person)}
    missing = [person.name for person in people if person.bot not in found]
    are_named = any(not one.listed and re.match(f"{re.escape(one.name)}($|[ _])", one.bot) for one in people)
    return ImportReport([future.result() for future in futures], missing, strays, are_named)


def _owners(league: League, hand_ins: Sequence[HandIn], people: list[Person]) -> list[Person | str]:
    """For each hand-in its person, or why there is none. With no class list, strangers join the `people`."""
    has_list = any(person.listed for person in people)
    by_key = {key: person for person in people for key in keys_of(person.details).items()}
    owners: list[Person | str | None] = [_holder(hand_in, by_key.get(hand_in.key)) for hand_in in hand_ins]
    claimed = {owner.bot for owner in owners if isinstance(owner, Person)}
    others = [(person, spellings(person.name)) for person in people if person.bot not in claimed]
    strangers = Counter(letters(each.name) for each, owner in zip(hand_ins, owners, strict=True) if not owner)
    names = PublicNames(league, (person.bot for person in people))
    owned = {name_key(person.bot) for person in people}
    submitted = {  # the files of a download that were entered one by one
        sender_of(version.source): entry.current.name
        for entry in list_entries(league)
        for version in entry.versions[:1]
        if not entry.current.house and name_key(entry.current.name) not in owned
    }

    def by_name(hand_in: HandIn) -> Person | str:
        (column, number), name = hand_in.key, letters(hand_in.name)
        namesakes = [person for person, spelled in others if name in spelled]
        if column is Column.CANVAS_ID:  # which never changes
            namesakes = [person for person in namesakes if column not in keys_of(person.details)]
        if len(namesakes) == strangers[name] == 1:
            return namesakes[0]
        if not has_list and not namesakes:
            details = {"Name": hand_in.name, _HEADINGS[column]: number}
            bot = submitted.get(hand_in.key) or names.made_up()
            people.append(Person(bot=bot, details=details, listed=False))
            return people[-1]
        cause = "More than one person has this name" if namesakes else "Nobody on the roster has this name"
        return (
            f'{cause}. Put {number} in a column "{_HEADINGS[column]}" of the class list, '
            "and run `referee roster` again."
        )

    return [owner or by_name(hand_in) for hand_in, owner in zip(hand_ins, owners, strict=True)]


def _holder(hand_in: HandIn, person: Person | None) -> Person | None:
    """Moodle numbers a team's work by its group, and that may be some participant's number too."""
    if person is None or hand_in.key[0] is Column.CANVAS_ID:
        return person
    is_blind = letters(hand_in.name + hand_in.key[1]) == letters(value_of(person.details, Column.PARTICIPANT))
    return (
        person if is_blind or any(word in letters(hand_in.name) for word in name_words(person.name)) else None
    )


def _enter(
    league: League,
    hand_in: HandIn,
    person: Person,
    isolation: Isolation,
    check: bool,
    checker: CheckerAtTables,
) -> Imported:
    """Notes on `person` how it went."""
    line = Imported(person.name, person.bot, Outcome.UNCHANGED, late=hand_in.late)
    # The mark belongs to the bot that plays, so a late hand-in that is refused leaves the earlier one's.
    if not (entry := find_entry(league, person.bot)):
        person.late = hand_in.late
    elif 0 < hand_in.file_number < person.file_number:
        return replace(line, digest=entry.current.digest, mended=(_OUTDATED,))
    person.unchecked = False
    try:
        with draft_in(league.store.root) as scratch:
            path, notes = assemble(hand_in, scratch)
            above = f"{path}: " if path.is_dir() else f"{path.parent}{os.sep}"
            content = source_digest_of(path if path.is_dir() else path.parent)
            stored = _imports_in_store(league, entry) if entry and content != person.imported else []
            person.imported = person.imported or next(reversed(stored), None)  # a new roster knows of none
            # The same files again must not undo a later upload, or a withdrawal.
            if entry and content == person.imported and not _needs_mending(league, entry):
                person.refusal, person.late = None, hand_in.late
                person.file_number = max(person.file_number, hand_in.file_number)
                return replace(line, digest=entry.current.digest)
            is_later = hand_in.file_number > person.file_number > 0
            if entry and not is_later and content in {*person.earlier, *stored} - {person.imported}:
                if _has_gone_back(entry):
                    return replace(line, digest=entry.current.digest)
                return replace(line, outcome=Outcome.REFUSED, problem=_IN_DOUBT)
            done = submit(
                league,
                path,
                name=person.bot,
                check=check,
                isolation=isolation,
                source=IMPORT,
                checker=checker,
            )
    except RefusalError as error:
        person.refusal = str(error)
        return replace(line, outcome=Outcome.REFUSED, problem=person.refusal)
    except Exception as error:
        cause = (
            str(error) if isinstance(error, RefereeError | OSError) else f"A bug in the referee: {error!r}"
        )
        person.unchecked = True
        return replace(line, outcome=Outcome.UNCHECKED, problem=printable(cause))
    person.refusal = done.problem and done.problem.removeprefix(above)
    if not done.problem:
        person.earlier = sorted({*person.earlier, person.imported or content} - {content})
        person.imported, person.late = content, hand_in.late
        person.file_number = max(person.file_number, hand_in.file_number)
    return replace(
        line,
        outcome=done.outcome,
        problem=person.refusal,
        digest=done.digest,
        mended=(*notes, *done.mended),
        receipt=done.receipt,
    )


def _needs_mending(league: League, entry: Entry) -> bool:
    """A rebuilt database knows no source."""
    is_ours = not entry.withdrawn and entry.current.source in (IMPORT, "")
    return is_ours and not league.store.is_intact(entry.current.digest)


def _has_gone_back(entry: Entry) -> bool:
    """Whether a bot that was once imported has been entered again by hand, which settles any doubt."""
    imported = {version.digest for version in entry.versions if version.source == IMPORT}
    return entry.current.source != IMPORT and entry.current.digest in imported


def _imports_in_store(league: League, entry: Entry) -> list[str]:
    """Digests of their files, oldest first. Of an earlier release's imports only the store knows."""
    digests = []
    for version in entry.versions:
        with suppress(HostError):
            if version.source == IMPORT:
                digests.append(source_digest_of(league.store.source_folder(version.digest)))
    return digests


def _remember(league: League, tried: Sequence[Person]) -> None:
    """The roster is read again, as it may have changed during the checks."""
    with changing_roster(league) as people:
        former = FormerNames(league)
        by_bot = {former.current(person.bot): person for person in tried}
        for person in people:
            if latest := by_bot.get(person.bot):
                for field in ("imported", "earlier", "file_number", "refusal", "unchecked", "late"):
                    setattr(person, field, getattr(latest, field))
