"""What a class list says about one person, and how that person is known again in another file."""

import json
import re
import unicodedata
from collections.abc import Iterable, Mapping
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

Details = Mapping[str, str]
"""By the heading of each column, as the list spelled it. One that does not say what it is has that after it:
`Courriel [email]`."""


class Column(StrEnum):
    NAME = "name"
    FIRST_NAME = "first name"
    LAST_NAME = "last name"
    EMAIL = "email"
    ID = "id"
    CANVAS_ID = "canvas id"
    PARTICIPANT = "identifier"  # Moodle's number for a person, which is new in each assignment
    NUMBER = "number"
    LOGIN = "login"
    INTEGRATION_ID = "integration id"
    SECTION = "section"
    BOT = "bot"
    IGNORE = "ignore"


_HEADINGS = {
    Column.NAME: "name, full name, student, student name, naam, nom, nombre, vollständiger name, фио",
    Column.FIRST_NAME: "first name, first, given name, forename, voornaam, vorname, prénom, имя",
    Column.LAST_NAME: "last name, last, surname, family name, achternaam, nachname, фамилия",
    Column.EMAIL: "email, email address, mail, student email, e-mail-adresse, e-mailadres",
    Column.ID: "id",
    Column.CANVAS_ID: "canvas id",
    Column.PARTICIPANT: "identifier",
    Column.NUMBER: "sis user id, sis id, id number, student id, student number, student no, number",
    Column.LOGIN: "sis login id, login id, login, username",
    Column.INTEGRATION_ID: "integration id",
    Column.SECTION: "section, group, groups, class, root account",
    Column.BOT: "bot, bot name, public name",
}
NAMES = {Column.NAME, Column.FIRST_NAME, Column.LAST_NAME}
UNKEPT = (Column.BOT, Column.IGNORE)  # of these a list leaves only the heading, to remember a choice
KEYS = (
    *(Column.EMAIL, Column.ID, Column.CANVAS_ID, Column.PARTICIPANT),
    *(Column.NUMBER, Column.LOGIN, Column.INTEGRATION_ID),
)
"""No two people have the same value in one of these."""
_CANVAS_ONLY = ("sisuserid", "sisid", "sisloginid")
_MOST_WORDS = 10  # before the family name
_UNKNOWN = ("n/a", "#n/a", "#ref!", "#value!", "none", "null", "tbd", "unknown")  # as good as an empty cell


WORKSHEET = "[worksheet]"  # the heading under which the details keep one, as JSON


class Worksheet(NamedTuple):
    """What Moodle wants back of a grading worksheet, which is in the teacher's language."""

    identifier: str
    grade: str
    modified: str
    maximum: float
    participant: str = ""

    @staticmethod
    def of(details: Details) -> "Worksheet | None":
        return Worksheet(*json.loads(details[WORKSHEET])) if WORKSHEET in details else None

    @property
    def form(self) -> "Worksheet":
        """What is the same in every row."""
        return self._replace(participant="")


def letters(text: str) -> str:
    """Course systems put a name into a file's name without its spaces and punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text).casefold()))


_COLUMNS = {letters(heading): column for column, text in _HEADINGS.items() for heading in text.split(",")}


@lru_cache(maxsize=1024)
def column_of(heading: str) -> Column | None:
    return split_heading(heading)[1] or _COLUMNS.get(letters(heading))


def split_heading(heading: str) -> tuple[str, Column | None]:
    """As the list had it, and what is written after it."""
    found = re.fullmatch(rf"(.*?) ?\[({'|'.join(Column)})\]", heading)
    return (found[1], Column(found[2])) if found else (heading, None)


def heading_for(heading: str, column: Column) -> str:
    own = split_heading(heading)[0]
    return own if column_of(own) is column else f"{own} [{column}]"


def value_of(details: Details, column: Column) -> str:
    return next((value for heading, value in details.items() if value and column_of(heading) is column), "")


def real_name(details: Details) -> str:
    name, first, last = (value_of(details, one) for one in (Column.NAME, Column.FIRST_NAME, Column.LAST_NAME))
    if first and last:
        return f"{first} {last}"
    # Beside one half of a name, "name" is the other half.
    return " ".join(part for part in (first, name, last) if part and (part == name or part not in name))


def name_words(name: str) -> list[str]:
    return list(filter(None, map(letters, re.split(r"[\s,]+", name))))


def spellings(name: str) -> set[str]:
    """`Jane Doe` and `Doe, Jane` share one, wherever the family name begins."""
    words = name_words(name)
    return {"".join(words[start:] + words[:start]) for start in range(len(words[:_MOST_WORDS]))} or {name}


def _as_key(cell: str) -> str:
    """A spreadsheet drops a number's leading zeros."""
    return re.sub(r"^0*(?=\d+$)", "", cell.strip().casefold())


def is_known_by(details: Details, text: str) -> bool:
    """Whether `text` is one of this person's numbers or addresses."""
    return _as_key(text) in keys_of(details).values()


def is_same_number(cell: str, other: str) -> bool:
    return _as_key(cell) == _as_key(other) and _as_key(cell).isdecimal()


def keys_of(details: Details) -> dict[Column, str]:
    values = {column: _as_key(value_of(details, column)) for column in KEYS}
    keys = {column: value for column, value in values.items() if letters(value) and value not in _UNKNOWN}
    if Column.ID in keys and any(letters(heading) in _CANVAS_ONLY for heading in details):
        keys[Column.CANVAS_ID] = keys.pop(Column.ID)
    if Column.PARTICIPANT in keys:
        keys[Column.PARTICIPANT] = re.sub(r"^\D+(?=\d)", "", keys[Column.PARTICIPANT])
    if "@" in keys.get(Column.LOGIN, ""):
        keys.setdefault(Column.EMAIL, keys[Column.LOGIN])
    return keys


def headings_of(people: Iterable[Details]) -> list[str]:
    """In the order of the lists that they came in."""
    stored = dict.fromkeys(heading for details in people for heading in details)
    headings = [heading for heading in stored if column_of(heading) not in (None, *UNKEPT)]
    first_spelling = {letters(heading): heading for heading in reversed(headings)}
    return [heading for heading in headings if first_spelling[letters(heading)] == heading]


def cell_of(details: Details, heading: str) -> str:
    """Someone who came in another list may have the same thing under another heading."""
    alike = (value for own, value in details.items() if value and letters(own) == letters(heading))
    value, column = details.get(heading) or next(alike, ""), column_of(heading)
    if value or heading in details or column is None or column is Column.SECTION:
        return value
    return real_name(details) if column is Column.NAME else value_of(details, column)
