"""Writes marks as Canvas and Moodle import them.

Whoever has no mark has no row, since both take an empty cell for a grade to clear.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from enum import StrEnum
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from referee.base.errors import InputError
from referee.base.files import read_bytes, require_replaceable, write_atomically
from referee.base.limits import MIB
from referee.base.text import quoted, spreadsheet_text
from referee.classroom.grades import Grades
from referee.league.entrants.details import (
    Column,
    Details,
    Worksheet,
    keys_of,
    real_name,
    spellings,
    value_of,
)
from referee.league.settings import SETTINGS_FILE

Marks = Sequence[tuple[Details, float]]

_CANVAS_HEADINGS = ("Student", "ID", "SIS User ID", "SIS Login ID", "Section")
_CANVAS_TOTALS = re.compile(r"(Current|Final|Override) (Score|Points|Grade|Status)")  # which it passes over
_MOODLE_KEYS = {Column.EMAIL: "Email address", Column.LOGIN: "Username", Column.NUMBER: "ID number"}


class Gradebook(StrEnum):
    CANVAS = "canvas"
    MOODLE = "moodle"


class _Sheet(NamedTuple):
    headings: list[list[str]]
    rows: list[list[str] | None]  # for each mark; None if the system could not tell whose it is
    advice: str


def export_marks(
    grades: Grades, system: str, out: str | PathLike[str], assignment: str = "Durak"
) -> list[str]:
    """`system` is "canvas" or "moodle". Returns what to tell the teacher."""
    if grades.out_of is None:
        raise InputError(f"A gradebook takes marks. Fill in [marks] in the league's {SETTINGS_FILE}.")
    if all(grade.mark is None for grade in grades.people):
        raise InputError(
            " ".join(["Nobody has a mark, so there is nothing for the gradebook.", *grades.warnings])
        )
    marks = [(grade.details, grade.mark) for grade in grades.people]
    return write_gradebook(Gradebook(system), marks, grades.out_of, Path(out), assignment)


def write_gradebook(
    system: Gradebook,
    marks: Sequence[tuple[Details, float | None]],
    out_of: float,
    out: Path,
    assignment: str = "Durak",
) -> list[str]:
    """It replaces only a file with the same headings."""
    is_plain = 0 < len(assignment) <= 255 and spreadsheet_text(assignment).strip() == assignment
    if not is_plain or assignment in _CANVAS_HEADINGS or _CANVAS_TOTALS.search(assignment):
        raise InputError(f"A gradebook would not take {quoted(assignment)} for an assignment. Rename it.")
    marked = [(details, mark) for details, mark in marks if mark is not None]
    if system is Gradebook.CANVAS:
        names = Counter(min(spellings(real_name(details))) for details, _ in marks)
        sheet = _canvas(marked, out_of, assignment, names)
        remedy = "Run `referee roster` on Canvas's export of the gradebook."
    else:
        forms = dict.fromkeys(found.form for details, _ in marked if (found := Worksheet.of(details)))
        sheets = [_moodle_worksheet(marked, out_of, form) for form in forms]
        sheets += [_moodle_gradebook(marked, out_of, assignment, column) for column in _MOODLE_KEYS]
        # The first that knows half of them. Moodle refuses a whole file for one key that it does not have.
        sheet = min(sheets, key=lambda each: max(each.rows.count(None), len(marked) // 2))
        remedy = "Run `referee roster` on the assignment's grading worksheet, or on a list with addresses."
    if not any(sheet.rows):
        raise InputError(f"The roster has nothing by which {system.title()} knows these people. {remedy}")
    rows = [*sheet.headings, *filter(None, sheet.rows)]
    csv.writer(text := io.StringIO()).writerows(map(spreadsheet_text, row) for row in rows)
    data = text.getvalue().encode("utf-8-sig")
    first_line = data.splitlines(keepends=True)[0]
    require_replaceable(
        out, "a file of these marks", lambda old: read_bytes(old, 16 * MIB).startswith(first_line)
    )
    write_atomically(out, data, private=True)
    told = [sheet.advice]
    if unknown := [details for (details, _), row in zip(marked, sheet.rows, strict=True) if not row]:
        told.append(f"Left out, as {system.title()} could not tell who they are: {_names(unknown)}. {remedy}")
    if unmarked := [details for details, mark in marks if mark is None]:
        told.append(f"Left out with no mark, so their grades stay as they are: {_names(unmarked)}.")
    return told


def _names(people: Sequence[Details]) -> str:
    return "; ".join(real_name(details) or "a bot that is nobody's" for details in people)


def _key(details: Details, column: Column) -> str:
    """As the list spelled it. A short number may only count the rows, and be someone else's in the system."""
    keys = keys_of(details)
    if column is Column.NUMBER:
        numbers = (value_of(details, each) for each in (Column.NUMBER, Column.ID) if each in keys)
        return next((number for number in numbers if len(number) > 3), "")
    return value_of(details, column) or keys[column] if column in keys else ""


def _canvas(marks: Marks, out_of: float, assignment: str, names: Counter[str]) -> _Sheet:
    def row(details: Details, mark: float) -> list[str] | None:
        name = real_name(details).replace("Points Possible", "points possible")  # or it would be that row
        own, number = _key(details, Column.CANVAS_ID), _key(details, Column.NUMBER)
        login = _key(details, Column.LOGIN) or _key(details, Column.EMAIL)
        # Where all else fails, as for one who has left, Canvas takes the first student who has the name.
        is_shared = names[min(spellings(real_name(details)))] > 1
        if not own.isdecimal():
            if (own or is_shared or not name) and not (login or number):
                return None
            own = ""
        name = f"{name} ({login or number or own})" if is_shared else name
        return [name, own, number, login, "", f"{mark:.2f}"]

    return _Sheet(
        [[*_CANVAS_HEADINGS, assignment], ["Points Possible", "", "", "", "", f"{out_of:.2f}"]],
        [row(*each) for each in marks],
        f"In Canvas, choose Grades, then Import. It asks about any student that it cannot find, and about "
        f"{quoted(assignment)} if no assignment has that name. The assignment must have {out_of:g} points.",
    )


def _moodle_worksheet(marks: Marks, out_of: float, form: Worksheet) -> _Sheet:
    now = datetime.now(UTC).isoformat(timespec="seconds")  # Moodle keeps a grade that is newer than this
    rows = [
        [own.participant, real_name(details), f"{mark / out_of * form.maximum:.2f}", now]
        if (own := Worksheet.of(details)) and own.form == form
        else None
        for details, mark in marks
    ]
    return _Sheet(
        [[form.identifier, "Name", form.grade, form.modified]],
        rows,
        'In Moodle, choose "Upload grading worksheet" in the assignment that the roster\'s worksheet is '
        f"from, and in the same language. The marks are out of its maximum grade, {form.maximum:g}.",
    )


def _moodle_gradebook(marks: Marks, out_of: float, assignment: str, column: Column) -> _Sheet:
    """For a row with no key Moodle 4 refuses the file, and an older one gives the mark to the row above."""
    heading = _MOODLE_KEYS[column]
    return _Sheet(
        [[heading, "Name", assignment]],
        [[key, real_name(who), f"{mark:.2f}"] if (key := _key(who, column)) else None for who, mark in marks],
        f'In Moodle, choose Grades, Import, CSV file. Map from "{heading}" to "{heading}", and '
        f"{quoted(assignment)} to a grade item whose maximum is {out_of:g}.",
    )
