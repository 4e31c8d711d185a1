"""All that commands print goes through here, so that text from users and bots stays text."""

import csv
import json
import os
import shlex
import shutil
import stat
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from referee.base.text import printable

JSON_FORMAT = 1


def say(text: str = "") -> None:
    print(printable(text, keep="\n\t"), flush=True)


def tell(text: str) -> None:
    """Print what is not a command's result, such as progress, on standard error."""
    print(printable(text, keep="\n\t"), file=sys.stderr, flush=True)


def warn(text: str) -> None:
    tell(f"Warning: {text}")


def keep_output_private() -> None:
    """Before tokens, people or grades are printed. A file that they go to becomes its owner's alone."""
    with suppress(OSError):  # such as a file of another user's, or on a disk without modes
        status = os.fstat(sys.stdout.fileno())
        if stat.S_ISREG(status.st_mode) and status.st_mode & 0o077:
            os.fchmod(sys.stdout.fileno(), status.st_mode & 0o700)


def print_json(fields: Mapping[str, object]) -> None:
    """Print the one value of `--json`. The fields may hold dataclasses, structs, enums and cards."""
    from referee.replay.codec import plain

    print(json.dumps({"format": JSON_FORMAT, **plain(fields)}), flush=True)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]], align: str = "") -> None:
    """`align` has `l` or `r` for each column; those that it leaves out are on the left."""
    from rich.cells import cell_len

    lines = [[printable(str(cell)) for cell in row] for row in (headings, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = []
        for cell, width, side in zip(line, widths, align.ljust(len(widths)), strict=True):
            padding = " " * (width - cell_len(cell))
            cells.append(padding + cell if side == "r" else cell + padding)
        say("  ".join(cells).rstrip())


def short_path(path: Path) -> str:
    """Relative to the current folder, if it lies beneath it."""
    whole = Path(os.path.abspath(path))
    return str(whole.relative_to(Path.cwd()) if whole.is_relative_to(Path.cwd()) else whole)


def command(*words: str | Path) -> str:
    """A `referee` command that can be pasted into a shell."""
    return shlex.join(["referee", *(short_path(word) if isinstance(word, Path) else word for word in words)])


_SECONDS_BETWEEN_REDRAWS = 0.1
_SECONDS_BETWEEN_LOG_LINES = 2
_ERASE_LINE = "\r\x1b[K"


class StatusLine:
    def __init__(self) -> None:
        self._is_terminal = sys.stderr.isatty()
        self._began = time.monotonic()
        self._due = self._began
        self._logged = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        if self._is_terminal:
            print(_ERASE_LINE, end="", file=sys.stderr, flush=True)

    def update(self, status: Callable[[], str]) -> None:
        """Call as often as you like: `status` is only asked when the line is due."""
        now = time.monotonic()
        if now < self._due:
            return
        if self._is_terminal:
            line = printable(status())[: shutil.get_terminal_size().columns - 1]
            print(_ERASE_LINE + line, end="", file=sys.stderr, flush=True)
            self._due = now + _SECONDS_BETWEEN_REDRAWS
        elif (line := status()) != self._logged:
            tell(line)
            self._logged = line
            # Ever rarer, so that a long night leaves a short log.
            self._due = now + max(_SECONDS_BETWEEN_LOG_LINES, (now - self._began) / 10)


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
