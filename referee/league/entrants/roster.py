"""The people behind the bots, whom nothing that is published may name.

They come from a class list, as Canvas, Moodle or a spreadsheet saves it.
"""

import csv
import io
import json
import re
import secrets
import unicodedata
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO

from referee.base.errors import InputError
from referee.base.files import read_bytes, read_text
from referee.base.limits import MIB
from referee.base.text import first_ten, quoted, suggestion
from referee.bots.names import valid_name
from referee.league.entrants.columns import MAX_COLUMNS, SAMPLE, Told, heading_rows, is_summary, tell_columns
from referee.league.entrants.details import (
    KEYS,
    NAMES,
    UNKEPT,
    WORKSHEET,
    Column,
    Details,
    Worksheet,
    column_of,
    heading_for,
    keys_of,
    letters,
    real_name,
    split_heading,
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
_EXAMPLES = 3  # rows
_MAX_SIZE = 16 * MIB
_MAX_LINES = 2_000_000  # a spreadsheet may save all of its million empty rows
_MAX_ROWS = 2 * MAX_PEOPLE  # with anything in them
_MAX_KEPT_COLUMNS, _MAX_KEPT_TEXT, _MAX_CELL = 30, 1_500_000, 300
_NOT_PEOPLE = ("pointspossible", "studenttest", "teststudent")  # rows of Canvas's gradebook
_CODE_PAGES = re.compile(r"(windows|cp|iso|latin|mac|koi8|gb|big5|shift|euc)[-\w]{0,12}", re.I | re.A)
_TOO_LARGE = 'it is too large for a workbook. Save the list as "CSV UTF-8".'
_SAY_WHICH = 'Say which is which, as in --column "HEADING=name".'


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


@dataclass(frozen=True)
class Heading:
    """A column of a class list, for whoever has to say what it is."""

    text: str
    meaning: Column
    examples: list[str]


OnColumns = Callable[[list[Heading]], None]


def read_class_list(
    path: Path,
    chosen: Mapping[str, Column],
    remembered: Mapping[str, Column],
    encoding: str | None,
    note: Callable[[str], None],
    on_columns: OnColumns,
) -> list[Row]:
    """Only the columns that say who a person is. Marks and remarks are passed over."""
    data = read_bytes(path, _MAX_SIZE)
    is_workbook = data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))
    text = _workbook_text(path, data, note) if is_workbook else _text_of(path, data, encoding, note)
    if text.count("\n") > _MAX_LINES:
        raise InputError(f"{path} has more than {_MAX_LINES:,} lines. Remove the empty ones.")
    told = {letters(heading): column for heading, column in {**remembered, **chosen}.items()}
    delimiter, headings_at = _find_headings(path, text, told, on_columns)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        headings = next(islice(reader, headings_at, None))
        lines = list(islice(((reader.line_num, cells) for cells in filter(any, reader)), _MAX_ROWS + 1))
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}. Look for a stray quote.") from error
    if is_workbook:  # where a cell under no heading is a remark, and no sign of a stray comma
        lines = [(line, cells[: len(headings)]) for line, cells in lines]
    for heading in chosen:
        if letters(heading) not in map(letters, headings[:MAX_COLUMNS]):
            raise InputError(
                f"{path} has no column {quoted(heading)}. {suggestion(heading, headings[:SAMPLE])}"
            )
    columns, worksheet = tell_columns(headings, (cells for _, cells in lines), told)
    if len(headings) > MAX_COLUMNS or len(columns) > _MAX_KEPT_COLUMNS:
        raise InputError(
            f"{path}, line {headings_at + 1}: a class list has at most {MAX_COLUMNS:,} columns, of which "
            f"{_MAX_KEPT_COLUMNS} say who a person is. Remove some."
        )
    note(_reading(headings, columns))
    on_columns(_described([headings, *(cells for _, cells in lines[:_EXAMPLES])], columns))
    if NAMES.isdisjoint(columns.values()):
        raise InputError(f"{path} has no column of names, or several that may be. {_SAY_WHICH}")
    try:
        rows = list(islice(_rows(headings, columns, worksheet, lines), MAX_PEOPLE + 1))
    except InputError as error:
        raise InputError(f"{path}, {error}") from error
    if not 0 < len(rows) <= MAX_PEOPLE:
        count = f"more than {MAX_PEOPLE:,}" if rows else 0
        raise InputError(f"{path} lists {count} people. A class list has 1 to {MAX_PEOPLE:,}.")
    people = {row.line for row in rows}
    others = [(line, " ".join(cells).strip()) for line, cells in lines if line not in people]
    if others := [(line, text) for line, text in others if text]:
        note(first_ten("These are no people:", [f"line {line}: {quoted(text)}" for line, text in others]))
    return rows


def _text_of(path: Path, data: bytes, encoding: str | None, note: Callable[[str], None]) -> str:
    try:
        return read_text(path, _MAX_SIZE)
    except InputError as error:
        if not encoding:
            raise InputError(f"{error} Or name its encoding, as in --encoding windows-1252.") from error
    with suppress(LookupError, UnicodeError):
        if _CODE_PAGES.fullmatch(encoding):
            text = io.TextIOWrapper(io.BytesIO(data), encoding).read()
            example = re.search(r"\w{0,20}[^\0-\x7f]\w{0,20}", text)
            note(f"Read as {encoding}. If {quoted(example[0] if example else '')} is garbled, name another.")
            return text
    raise InputError(
        f'{path} cannot be read as {quoted(encoding)}. Name another encoding, or save it as "CSV UTF-8".'
    )


class _Workbook(zipfile.ZipFile):
    """Charges each reading of a part, since openpyxl reads one as often as it is named."""

    ration = 2 * _MAX_SIZE  # the list's own sheet is read twice

    def open(self, name: str | zipfile.ZipInfo, *_: object, **__: object) -> IO[bytes]:
        if self.getinfo(str(name)).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise zipfile.BadZipFile("other methods unpack without a bound")
        with super().open(name) as part:
            data = part.read(self.ration + 1)
        self.ration -= max(len(data), 64 * (data.count(b"<") - data.count(b"</")))  # an element is dear
        if self.ration < 0 or b"<!ENTITY" in data.replace(b"\0", b""):
            raise InputError(_TOO_LARGE)
        return io.BytesIO(data)


def _workbook_text(path: Path, data: bytes, note: Callable[[str], None]) -> str:
    """Its first sheet as CSV, so that it is read like any other list."""
    from openpyxl.reader.excel import ExcelReader  # slow to load

    writer = csv.writer(text := io.StringIO(newline=None))
    try:
        with warnings.catch_warnings(action="ignore"):  # of styles and the like, which are not read
            reader = ExcelReader(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
            reader.archive = _Workbook(io.BytesIO(data))
            reader.read()
            sheet = next(sheet for sheet in reader.wb.worksheets if sheet.sheet_state == "visible")
            sheet.reset_dimensions()  # some programs state too few rows
            for row in islice(sheet.values, _MAX_LINES + 1):
                if sum(len(cell) for cell in row if isinstance(cell, str)) + text.tell() > _MAX_SIZE:
                    raise InputError(_TOO_LARGE)
                writer.writerow(row)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except Exception as error:  # openpyxl has no error of its own for a damaged file
        raise InputError(f'{path} is no sound .xlsx workbook. Save it as one, or as "CSV UTF-8".') from error
    if len(reader.wb.worksheets) > 1:
        note(f"Only the first sheet is read, {quoted(sheet.title)}.")
    return text.getvalue().replace("_x000D_", " ")  # Excel's spelling of a carriage return


def _find_headings(path: Path, text: str, told: Told, on_columns: OnColumns) -> tuple[str, int]:
    """The delimiter, and the row."""
    found: dict[tuple[str, int], tuple[int, int]] = {}
    tables: list[list[list[str]]] = []  # from each row on, as each delimiter splits them
    for delimiter in ",;\t|":
        rows: list[list[str]] = []
        with suppress(csv.Error):
            reader = csv.reader(io.StringIO(text[:MIB]), delimiter=delimiter, skipinitialspace=True)
            rows.extend(islice(reader, SAMPLE))
        found |= {(delimiter, number): merit for number, merit in heading_rows(rows, told)}
        tables += (rows[top : top + 1 + _EXAMPLES] for top in range(len(rows)))
    if not found:
        on_columns(_described(max(tables, key=lambda rows: sum(map(bool, rows[0])), default=[[]]), {}))
        first_line = quoted(text.strip().partition("\n")[0])
        raise InputError(
            f"{path} has no column of names under a heading. {_SAY_WHICH} It begins: {first_line}"
        )
    return max(found, key=found.__getitem__)


def _described(rows: list[list[str]], columns: Mapping[int, Column]) -> list[Heading]:
    """The first row has the headings."""
    return [
        Heading(
            heading.strip()[:SAMPLE],
            columns.get(place, Column.IGNORE),
            [cell[:SAMPLE] for cells in rows[1:] for cell in cells[place : place + 1] if cell.strip()],
        )
        for place, heading in enumerate(rows[0])
        if place < SAMPLE or place in columns
    ]


def _reading(headings: list[str], columns: Mapping[int, Column]) -> str:
    read = {place: column for place, column in columns.items() if column is not Column.IGNORE}
    said = ", ".join(f"{quoted(headings[place])} as {column}" for place, column in read.items())
    others = [quoted(cell) for place, cell in enumerate(headings) if cell and place not in read]
    passed = f" Passed over {', '.join(others[:10])}{', …' if others[10:] else '.'}" if others else ""
    return f'Read {said or "no column"}.{passed} To change that, use --column "HEADING=MEANING".'


def _rows(
    headings: list[str],
    columns: Mapping[int, Column],
    sheet: Worksheet | None,
    lines: Iterable[tuple[int, list[str]]],
) -> Iterator[Row]:
    """Each limit is tried before the work that it bounds, so any file is refused quickly."""

    def kept(cells: list[str]) -> list[str]:
        return [
            _cell(cells[place]) if place < len(cells) and column is not Column.IGNORE else ""
            for place, column in columns.items()
        ]

    stored = [heading_for(_cell(headings[place][:SAMPLE]), column) for place, column in columns.items()]
    again, text_kept = kept([cell[:SAMPLE] for cell in headings]), 0  # where two lists were joined
    for number, (line, cells) in enumerate(lines, 1):
        try:
            if "".join(cells[len(headings) :]).strip():
                raise InputError(
                    "it has more cells than there are headings. Put a name with a comma in quotes."
                )
            typed = kept(cells)
            if number > _MAX_ROWS or (text_kept := text_kept + sum(map(len, typed))) > _MAX_KEPT_TEXT:
                raise InputError(
                    f"a class list has at most {_MAX_ROWS:,} rows that are not empty, and {_MAX_KEPT_TEXT:,} "
                    "characters that say who people are. Remove what is no person."
                )
            more = {WORKSHEET: json.dumps(sheet._replace(participant=_cell(cells[0])))} if sheet else {}
            if typed != again and (row := _row(line, [*zip(stored, typed, strict=True), *more.items()])):
                yield row
        except InputError as error:
            raise InputError(f"line {line}: {error}") from error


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
    label = name if any(map(str.isalpha, name)) else next(filter(None, details.values()), "")
    # In any language, a count stands where no number belongs.
    count = next(filter(str.isdecimal, (name, value_of(details, Column.EMAIL))), "").lstrip("0")
    label = f"{label}: {count}" if 0 < len(count) < 5 and count != label else label
    if is_summary(label, details.values()) and not any(map(str.isalpha, value_of(details, Column.LOGIN))):
        return None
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
    private = {
        heading: "" if column_of(heading) in UNKEPT else cell
        for heading, cell in details.items()
        if column_of(heading) not in UNKEPT or split_heading(heading)[1]
    }
    return Row(line, private, valid_name(bot) if bot else None)
