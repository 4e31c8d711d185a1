"""Talks to a bot that reads a line and prints a line."""

import re
from collections.abc import Callable
from typing import Protocol

from referee.base.units import format_size
from referee.bots.diagnosis import HOW_TO_FLUSH
from referee.bots.transport import Encoding, NoReplyError
from referee.durak import Rules
from referee.protocol.lines import (
    GREETING,
    MOVE_WORDS,
    WANTS_NEWS,
    decode_move_line,
    game_over_line,
    request_line,
)
from referee.protocol.replies import MAX_REPLY_SIZE
from referee.replay.lines import BadReply, Fault
from referee.scoring.clock import Clock
from referee.scoring.series import Reason


def _line_beginning_with(*words: str) -> re.Pattern[bytes]:
    """In any letter case, and after blanks or a byte order mark."""
    start = rf"^(?:\xef\xbb\xbf)?[ \t\r]*(?:{'|'.join(words)})(?![^\s#])"
    return re.compile(rf"{start}.*\n".encode(), re.IGNORECASE | re.MULTILINE)


_GREETING = _line_beginning_with(GREETING)
_MOVE = _line_beginning_with(*MOVE_WORDS)
_ANY_LINE = re.compile(rb".*\n")

_NO_MOVE = Fault(Reason.BAD_REPLY, "no line with a move came", reply=BadReply.NO_MOVE)
_TOO_LARGE = Fault(
    Reason.BAD_REPLY, f"the reply is larger than {format_size(MAX_REPLY_SIZE)}", reply=BadReply.TOO_LARGE
)


class Streams(Protocol):
    """A bot's standard input and output, as `sandbox/pipes.py` describes them."""

    @property
    def was_read(self) -> bool: ...

    def keep_order(self, spill: Callable[[bytes], None]) -> None: ...

    def send(self, data: bytes) -> None: ...

    def receive(self, wait: float | None = None) -> tuple[bytes, bool]: ...

    def read(self) -> bytes: ...

    def interrupt(self) -> None: ...


class LinesTransport:
    """An answer counts only if it was printed after its request was read. All else goes to `log`."""

    protocol = "lines"
    encoding = Encoding(request_line, game_over_line, decode_move_line)

    def __init__(self, pipes: Streams, log: Callable[[bytes], None]) -> None:
        self.wants_news = False
        self._pipes = pipes
        self._log = log
        self._unfinished = b""  # the beginning of a line
        self._is_skipping = False  # the rest of a line that is too long to keep
        self._has_logged = False

    def has_greeted(self, wait: float) -> bool:
        greeting = self._find(_GREETING, self._pipes.receive(wait)[0])
        self.wants_news = WANTS_NEWS.encode() in greeting.lower().split()
        return bool(greeting)

    def start(self, rules: Rules, clock: Clock) -> None:
        """The greeting was all: the rules and the clock come with each request."""
        self._pipes.keep_order(self._pass_on)

    def ask(self, request: bytes) -> bytes:
        return self._exchange(request, _MOVE)

    def tell(self, news: bytes) -> None:
        self._exchange(news, _ANY_LINE)

    def hang_up(self) -> None:
        self._pipes.interrupt()

    def stop(self) -> None:
        self._log(self._unfinished + self._pipes.read())
        self._unfinished = b""

    def _exchange(self, line: bytes, answer: re.Pattern[bytes]) -> bytes:
        self._has_logged = False
        self._pipes.send(line)
        try:
            while True:
                output, is_after_input = self._pipes.receive()
                if not is_after_input:
                    self._pass_on(output)
                elif found := self._find(answer, output):
                    return found
        except EOFError:
            raise NoReplyError(_NO_MOVE, is_hang_up=True, hint=self._why_no_move()) from None

    def _find(self, wanted: re.Pattern[bytes], output: bytes) -> bytes:
        """The wanted line, if `output` completes one."""
        if self._is_skipping:
            skipped, newline, output = output.partition(b"\n")
            self._pass_on(skipped + newline)
            self._is_skipping = not newline
        lines, newline, self._unfinished = (self._unfinished + output).rpartition(b"\n")
        lines += newline
        if found := wanted.search(lines):
            rest, self._unfinished = lines[found.end() :] + self._unfinished, b""
            self._pass_on(lines[: found.start()] + rest)
        else:
            self._pass_on(lines)
        line = found[0] if found else self._unfinished
        if len(line) <= MAX_REPLY_SIZE:
            return line if found else b""
        if wanted is _MOVE and _MOVE.match(line + b"\n"):
            raise NoReplyError(_TOO_LARGE, is_hang_up=False)
        self._pass_on(line)
        self._unfinished, self._is_skipping = b"", not found
        return b""

    def _pass_on(self, output: bytes) -> None:
        if output:
            self._has_logged = True
            self._log(output)

    def _why_no_move(self) -> str:
        if not self._pipes.was_read:
            return "It had not read its request. Read one whole line from standard input before each move."
        if self._unfinished:
            return "The last thing that it printed has no newline. End each move with one."
        if self._has_logged:
            return (
                f"No line that it printed after reading its request begins with {', '.join(MOVE_WORDS[:-1])} "
                f"or {MOVE_WORDS[-1]}. Print one of legal_moves on a line of its own, without quotes, and "
                "print debugging to standard error."
            )
        return (
            "It read its request, and printed nothing. Unless it was still thinking, or waiting for more "
            f"input than that one line, {HOW_TO_FLUSH}"
        )
