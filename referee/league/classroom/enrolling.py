"""Brings the roster up to date from a class list. Nobody is ever taken off it by one."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from os import PathLike
from pathlib import Path

from referee.base.errors import InputError
from referee.base.text import quoted
from referee.bots.names import name_key
from referee.league.classroom.class_list import Row, read_class_list
from referee.league.classroom.details import Column, Details, column_of, keys_of, real_name, spellings
from referee.league.classroom.public_names import PublicNames
from referee.league.classroom.roster import (
    Person,
    admit_tokens,
    changing_roster,
    read_roster,
    require_roster_kept,
)
from referee.league.entries import list_entries
from referee.league.folder import League
from referee.league.former_names import FormerNames
from referee.league.invites import TokenEnd, hashed, list_invites, new_token, token_ends
from referee.league.renaming import change_names

_MOST_NAMESAKES = 20  # each is compared with each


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
    return _members(league, {})


def enrol(league: League, class_list: str | PathLike[str]) -> list[Member]:
    """Add or update people, each with a public name and a token. A list with a mistake changes nothing."""
    path = Path(class_list)
    rows = read_class_list(path)
    if not any(row.bot for row in rows):
        require_roster_kept(league)
    with changing_roster(league) as people:
        try:
            rows = _without_repeats(rows)
            known = _recognise(rows, people)
            names = PublicNames(league, (person.bot for person in people))
            _require_free_names(league, rows, known, people, names)
        except InputError as error:
            raise InputError(f"{path}, {error}") from error
        renamed = _rename(league, rows, known)
        changes = {person.bot: Change.KEPT for person in people}
        names = PublicNames(league, [*changes, *(row.bot for row in rows if row.bot)])
        for row in rows:
            if person := known.get(row.line):
                change = Change.UPDATED if _update(person, row) or person.bot in renamed else Change.UNCHANGED
            else:
                person, change = Person(bot=row.bot or names.made_up(), details={**row.details}), Change.ADDED
                people.append(person)
            changes[person.bot] = change
        _draw_tokens(league, people)
    admit_tokens(league)
    return _members(league, changes)


def _members(league: League, changes: dict[str, Change]) -> list[Member]:
    working = {invite.token_sha256 for invite in list_invites(league)}
    return [
        Member(person.name, person.bot, person.details, token, changes.get(person.bot))
        for person in read_roster(league)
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
            # Numbers that only count the rows shift, and each person would get a neighbour's bot.
            has_moved = spellings(person.name) & new_names or spellings(real_name(row.details)) & old_names
            is_in_doubt = _differences(row, person) or (has_moved and _is_only_counted(row, person))
            is_another = is_in_doubt and not _has_name_of(row, person)
            if len(found) > 1 or is_another or lines.setdefault(person.bot, row.line) != row.line:
                raise InputError(
                    f"line {row.line}: {quoted(real_name(row.details))} has a number or an address that "
                    f"the roster gives to {quoted(person.name)}. Correct it, or leave the cell empty."
                )
            known[row.line] = person
    # A namesake with another address is the same person only in a new edition of the same list.
    may_change = {Column.EMAIL} if known else set()
    namesakes = defaultdict(list)
    for person in people:
        for spelling in spellings(person.name) if person.bot not in lines else ():
            namesakes[spelling].append(person)
    for row in (row for row in rows if row.line not in known):
        alike = [namesakes[spelling] for spelling in spellings(real_name(row.details))]
        if any(len(group) > _MOST_NAMESAKES for group in alike):
            raise InputError(
                f"line {row.line}: more than {_MOST_NAMESAKES} people who are not in this list are called "
                f"{quoted(real_name(row.details))}. Add the number or address that the roster has."
            )
        found = {
            bot: person
            for bot, person in {person.bot: person for group in alike for person in group}.items()
            if _differences(row, person) <= may_change or row.bot == bot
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


def _is_only_counted(row: Row, person: Person) -> bool:
    shared = keys_of(person.details).keys() & keys_of(row.details)
    return row.bot != person.bot and shared in ({Column.ID}, {Column.NUMBER})


def _has_name_of(row: Row, person: Person) -> bool:
    return bool(spellings(real_name(row.details)) & spellings(person.name))


def _require_free_names(
    league: League,
    rows: Iterable[Row],
    known: dict[int, Person],
    people: Iterable[Person],
    names: PublicNames,
) -> None:
    """A new person may take over a bot that has entered and is nobody's yet, but for a house bot."""
    owned, former = {name_key(person.bot) for person in people}, FormerNames(league)
    house = {name_key(entry.current.name) for entry in list_entries(league) if entry.current.house}
    for row in rows:
        if row.bot is None:
            continue
        person, key = known.get(row.line), name_key(former.current(row.bot))
        if person and key == name_key(person.bot):
            continue
        if former.is_erased(row.bot):
            raise InputError(
                f"line {row.line}: {quoted(row.bot)} has been erased. "
                "Take that person off the list, or choose another public name."
            )
        if key in house:
            raise InputError(
                f"line {row.line}: {quoted(row.bot)} is a house bot. Choose another public name."
            )
        if key in owned or (person and names.is_taken(row.bot)):
            raise InputError(f"line {row.line}: the public name {quoted(row.bot)} is taken. Choose another.")
        owned.add(key)


def _rename(league: League, rows: Iterable[Row], known: dict[int, Person]) -> set[str]:
    """Returns the new names. One that the person has since given up changes nothing."""
    former = FormerNames(league)
    new_names = {
        known[row.line].bot: row.bot
        for row in rows
        if row.bot and row.line in known and not former.are_one(row.bot, known[row.line].bot)
    }
    if new_names:
        change_names(league, new_names)
    for person in known.values():
        person.bot = new_names.get(person.bot, person.bot)
    return set(new_names.values())


def _update(person: Person, row: Row) -> bool:
    """Whether anything changed. An empty cell changes nothing."""
    before = (dict(person.details), person.listed)
    if not person.listed:  # a gradebook wants its own columns first, and a file's name spells a name badly
        numbers = {key: cell for key, cell in person.details.items() if column_of(key) is not Column.NAME}
        person.details = dict.fromkeys(row.details, "") | numbers
    for heading, value in row.details.items():
        if value or heading not in person.details:
            person.details[heading] = value
    # Another list may have the same thing under another heading.
    given = {column_of(heading): value for heading, value in row.details.items() if value}
    for heading in person.details.keys() - row.details.keys():
        if column_of(heading) in given and column_of(heading) is not Column.SECTION:
            person.details[heading] = given[column_of(heading)]
    person.listed = True
    return before != (person.details, person.listed)


def _draw_tokens(league: League, people: Iterable[Person]) -> None:
    invited, ends = {name_key(invite.name) for invite in list_invites(league)}, token_ends(league)
    for person in people:
        has_none = not person.token or ends.get(hashed(person.token)) is TokenEnd.REPLACED
        if person.listed and has_none and name_key(person.bot) not in invited:
            person.token = new_token()
