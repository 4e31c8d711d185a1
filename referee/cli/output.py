"""What a command returns, and all that prints, so that text from users and bots stays text."""

import io
import json
import os
import shlex
import shutil
import stat
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

from referee.base.text import Rows, counted, printable, write_csv
from referee.base.units import format_duration

JSON_FORMAT = 1
_SECONDS_BETWEEN_REDRAWS = 0.1
_SECONDS_BETWEEN_LOG_LINES = 2
_ERASE_LINE = "\r\x1b[K"

Lines = Iterator[str]


class Result(NamedTuple):
    """What a command has found, in each of its forms.

    A generator runs only if its form is asked for, so a hint that the text tells on the way is not in --json.
    """

    fields: Mapping[str, object] | None  # for --json; they may hold dataclasses, structs, enums and cards
    text: str | Iterable[str]
    rows: Rows = ()  # for --csv, the headings first
    remarks: Iterable[str] = ()  # follow any form, on standard error
    status: int = 0
    stopped_by: BaseException | None = None  # raised once the part that was done is printed
    has_real_names: bool = False  # so its CSV is for Excel, which garbles accents without a byte-order mark


def print_result(result: Result, as_json: bool, as_csv: bool) -> None:
    if as_csv:
        if isinstance(sys.stdout, io.TextIOWrapper):
            # Only in a file, since a program that reads a pipe would take the mark for part of a heading.
            out = os.fstat(sys.stdout.fileno()) if result.has_real_names else None
            is_marked = out and stat.S_ISREG(out.st_mode) and not out.st_size
            sys.stdout.reconfigure(encoding="utf-8-sig" if is_marked else "utf-8", errors="backslashreplace")
        write_csv(sys.stdout, result.rows)
        sys.stdout.flush()
    elif not as_json:
        for line in [result.text] if isinstance(result.text, str) else result.text:
            say(line)
    elif result.fields is not None:
        from referee.records.formats import plain  # too slow for --help, which loads this module

        print(json.dumps({"format": JSON_FORMAT, **plain(result.fields)}), flush=True)
    for remark in result.remarks:
        tell(remark)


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


def table(headings: Sequence[str], rows: Rows, align: str = "") -> Lines:
    """`align` has `l` or `r` for each column; those that it leaves out are on the left."""
    from rich.cells import cell_len  # too slow for the commands that print no table

    lines = [[printable(str(cell)) for cell in row] for row in (headings, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = []
        for cell, width, side in zip(line, widths, align.ljust(len(widths)), strict=True):
            padding = " " * (width - cell_len(cell))
            cells.append(padding + cell if side == "r" else cell + padding)
        yield "  ".join(cells).rstrip()


def quotation(text: str, last: int = 0, width: int | None = None) -> Lines:
    """Its lines, or the `last` few, marked off so that nobody's words can pass for the referee's."""
    return (f"  | {line[:width]}" for line in text.splitlines()[-last:])


def duration(microseconds: int | None) -> str:
    return "-" if microseconds is None else format_duration(microseconds)


def short_path(path: Path) -> str:
    """Relative to the current folder, if it lies beneath it."""
    with suppress(ValueError, FileNotFoundError):  # the current folder may even be gone
        path = Path(os.path.abspath(path))
        path = path.relative_to(Path.cwd())
    return str(path)


def command(*words: str | Path) -> str:
    """A `referee` command that can be pasted into a shell."""
    return shlex.join(["referee", *(short_path(word) if isinstance(word, Path) else word for word in words)])


def warning_of_damaged_replays(problems: Sequence[str]) -> Lines:
    if problems:
        yield f"Warning: {counted(len(problems), 'replay')} cannot be used. No result changes."
        yield from (f"  {problem}" for problem in problems[:10])
        yield "Put each back from a backup, an export or the published site, or run `referee record-loss`."


class StatusLine:
    """On standard error: redrawn in a terminal, and an occasional plain line in a log."""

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
            self._due = now + max(_SECONDS_BETWEEN_REDRAWS, 20 * (time.monotonic() - now))  # it may be dear
        elif (line := status()) != self._logged:
            tell(line)
            self._logged = line
            # Ever rarer, so that a long night leaves a short log.
            self._due = now + max(_SECONDS_BETWEEN_LOG_LINES, (now - self._began) / 10)
