"""A status line on standard error: redrawn in a terminal, and an occasional plain line in a log."""

import shutil
import sys
import time
from collections.abc import Callable
from typing import Self

from referee.base.text import printable
from referee.cli.output import tell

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
