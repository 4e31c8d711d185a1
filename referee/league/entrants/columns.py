"""Tells what a class list's columns are: by what they hold, where a heading is not one that we know."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice, zip_longest

from referee.league.entrants.details import KEYS, NAMES, Column, Worksheet, column_of, letters

Cells = Sequence[str]
Told = Mapping[str, Column]  # by the letters of a heading

MAX_COLUMNS = 5_000
SAMPLE = 100  # the rows, columns and characters of a cell that are looked at
_MOST_TITLE_ROWS = 20

_is_address = re.compile(r"[^@\s]+@[^@\s.]+\.[^@\s]+").fullmatch
_is_number = re.compile(r"'?[A-Za-z]{0,3}\d{5,12}").fullmatch  # a shorter one may be a mark or a year
_is_participant = re.compile(r"(?![A-Za-z]{3}\d)\D{3,}[1-9]\d*").fullmatch
_is_time = re.compile(r"-|(?=.*\d{4}).*\d[:.]\d\d.*").fullmatch
_is_total = re.compile(
    r"(grand |sub)?tota+le?s?\b.*|(count|sum|summe|gesamt|anzahl|average|mean|moyenne|итого|всего)[\W\d]*"
    r"|.*[:=\uff1a] ?\d+",
    re.I,
).fullmatch
# Of a heading, where the cells cannot tell.
_is_not_theirs = re.compile(
    r"parent|guardian|tut[eo]u?r|teacher|eltern|lehrer|ouder|[mp]adre|родител|phone|t[eé]l[eé]f|\bt[eé]l\b"
    r"|mobil|телефон|\bzip|post ?code|postal|\bplz|birth",
    re.I,
).search
_HALVES_OF_A_NAME = {
    Column.FIRST_NAME: re.compile(r"pr[eé]nom|(first|given|fore)name|roepnaam"),
    Column.LAST_NAME: re.compile(
        r"(primer)?apellido|nomde(famille|l[eé](l[eè]ve|tudiant))|(last|family|sur|familien)name"
    ),
}


def _is_key(cell: str) -> bool:
    return bool(_is_address(cell) or _is_number(cell))


def _is_name(cell: str) -> bool:
    spelled = re.sub(r"[\s,.'\u2019\u200c-]", "", cell)
    return (
        bool(spelled)
        and all(unicodedata.category(char)[0] in "LM" for char in spelled)
        and not cell.islower()
    )


def is_summary(label: str, row: Iterable[str]) -> bool:
    """Such as "Total" or "Count: 2". Whoever has an address or a number is a person, whatever their name."""
    is_count = re.fullmatch(r"\d+ [^\W\d]+", label := label.strip()) and label.islower()  # unlike "1 Ann"
    return bool(is_count or _is_total(label)) and not any(map(_is_key, row))


def _cut(rows: Iterable[Cells]) -> list[Cells]:
    return [[cell.strip()[:SAMPLE] for cell in cells[:SAMPLE]] for cells in islice(rows, SAMPLE)]


def _known(headings: Cells, told: Told) -> dict[int, Column]:
    """What we were told comes before another column of the same kind."""
    short = [cell.strip() if len(cell.strip()) <= SAMPLE else "" for cell in headings[:MAX_COLUMNS]]
    own = {place: told[letters(cell)] for place, cell in enumerate(short) if cell and letters(cell) in told}
    usual = {place: column for place, cell in enumerate(short) if (column := column_of(cell))}
    return {place: column for place, column in usual.items() if column not in own.values()} | own


def heading_rows(rows: Sequence[Cells], told: Told) -> Iterator[tuple[int, tuple[int, int]]]:
    """Each row that may be the headings, with its merit.

    Best is the one with most that we know, names among them, and next the fullest above the first key.
    """
    cut = _cut(rows)
    keys = (
        (number, place)
        for number, cells in enumerate(cut)
        for place, cell in enumerate(cells)
        if _is_key(cell) or (_is_participant(cell) and any(map(_is_time, cells[5:])))
    )
    first, place = next(keys, (0, 0))
    for number, cells in enumerate(cut[:_MOST_TITLE_ROWS]):
        if (known := set(_known(rows[number], told).values())) & NAMES and not any(map(_is_address, cells)):
            yield number, (len(known), 0)
        elif number < first and letters("".join(cells[place : place + 1])):
            yield number, (0, sum(map(bool, cells)))


def tell_columns(
    headings: Cells, rows: Iterable[Cells], told: Told
) -> tuple[dict[int, Column], Worksheet | None]:
    """By their places in the row. A column is left out unless its cells leave little doubt."""
    found, (headings, *rows) = _known(headings, told), _cut([headings, *islice(rows, SAMPLE)])
    people = (row for row in rows if row != headings and not is_summary(next(filter(None, row), ""), row))
    columns = [cells[1:] for cells in zip_longest(headings, *people, fillvalue="")][: len(headings)]
    if worksheet := _worksheet(headings, columns):
        is_anonymous = headings[2] == worksheet.grade
        found |= {0: Column.PARTICIPANT} | (
            {} if is_anonymous or NAMES & {*found.values()} else {1: Column.NAME}
        )
    unknown = {
        place: cells
        for place, cells in enumerate(columns)
        if place not in found and not _is_not_theirs(headings[place])
    }
    for column, test in ((Column.EMAIL, _is_address), (Column.NUMBER, _is_number)):
        # Beside another key a number would add little, and it may be a telephone's.
        rivals = {column} if column is Column.EMAIL else {*KEYS} - {Column.PARTICIPANT}
        own = [
            place
            for place, cells in unknown.items()
            if 2 * len(keys := list(filter(test, cells))) > len(list(filter(letters, cells)))
            and len(set(keys)) == len(keys)
        ]
        if len(own) == 1 and rivals.isdisjoint(found.values()):
            found[own[0]] = column
    return dict(sorted((({} if worksheet else _names(headings, unknown, found)) | found).items())), worksheet


def _names(headings: Cells, unknown: Mapping[int, Cells], found: Mapping[int, Column]) -> dict[int, Column]:
    if known := [column for column in found.values() if column in NAMES]:
        # A town or a tutor looks like the other half of a name, so only its heading can tell.
        halves = (
            {place: half}
            for place in unknown
            for half, heading in _HALVES_OF_A_NAME.items()
            if len(known) == 1 and half not in known and heading.match(letters(headings[place]))
        )
        return next(halves, {})
    # A status or a department has few values. So may family names, in some countries, but more than three.
    free = {
        place: 2 * sum(" " in cell for cell in cells) <= len(cells)
        for place, cells in unknown.items()
        if 2 * len(names := list(filter(_is_name, cells))) > len(cells)
        and len(set(names)) > min(3, 2 * len(names) / 3)
    }
    match list(free.items()):
        case [(place, _)]:
            return {place: Column.NAME}
        case [(first, True), (last, True)]:  # most of their cells are one word
            return {first: Column.FIRST_NAME, last: Column.LAST_NAME}
    return {}


def _worksheet(headings: Cells, columns: Sequence[Cells]) -> Worksheet | None:
    """Moodle's order: identifier, name, …, grade, maximum, yes or no, …, times of submission and grading."""
    is_known = column_of(headings[0]) not in (None, Column.ID, Column.PARTICIPANT)
    if is_known or not (columns[0] and all(map(_is_participant, columns[0]))):
        return None
    times = [place for place, cells in enumerate(columns) if all(map(_is_time, cells))]
    for place in range(max(times, default=0) - 2, 2, -1):
        maximum, *others = {cell.replace(",", ".") for cell in columns[place]}
        is_grade = all(re.fullmatch(r"[\d.,]*", cell) for cell in columns[place - 1])
        if is_grade and not others and re.fullmatch(r"[1-9]\d{0,5}(\.\d+)?", maximum):
            graded = [later for later in times if later > place][:2][-1]
            return Worksheet(headings[0], headings[place - 1], headings[graded], float(maximum))
    return None
