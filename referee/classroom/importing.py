"""Enters everyone's bot from a course system's download.

Each person's files are taken out of it under the names that the person gave them.
"""

import os
import re
import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from msgspec import structs

from referee.base.errors import HostError, RefereeError, RefusalError
from referee.base.files import draft_in
from referee.base.text import counted, printable, quoted, tally
from referee.bots.record import source_digest_of
from referee.bots.submission.door import (
    AUTHORED_SUFFIXES,
    FOR_AN_ADDRESS,
    extras_in,
    left_out,
    locate_bot,
    unwrapped,
)
from referee.bots.submission.sources import project_within
from referee.bots.submission.unpacking import ARCHIVE_SUFFIXES, TreeWriter, path_parts, text_of
from referee.league.entrants.details import (
    Column,
    keys_of,
    letters,
    name_words,
    spellings,
    value_of,
)
from referee.league.entrants.download import HandIn, open_download, sender_of
from referee.league.entrants.entries import find_entry
from referee.league.entrants.registry import IMPORT, Entry, Imports, Person, Registry
from referee.league.entrants.roster import made_up_name, read_roster, require_roster_kept
from referee.league.entrants.submissions import Outcome, Sender, checking_at_tables, storing, take_from
from referee.league.league import League
from referee.league.upkeep.rename import identify
from referee.runner.venue import Venue
from referee.sandbox.isolation import Isolation

_OUTDATED = "A later hand-in has been imported, and stays. To go back to this one, use `referee submit`."
_IN_DOUBT = (
    "These files were imported before others, which stay. If this download is not an older one, and they "
    "have gone back to this bot, enter it with `referee submit --name`."
)
_LATE = "It is late, so the bot that was on time stays. `referee import --accept-late` enters it."
_HEADINGS = {Column.CANVAS_ID: "Canvas ID", Column.PARTICIPANT: "Identifier"}

_LATER_ATTEMPT = re.compile(
    r"-(\d{1,3}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12})(?=(\.[A-Za-z]\w*)*\.[^.]+$|$)"
)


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
    reading: tuple[str, ...] = ()


@dataclass(frozen=True)
class ImportReport:
    people: list[Imported]
    missing: list[str]  # who is on the roster, and has nothing in the download
    stray_files: list[str]
    names_are_public: bool  # an earlier release named bots after people, and some are not renamed yet

    def summary(self) -> str:
        return f"{counted(len(self.people), 'submission')}: {tally(line.outcome for line in self.people)}."

    def remarks(self) -> Iterator[str]:
        if self.missing:
            yield f"Not in this download: {'; '.join(self.missing)}"
        if strays := self.stray_files:
            yield f"{counted(len(strays), 'file')} had nobody's name, such as {quoted(strays[0])}."


def import_download(
    league: League,
    download: str | os.PathLike[str],
    *,
    accept_late: bool | Iterable[str] = False,
    check: bool = True,
    isolation: Isolation | None = None,
    jobs: int | None = None,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> ImportReport:
    """What the host could not check is `unchecked`, and the next import tries it again.

    Late work replaces a bot that was on time only with `accept_late`: everyone's, or that of these bots.
    """
    require_roster_kept(league)
    league.require_writable()
    excused = set() if isinstance(accept_late, bool) else {identify(league, bot).id for bot in accept_late}
    with (
        storing(league),
        open_download(Path(download)) as (hand_ins, strays),
        checking_at_tables(league, Venue(isolation or Isolation(), jobs), check=check) as venue,
    ):
        with league.entrants.changing() as registry:
            owners = _owners(registry, hand_ins)

        def take(hand_in: HandIn, owner: Person | str) -> Imported:
            if isinstance(owner, str):
                return Imported(hand_in.name, None, Outcome.REFUSED, owner, late=hand_in.late)
            may_be_late = accept_late is True or owner.id in excused
            return _enter(league, hand_in, owner, may_be_late, venue, check)

        pool = ThreadPoolExecutor(venue.jobs)
        try:
            futures = [pool.submit(take, *pair) for pair in zip(hand_ins, owners, strict=True)]
            for done, _ in enumerate(as_completed(futures), 1):
                on_progress(done, len(futures))
        finally:
            pool.shutdown(cancel_futures=True)
    people, found = read_roster(league), {owner.id for owner in owners if isinstance(owner, Person)}
    missing = [person.name for person in people if person.id not in found]
    strangers = (person for person in people if not person.listed)
    are_named = any(re.match(f"{re.escape(one.name)}($|[ _])", one.bot) for one in strangers)
    return ImportReport([future.result() for future in futures], missing, strays, are_named)


def _owners(registry: Registry, hand_ins: Sequence[HandIn]) -> list[Person | str]:
    """For each hand-in its person, or why there is none. With no class list, strangers join the roster."""
    people = registry.people()
    has_list = any(person.listed for person in people)
    by_key = {key: person for person in people for key in keys_of(person.details).items()}
    owners: list[Person | str | None] = [_holder(hand_in, by_key.get(hand_in.key)) for hand_in in hand_ins]
    claimed = {owner.bot for owner in owners if isinstance(owner, Person)}
    others = [(person, spellings(person.name)) for person in people if person.bot not in claimed]
    strangers = Counter(letters(each.name) for each, owner in zip(hand_ins, owners, strict=True) if not owner)
    submitted = {  # the files of a download that were entered one by one
        sender_of(entry.versions[0].source): entry.name
        for entry in registry.entries()
        if not (entry.current.house or registry.person(entry.id))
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
            entrant = registry.find_or_add(submitted.get(hand_in.key) or made_up_name(registry))
            registry.save_person(stranger := Person(entrant.id, entrant.name, details, listed=False))
            return stranger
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
    league: League, hand_in: HandIn, person: Person, may_be_late: bool, venue: Venue, check: bool
) -> Imported:
    """Notes in the roster how it went."""
    line = Imported(person.name, person.bot, Outcome.UNCHANGED, late=hand_in.late)
    entry = find_entry(league, person.bot)
    if entry and 0 < hand_in.file_number < person.imports.file_number:
        return replace(line, digest=entry.current.digest, mended=(_OUTDATED,))
    try:
        with draft_in(league.store.root) as scratch:
            path, notes = assemble(hand_in, scratch)
            content = source_digest_of(path if path.is_dir() and path.name != "src" else path.parent)
            if entry and (standing := _without_entering(league, hand_in, content, person, entry, line)):
                return standing
            if entry and hand_in.late and not (may_be_late or entry.current.late):
                return replace(line, digest=entry.current.digest, mended=(_LATE,))
            sender = Sender(
                IMPORT,
                on_entry=partial(_note_entry, hand_in, content),
                is_late=hand_in.late,
                calls=lambda path: path.name if path.is_file() else None,
            )
            done = take_from(sender, league, path, name=person.bot, check=check, venue=venue)
        bot, mended = done.name or person.bot, (*notes, *done.mended)
        line = Imported(
            line.name,
            bot,
            done.outcome,
            done.problem,
            done.digest,
            line.late,
            mended,
            done.receipt,
            done.reading,
        )
    except RefusalError as error:
        line = replace(line, outcome=Outcome.REFUSED, problem=str(error))
    except Exception as error:
        is_bug = not isinstance(error, RefereeError | OSError)
        cause = f"A bug in the referee: {error!r}" if is_bug else str(error)
        line = replace(line, outcome=Outcome.UNCHECKED, problem=printable(cause))
    if line.problem:
        is_unchecked = line.outcome is Outcome.UNCHECKED
        refusal = person.imports.refusal if is_unchecked else line.problem
        with league.entrants.changing() as registry:
            person = registry.person(person.id) or person  # the roster may have changed during the check
            imports = structs.replace(person.imports, refusal=refusal, unchecked=is_unchecked, late=line.late)
            registry.save_person(replace(person, imports=imports))
    return line


def _without_entering(
    league: League, hand_in: HandIn, content: str, person: Person, entry: Entry, line: Imported
) -> Imported | None:
    """The verdict on files that were imported before. They must not undo a later upload, or a withdrawal."""
    imports, unchanged = person.imports, replace(line, digest=entry.current.digest)
    stored = _imports_in_store(league, entry) if content != imports.imported else []
    last = imports.imported or next(reversed(stored), None)  # a new roster knows of none
    if content == last and not _needs_mending(league, entry):
        with league.entrants.changing() as registry:
            _note_entry(hand_in, content, registry, entry)
        return unchanged
    if hand_in.file_number > imports.file_number > 0 or content not in {*imports.earlier, *stored} - {last}:
        return None
    return unchanged if _has_gone_back(entry) else replace(line, outcome=Outcome.REFUSED, problem=_IN_DOUBT)


def _note_entry(hand_in: HandIn, content: str, registry: Registry, entry: Entry) -> None:
    """The mark follows the download, as after an extension. The same bot again cannot make itself late."""
    if person := registry.person(entry.id):
        before = person.imports
        is_later_file = hand_in.file_number > before.file_number
        is_again = hand_in.late and before.file_number > 0 and (is_later_file or before.late)
        if entry.current.source in (IMPORT, "") and entry.current.late != hand_in.late and not is_again:
            registry.mark_late(entry, hand_in.late)
        earlier = tuple(sorted({*before.earlier, before.imported or content} - {content}))
        imports = Imports(content, earlier, max(before.file_number, hand_in.file_number), late=hand_in.late)
        if imports != before:
            registry.save_person(replace(person, imports=imports))


def _needs_mending(league: League, entry: Entry) -> bool:
    """A rebuilt registry knows no source."""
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
                source = league.store.source_folder(version.digest)
                digests.append(source_digest_of(project_within(source) or source))
    return digests


def assemble(hand_in: HandIn, scratch: Path) -> tuple[Path, list[str]]:
    """The file or folder to submit, within `scratch`, and a sentence for each thing that was decided.

    A later import knows the hand-in again by this content, so it is the bot alone: unpacked, with no report.
    """
    if not hand_in.files:
        raise RefusalError(f"It is text or a link, with no file. Hand in the bot as a file. {FOR_AN_ADDRESS}")
    writer = TreeWriter(files := scratch / "files")
    for file in hand_in.files:
        file.write(path_parts(file.path), writer)
    notes = writer.finish() + _restore_names(hand_in, files)
    bot, decided = locate_bot(files, scratch, scratch)
    # Further on it is no longer known that `src` was packed alone.
    is_src = bot != files and bot.parent == scratch and unwrapped(bot, was_packed=True) != unwrapped(bot)
    if bot.is_dir():
        decided += left_out(extras := extras_in(bot))
        for extra in extras:
            shutil.rmtree(extra) if extra.is_dir() else extra.unlink()
        if len(inside := list(bot.iterdir())) == 1 and inside[0].is_file():
            bot = inside[0]
    # The store notes what a submission was called, and people call their files after themselves.
    (ready := scratch / "ready").mkdir()
    bot = bot.rename(ready / f"bot{bot.suffix if bot.is_file() else ''}")
    return bot / "src" if is_src else bot, notes + decided


def _restore_names(hand_in: HandIn, folder: Path) -> list[str]:
    """Canvas adds -1 to -7, and then a UUID, to a name that the person has used before."""
    uploaded = [each.path for each in sorted(hand_in.files, key=lambda each: each.order) if each.order]
    texts = [text_of(file) for file in folder.iterdir() if file.is_file()] if uploaded else []
    names = {name: _LATER_ATTEMPT.sub("", name, count=1) or name for name in uploaded}
    notes = []
    for name, own in names.items():
        is_alone = list(names.values()).count(own) == 1
        is_versioned = Path(own).suffix.lower() in (*AUTHORED_SUFFIXES, *ARCHIVE_SUFFIXES, ".ipynb")
        if name != own and (is_alone or is_versioned) and not any(name in text for text in texts):
            if (folder / own).exists():
                notes.append(f"{quoted(name)} is taken for the later version of {quoted(own)}.")
            if (folder / name).is_file():
                (folder / name).replace(folder / own)
    return notes
