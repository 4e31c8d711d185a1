"""Brings the roster up to date from a class list. Nobody is ever taken off it by one."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import StrEnum
from os import PathLike
from pathlib import Path

from referee.base.errors import InputError
from referee.base.text import Rows, first_ten, quoted
from referee.bots.names import name_key
from referee.league.entrants.details import (
    UNKEPT,
    Column,
    Details,
    cell_of,
    column_of,
    heading_for,
    headings_of,
    is_same_number,
    keys_of,
    letters,
    name_words,
    real_name,
    spellings,
    split_heading,
)
from referee.league.entrants.registry import Identity, Person, Registry, TokenEnd
from referee.league.entrants.roster import (
    OnColumns,
    Row,
    made_up_name,
    read_class_list,
    read_roster,
    require_roster_kept,
)
from referee.league.entrants.tokens import hashed, issue_token
from referee.league.league import League
from referee.league.upkeep.rename import renaming

_MOST_NAMESAKES = 20  # each is compared with each


class _DryRunError(Exception):
    """Takes the transaction back."""


class Change(StrEnum):
    ADDED = "added"
    UPDATED = "updated"
    UNCHANGED = "unchanged"
    KEPT = "kept"  # though the list does not have them


@dataclass(frozen=True)
class Member:
    name: str
    bot: str
    details: Details
    token: str | None  # None once `invite` has replaced or revoked it
    change: Change | None = None


def list_roster(league: League) -> list[Member]:
    with league.entrants.reading() as registry:
        return _members(registry, {})


def enrol(
    league: League,
    class_list: str | PathLike[str],
    *,
    columns: Mapping[str, str] = {},
    encoding: str | None = None,
    dry_run: bool = False,
    on_note: Callable[[str], None] = lambda note: None,
    on_columns: OnColumns = lambda columns: None,
) -> list[Member]:
    """Add or update people, each with a public name and a token. A list with a mistake changes nothing.

    `columns` says what a heading means, as {"Courriel": "email"}, for later lists too. `encoding` is for a
    list that is not Unicode. `on_note` is told how the list was read, and who was taken for whom.
    With `dry_run` nothing is kept, and the public names and tokens that it makes up are void.
    """
    path, chosen = Path(class_list), {heading: _column(meaning) for heading, meaning in columns.items()}
    stored = map(split_heading, dict.fromkeys(each for one in read_roster(league) for each in one.details))
    # Moodle's identifier is told by its cells: in German it has the heading that Canvas has for another.
    remembered = {own: kind for own, kind in stored if letters(own) and kind and kind != Column.PARTICIPANT}
    rows = read_class_list(path, chosen, remembered, encoding, on_note, on_columns)
    if not any(row.bot for row in rows):
        require_roster_kept(league)
    with suppress(_DryRunError), renaming(league) as change:
        registry = change.registry
        people = registry.people()
        try:
            listed, rows = rows, _without_repeats(rows)
            known = _recognise(rows, [_read_anew(person, chosen) for person in people])
            new_names = _new_names(registry, rows, known)
        except InputError as error:
            raise InputError(f"{path}, {error}") from error
        if new_names:
            change.give_names(new_names)
        for row in rows:  # before any name is made up
            if row.bot:
                registry.find_or_add(row.bot)
        changes = {person.id: Change.KEPT for person in people}
        # Or whoever is not in this list would bring the old meaning back for the next. Their cells stay.
        corrected = {
            own: column for own, column in chosen.items() if letters(own) in map(letters, remembered)
        }
        listed_ids = {person.id for person in known.values()}
        for person in people:
            if corrected and person.id not in listed_ids:
                registry.save_person(_read_anew(person, corrected, unkept=()))
        for row in rows:
            if before := known.get(row.line):
                person = _updated(before, row)
                is_same = (
                    person == registry.person(person.id) and Identity(person.id, person.bot) not in new_names
                )
                changes[person.id] = Change.UNCHANGED if is_same else Change.UPDATED
            else:
                entrant = registry.find_or_add(row.bot or made_up_name(registry))
                person = Person(entrant.id, entrant.name, {**row.details})
                changes[person.id] = Change.ADDED
            registry.save_person(person)
        _draw_tokens(registry)
        members = _members(registry, changes)
        if dry_run:
            raise _DryRunError
    if merged := list(_merges(listed, {row.line for row in rows}, known)):
        on_note(first_ten("Check that each of these is one person:", merged))
    return members


def roster_advice(members: Sequence[Member]) -> Iterator[str]:
    """On what a list has just changed."""
    if kept := {each.name: each.bot for each in members if each.change is Change.KEPT}:
        yield "Those who are kept are not in this list. `referee erase` takes a person off the roster."
    for new in (each for each in members if each.change is Change.ADDED and each.name in kept):
        yield (
            f"{new.name} has another address or number than their namesake, and is added as another person. "
            f'If they are one, erase {new.bot}, and put {kept[new.name]} in a column "bot" of their row.'
        )


def token_rows(members: Sequence[Member]) -> Rows:
    """For a mail merge, the headings first."""
    headings = headings_of(each.details for each in members)
    yield [*headings, "bot", "token"]
    for each in members:
        yield [*(cell_of(each.details, heading) for heading in headings), each.bot, each.token]


def _column(meaning: str) -> Column:
    if found := next((column for column in Column if letters(column) == letters(meaning)), None):
        return found
    raise InputError(f"A column cannot mean {quoted(meaning)}. Choose from: {', '.join(Column)}.")


def _read_anew(person: Person, chosen: Mapping[str, Column], unkept: Sequence[Column] = UNKEPT) -> Person:
    """A choice also corrects what an earlier list's column was taken for."""
    meanings, details = {letters(heading): column for heading, column in chosen.items()}, dict[str, str]()
    for heading, cell in person.details.items():
        column = meanings.get(letters(split_heading(heading)[0]))
        new = heading_for(heading, column) if column else heading  # two headings may become one
        details[new] = "" if column in unkept else details.get(new) or cell
    return replace(person, details=details)


def _merges(rows: Iterable[Row], firsts: set[int], known: Mapping[int, Person]) -> Iterator[str]:
    is_another_class = 2 * len(known) < len(firsts)
    for row in rows:
        who, keys = f"line {row.line}: {quoted(real_name(row.details))}", keys_of(row.details).items()
        if row.line not in firsts:
            yield f"{who} is in an earlier line too"
        elif (person := known.get(row.line)) and row.bot != person.bot:
            if not _has_name_of(row, person):
                yield f"{who} was {quoted(person.name)}"
            elif keys.isdisjoint(own := keys_of(person.details).items()) and (
                own != keys or is_another_class
            ):
                yield f"{who} is known by name alone"


def _members(registry: Registry, changes: dict[str, Change]) -> list[Member]:
    working = {token.invite.token_sha256 for token in registry.tokens() if not token.end}
    return [
        Member(person.name, person.bot, person.details, token, changes.get(person.id))
        for person in registry.people()
        for token in [person.token if person.token and hashed(person.token) in working else None]
    ]


def _without_repeats(rows: Iterable[Row]) -> list[Row]:
    """A person in two sections may be listed twice."""
    first_with: dict[tuple[Column, str], Row] = {}
    kept = []
    for row in rows:
        name, keys = real_name(row.details), keys_of(row.details)
        marks = list(keys.items()) or [(Column.NAME, min(spellings(name)))]
        if not (shared := [mark for mark in marks if mark in first_with]):
            first_with |= dict.fromkeys(marks, row)
            kept.append(row)
            continue
        first = first_with[shared[0]]
        if not keys:
            raise InputError(
                f"lines {first.line} and {row.line}: {quoted(name)} is there twice. "
                'If these are two people, tell them apart in a column "email" or "id".'
            )
        if (real_name(first.details), keys_of(first.details), first.bot) != (name, keys, row.bot):
            raise InputError(
                f"lines {first.line} and {row.line}: two people have {quoted(shared[0][1])}. "
                "Give each their own, or leave the cell empty."
            )
    return kept


def _recognise(rows: Sequence[Row], people: Sequence[Person]) -> dict[int, Person]:
    """By line: first those who have a number or an address that we know, and then those with a name."""
    by_key = {key: person for person in people for key in keys_of(person.details).items()}
    known: dict[int, Person] = {}
    lines: dict[str, int] = {}
    old_names = {spelling for person in people for spelling in spellings(person.name)}
    new_names = {spelling for row in rows for spelling in spellings(real_name(row.details))}
    for row in rows:
        found = {by_key[key].bot: by_key[key] for key in keys_of(row.details).items() if key in by_key}
        for person in found.values():
            has_moved = spellings(person.name) & new_names or spellings(real_name(row.details)) & old_names
            is_in_doubt = _differences(row, person) or _is_weakly_known(row, person, bool(has_moved))
            is_another = is_in_doubt and not _has_name_of(row, person)
            if len(found) > 1 or is_another or lines.setdefault(person.bot, row.line) != row.line:
                raise InputError(
                    f"line {row.line}: {quoted(real_name(row.details))} has a number or an address that "
                    f"the roster gives to {quoted(person.name)}. Correct it, or leave the cell empty. "
                    f'If they are one person, put {person.bot} in a column "bot".'
                )
            known[row.line] = person
    namesakes = defaultdict(list)
    for person in people:
        for spelling in spellings(person.name) if person.bot not in lines else ():
            namesakes[spelling].append(person)
    for row in (row for row in rows if row.line not in known):
        # An earlier reading may have passed over half of the name.
        plain = {heading: cell for heading, cell in row.details.items() if not split_heading(heading)[1]}
        alike = [namesakes[each] for each in spellings(real_name(row.details)) | spellings(real_name(plain))]
        if any(len(group) > _MOST_NAMESAKES for group in alike):
            raise InputError(
                f"line {row.line}: more than {_MOST_NAMESAKES} people who are not in this list are called "
                f"{quoted(real_name(row.details))}. Add the number or address that the roster has."
            )
        found = {
            bot: person
            for bot, person in {person.bot: person for group in alike for person in group}.items()
            # Nothing tells a new address from a namesake in another section, who must not get this token.
            if not _differences(row, person) or row.bot == bot
        }
        for person in [found[row.bot]] if row.bot and row.bot in found else found.values():
            if row.line in known or lines.setdefault(person.bot, row.line) != row.line:
                raise InputError(
                    f"line {row.line}: more than one person is called {quoted(person.name)}. Add the number "
                    'or the address that the roster has for each, or their public name in a column "bot".'
                )
            known[row.line] = person
    return known


def _differences(row: Row, person: Person) -> set[Column]:
    ours, theirs = keys_of(person.details), keys_of(row.details)
    return {column for column in ours.keys() & theirs if ours[column] != theirs[column]} - {
        Column.PARTICIPANT
    }


def _is_weakly_known(row: Row, person: Person, has_moved: bool) -> bool:
    """By one key, which may only count the rows or, under an unfamiliar heading, be a parent's."""
    shared = keys_of(person.details).keys() & keys_of(row.details)
    if row.bot == person.bot or len(shared) > 1:
        return False
    old, new = set(name_words(person.name)), set(name_words(real_name(row.details)))
    is_unfamiliar = any(split_heading(heading)[1] in shared for heading in (*person.details, *row.details))
    is_counted = has_moved and shared <= {Column.ID, Column.NUMBER}
    return is_counted or (is_unfamiliar and not (old <= new or new <= old))


def _has_name_of(row: Row, person: Person) -> bool:
    return bool(spellings(real_name(row.details)) & spellings(person.name))


def _new_names(registry: Registry, rows: Iterable[Row], known: dict[int, Person]) -> dict[Identity, str]:
    """Of people on the roster. Raises InputError unless each public name in the list is free for its row.

    A new person may take over a bot that has entered and is nobody's yet, but for a house bot. A name that
    its person has since given up changes nothing.
    """
    new_names, given = {}, set()
    for row in rows:
        person, holder = known.get(row.line), registry.find(row.bot) if row.bot else None
        if row.bot is None or (person and holder and person.id == holder.id):
            continue
        if holder and holder.is_erased:
            raise InputError(
                f"line {row.line}: {quoted(row.bot)} has been erased. "
                "Take that person off the list, or choose another public name."
            )
        if (entry := registry.entry(row.bot)) and entry.current.house:
            raise InputError(
                f"line {row.line}: {quoted(row.bot)} is a house bot. Choose another public name."
            )
        key = name_key(holder.name if holder else row.bot)
        if key in given or (holder and (person or registry.person(holder.id))):
            raise InputError(f"line {row.line}: the public name {quoted(row.bot)} is taken. Choose another.")
        given.add(key)
        if person:
            new_names[Identity(person.id, person.bot)] = row.bot
    return new_names


def _updated(person: Person, row: Row) -> Person:
    """An empty cell changes nothing, and nor does a number that has only lost its leading zeros."""
    details = dict(person.details)
    if not person.listed:  # a gradebook wants its own columns first, and a file's name spells a name badly
        numbers = {key: cell for key, cell in details.items() if column_of(key) is not Column.NAME}
        details = dict.fromkeys(row.details, "") | numbers
    # Another list may have the same thing under another heading.
    given = {column_of(heading): value for heading, value in row.details.items() if value}
    given.pop(Column.SECTION, None)
    for heading, old in (dict.fromkeys([*details, *row.details], "") | details).items():
        new = row.details.get(heading, given.get(column_of(heading), ""))
        is_shortened = is_same_number(old, new) and len(new) < len(old)
        details[heading] = old if is_shortened else new or old
    return replace(person, details=details, listed=True)


def _draw_tokens(registry: Registry) -> None:
    """Whoever's was revoked gets another only from `invite`."""
    for person in registry.people():
        last = registry.token(hashed(person.token)) if person.token else None
        is_revoked = last and last.end is TokenEnd.REVOKED
        if person.listed and not (is_revoked or registry.working_token(person.id)):
            registry.save_person(replace(person, token=issue_token(registry, person.id)))
