"""The people behind the bots, whom nothing that is published may name.

They come from a class list, as Canvas, Moodle or a spreadsheet saves it.
"""

import csv
import io
import re
import secrets
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from referee.base.errors import InputError
from referee.base.files import read_bytes, read_text
from referee.base.limits import MIB
from referee.base.text import quoted
from referee.bots.names import valid_name
from referee.league.entrants.details import (
    KEYS,
    Column,
    Details,
    column_of,
    keys_of,
    letters,
    real_name,
    value_of,
)
from referee.league.entrants.registry import Person, Registry
from referee.league.league import League

_ADJECTIVES = (
    *("amber", "azure", "bold", "brisk", "calm", "copper", "eager", "golden", "keen", "lucky"),
    *("mellow", "nimble", "polar", "quiet", "rapid", "silver", "steady", "sunny", "swift", "velvet"),
)
_ANIMALS = (
    *("badger", "beaver", "bison", "condor", "falcon", "gecko", "heron", "ibex", "koala", "lemur"),
    *("lynx", "marmot", "narwhal", "ocelot", "osprey", "otter", "panda", "puffin", "tapir", "walrus"),
)

MAX_PEOPLE = 5_000
_MAX_SIZE = 16 * MIB
_MAX_LINES = 2_000_000  # a spreadsheet may save all of its million empty rows
_MAX_ROWS = 2 * MAX_PEOPLE  # with anything in them
_MAX_COLUMNS = 5_000
_MAX_KEPT_COLUMNS, _MAX_KEPT_TEXT, _MAX_CELL = 30, 1_500_000, 300
_MAX_HEADING = 50  # no known one is longer
_MOST_TITLE_ROWS = 20
_NAMES = {Column.NAME, Column.FIRST_NAME, Column.LAST_NAME}
_NOT_PEOPLE = ("pointspossible", "studenttest", "teststudent")  # rows of Canvas's gradebook
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_roster(league: League) -> list[Person]:
    """In the order in which they were added."""
    with league.entrants.reading() as registry:
        return registry.people()


def made_up_name(registry: Registry) -> str:
    """A public name that is free. It is drawn at random, so it says nothing of its person."""
    while True:
        name = f"{secrets.choice(_ADJECTIVES)}-{secrets.choice(_ANIMALS)}-{10 + secrets.randbelow(90)}"
        if not registry.find(name):
            return name


def require_roster_kept(league: League) -> None:
    """Without it everyone would get a second public name, with no results."""
    with league.entrants.reading() as registry:
        if registry.has_lost_roster():
            raise InputError(
                f"The roster of {league.folder} is lost, so nothing says whose the bots are. Restore a "
                'backup, or run `referee roster` on a list with the public names in a column "bot".'
            )


@dataclass(frozen=True)
class Row:
    line: int
    details: Details
    bot: str | None


def read_class_list(path: Path) -> list[Row]:
    """Only the columns that say who a person is. Marks and remarks are passed over."""
    if read_bytes(path, _MAX_SIZE).startswith(_WORKBOOKS):
        raise InputError(f'{path} is a workbook or an archive. Save the class list as "CSV UTF-8".')
    text = read_text(path, _MAX_SIZE)
    if text.count("\n") > _MAX_LINES:
        raise InputError(f"{path} has more than {_MAX_LINES:,} lines. Remove the empty ones.")
    delimiter, headings_at = _find_headings(path, text)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        headings = next(islice(reader, headings_at, None))
        lines = ((reader.line_num, cells) for cells in filter(any, reader))
        rows = list(islice(_rows(headings, lines), MAX_PEOPLE + 1))
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}. Look for a stray quote.") from error
    except InputError as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}") from error
    if not 0 < len(rows) <= MAX_PEOPLE:
        count = f"more than {MAX_PEOPLE:,}" if rows else 0
        raise InputError(f"{path} lists {count} people. A class list has 1 to {MAX_PEOPLE:,}.")
    return rows


def _rows(headings: list[str], lines: Iterable[tuple[int, list[str]]]) -> Iterator[Row]:
    """Each limit is tried before the work that it bounds, so any file is refused quickly."""
    kept, text_kept = _known_headings(headings), 0
    if len(headings) > _MAX_COLUMNS or len(kept) > _MAX_KEPT_COLUMNS:
        raise InputError(
            f"a class list has at most {_MAX_COLUMNS:,} columns, of which {_MAX_KEPT_COLUMNS} say who a "
            "person is. Remove some."
        )
    for number, (line, cells) in enumerate(lines, 1):
        if "".join(cells[len(headings) :]).strip():
            raise InputError("it has more cells than there are headings. Put a name with a comma in quotes.")
        typed = [_cell(cells[place]) if place < len(cells) else "" for place in kept]
        if number > _MAX_ROWS or (text_kept := text_kept + sum(map(len, typed))) > _MAX_KEPT_TEXT:
            raise InputError(
                f"a class list has at most {_MAX_ROWS:,} rows that are not empty, and {_MAX_KEPT_TEXT:,} "
                "characters that say who people are. Remove what is no person."
            )
        # Where two lists were joined, the headings come again.
        if typed != list(kept.values()) and (row := _row(line, zip(kept.values(), typed, strict=True))):
            yield row


def _known_headings(cells: list[str]) -> dict[int, str]:
    """By their places in the row."""
    short = (
        (place, cell) for place, cell in enumerate(cells[:_MAX_COLUMNS]) if len(cell.strip()) <= _MAX_HEADING
    )
    return {place: _cell(cell) for place, cell in short if column_of(cell)}


def _find_headings(path: Path, text: str) -> tuple[str, int]:
    """The delimiter and the row that give the most known headings, with one for names among them."""
    found = {}
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text[:MIB]), delimiter=delimiter, skipinitialspace=True)
        try:
            for number, cells in enumerate(islice(reader, _MOST_TITLE_ROWS)):
                if (columns := set(map(column_of, _known_headings(cells).values()))) & _NAMES:
                    found[delimiter, number] = len(columns)
        except csv.Error:
            continue
    if not found:
        first_line = text.strip().partition("\n")[0]
        raise InputError(
            f'{path} has no column of names. Head one "name", or two "first name" and "last name". '
            f"It begins: {quoted(first_line)}"
        )
    return max(found, key=found.__getitem__)


def _cell(text: str) -> str:
    """Canvas keeps a name from being a formula by writing ="…" around it, and we by a ' before it."""
    if len(text := " ".join(text.split())) > _MAX_CELL:
        raise InputError(f"{quoted(text)} is longer than {_MAX_CELL} characters. Shorten it.")
    text = unicodedata.normalize("NFC", text)
    return re.sub(r"""^="(.*)"$|^'(?=[-=+@])""", r"\1", text)


def _row(line: int, cells: Iterable[tuple[str, str]]) -> Row | None:
    details: dict[str, str] = {}
    for heading, typed in cells:
        # A program that takes a column for numbers may write 1041.0, and a person '001041 to stop that.
        cell = re.sub(r"^'?(\d+)([.,]0)?$", r"\1", typed) if column_of(heading) in KEYS else typed
        details[heading] = details.get(heading) or cell
    name = real_name(details)
    if not name and keys_of(details):
        raise InputError("this person has no name. Fill it in, or remove the row.")
    if not (letters(name) or keys_of(details)) or letters(name) in _NOT_PEOPLE:
        return None
    for column, key in keys_of(details).items():
        if re.fullmatch(r"\d[.,]\d+e\+\d+", key):
            raise InputError(
                f"a spreadsheet has rounded the number {quoted(value_of(details, column) or key)}. "
                "Use the list as it was downloaded, or format that column as text."
            )
    bot = value_of(details, Column.BOT)
    private = {heading: cell for heading, cell in details.items() if column_of(heading) is not Column.BOT}
    return Row(line, private, valid_name(bot) if bot else None)
