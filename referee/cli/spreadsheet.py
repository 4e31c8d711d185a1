"""Prints CSV whose cells stay text in a spreadsheet."""

import csv
import sys
from collections.abc import Iterable, Sequence

from referee.base.text import printable

_FORMULA_SIGNS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")  # and their full-width forms


def print_rows(rows: Iterable[Sequence[object]]) -> None:
    csv.writer(sys.stdout, lineterminator="\n").writerows(map(_cell, row) for row in rows)


def _cell(value: object) -> object:
    """A spreadsheet runs a cell that begins like a formula, even one in quotes, unless it follows a '."""
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return value
    # In many countries a spreadsheet splits a line at its semicolons, so each of those can begin a cell.
    parts = printable(value).split(";")
    return ";".join(f"'{part}" if part.lstrip(' "').startswith(_FORMULA_SIGNS) else part for part in parts)
