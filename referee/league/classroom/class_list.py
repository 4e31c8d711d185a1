"""Reads a class list, as Canvas, Moodle or a spreadsheet saves it."""

import csv
import io
import re
import unicodedata
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from referee.base.errors import InputError
from referee.base.files import read_bytes, read_text
from referee.base.limits import MIB
from referee.base.text import quoted
from referee.bots.names import valid_name
from referee.league.classroom.details import (
    KEYS,
    Column,
    Details,
    column_of,
    keys_of,
    letters,
    real_name,
    value_of,
)

MAX_PEOPLE = 5_000
_MAX_SIZE = 16 * MIB
_MAX_CELL = 300
_MOST_TITLE_ROWS = 20
_NAMES = {Column.NAME, Column.FIRST_NAME, Column.LAST_NAME}
_NOT_PEOPLE = ("pointspossible", "studenttest", "teststudent")  # rows of Canvas's gradebook
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@dataclass(frozen=True)
class Row:
    line: int
    details: Details
    bot: str | None


def read_class_list(path: Path) -> list[Row]:
    """Only the columns that say who a person is. Marks and remarks are passed over."""
    if read_bytes(path, _MAX_SIZE).startswith(_WORKBOOKS):
        raise InputError(f'{path} is a workbook or an archive. Save the class list as "CSV UTF-8".')
    text = unicodedata.normalize("NFC", read_text(path, _MAX_SIZE))
    delimiter, headings_at = _find_headings(path, text)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    rows = []
    try:
        headings = list(map(_cell, next(islice(reader, headings_at, None))))
        for cells in reader:
            if row := _row(reader.line_num, headings, list(map(_cell, cells))):
                rows.append(row)
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}. Look for a stray quote.") from error
    except InputError as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}") from error
    if not 0 < len(rows) <= MAX_PEOPLE:
        raise InputError(f"{path} lists {len(rows):,} people. A class list has 1 to {MAX_PEOPLE:,}.")
    return rows


def _find_headings(path: Path, text: str) -> tuple[str, int]:
    """The delimiter and the row that give the most known headings, with one for names among them."""
    found = {}
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            for number, cells in enumerate(islice(reader, _MOST_TITLE_ROWS)):
                if (columns := set(map(column_of, cells)) - {None}) & _NAMES:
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
    text = " ".join(text.split())
    return re.sub(r"""^="(.*)"$|^'(?=[-=+@])""", r"\1", text)


def _row(line: int, headings: list[str], cells: list[str]) -> Row | None:
    if cells == headings:  # as where two lists were joined
        return None
    if any(cells[len(headings) :]):
        raise InputError("it has more cells than there are headings. Put a name with a comma in quotes.")
    details: dict[str, str] = {}
    for heading, typed in zip(headings, cells + [""] * len(headings), strict=False):
        if column_of(heading):
            if len(typed) > _MAX_CELL:
                raise InputError(f"{quoted(typed)} is longer than {_MAX_CELL} characters. Shorten it.")
            # A program that takes a column for numbers may write 1041.0.
            cell = re.sub(r"^(\d+)[.,]0$", r"\1", typed) if column_of(heading) in KEYS else typed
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
