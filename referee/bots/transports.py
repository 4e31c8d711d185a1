"""How the referee talks to a running bot: one that reads a line and prints a line, or a gRPC server.

A transport only carries: it never pauses, times or blames.
"""

import contextlib
import os
import re
import socket
import stat
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, Protocol, Self

import grpc

from referee.base.units import format_size
from referee.bots.diagnosis import HOW_TO_FLUSH
from referee.durak import Move, Rules
from referee.protocol import GREETING
from referee.protocol.lines import MOVE_WORDS, WANTS_NEWS, decode_move_line, game_over_line, request_line
from referee.protocol.messages import SERVICE, encode_game_over, encode_greeting, encode_request
from referee.protocol.replies import MAX_REPLY_SIZE, decode_reply
from referee.records.lines import BadReply, Fault
from referee.sandbox import procfs
from referee.scoring.clock import Clock
from referee.scoring.series import Reason
from referee.table.player import BotFaultError
from referee.table.request import GameOver, Request

_TOO_LARGE = Fault(
    Reason.BAD_REPLY, f"the reply is larger than {format_size(MAX_REPLY_SIZE)}", reply=BadReply.TOO_LARGE
)


class Encoding(NamedTuple):
    """Values to and from a transport's bytes. It is done between turns, so that no bot pays for it."""

    request: Callable[[Request], bytes]
    game_over: Callable[[GameOver], bytes]
    reply: Callable[[bytes], tuple[Move, str]]  # the move and the note; raises BotFaultError


class NoReplyError(Exception):
    """`fault` stands unless there is more to it, such as the bot's death or the end of its time.

    The bot's private log gets `log_line` if the fault stands, and `hint` if its time has ended.
    """

    def __init__(self, fault: Fault, log_line: bytes = b"", *, is_hang_up: bool, hint: str = "") -> None:
        super().__init__(fault)
        self.fault = fault
        self.log_line = log_line
        self.hint = hint
        self.is_hang_up = is_hang_up  # as when the bot has died, or is shutting down


class Transport(Protocol):
    """A call waits for as long as the bot takes, and raises NoReplyError if it ends with no reply."""

    protocol: str  # as bot.toml names it
    encoding: Encoding
    wants_news: bool  # whether to `tell` it of a game's end

    def start(self, rules: Rules, clock: Clock) -> None: ...

    def ask(self, request: bytes) -> bytes: ...

    def tell(self, news: bytes) -> None: ...

    def hang_up(self) -> None:
        """End the call in progress. Any thread may do so."""

    def stop(self) -> None: ...


# The `lines` protocol, over standard input and output.


def _line_beginning_with(*words: str) -> re.Pattern[bytes]:
    """In any letter case, and after blanks or a byte order mark."""
    start = rf"^(?:\xef\xbb\xbf)?[ \t\r]*(?:{'|'.join(words)})(?![^\s#])"
    return re.compile(rf"{start}.*\n".encode(), re.IGNORECASE | re.MULTILINE)


# The SDK first ends any line that its bot has begun. If there was none, that leaves nothing for the log.
_GREETING = re.compile(rb"(?:^\n)?" + _line_beginning_with(GREETING).pattern, re.IGNORECASE | re.MULTILINE)
_MOVE = _line_beginning_with(*MOVE_WORDS)
_ANY_LINE = re.compile(rb".*\n")

_NO_MOVE = Fault(Reason.BAD_REPLY, "no line with a move came", reply=BadReply.NO_MOVE)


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
        is_whole = not (self._unfinished or self._is_skipping) and len(output) <= MAX_REPLY_SIZE
        if is_whole and wanted.fullmatch(output):  # as nearly always
            return output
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


# gRPC, over a Unix socket or at an address that the author gives.


# A server's timers run on while it is paused. When it wakes they fire before it reads anything, even the
# answer to its own ping, and it drops the connection with the call that is on it. To call again would be a
# second try, so no call begins on a channel that is older than this many seconds.
CHANNEL_LIFE = 0.2

_LONGEST_ERROR_TEXT = 2000
_CHANNEL_OPTIONS = (
    ("grpc.default_authority", "localhost"),  # some servers refuse a path here
    ("grpc.enable_http_proxy", 0),
    ("grpc.enable_retries", 0),
    ("grpc.max_receive_message_length", MAX_REPLY_SIZE),
    ("grpc.http2.bdp_probe", 0),  # a paused bot answers no pings
    ("grpc.use_local_subchannel_pool", 1),  # the next bot may well get the same address
    # In truth the time allowed for the handshake. Only our own clock may decide that a bot is too slow.
    ("grpc.min_reconnect_backoff_ms", 24 * 60 * 60 * 1000),
)


class CallError(NoReplyError):
    """A call that ended with a gRPC status. `text` may be the bot's own, so it is only for its log."""

    def __init__(self, method: str, status: grpc.StatusCode, text: str) -> None:
        self.status = status
        problem, detail = BadReply.GRPC_ERROR, f"the call failed with {status.name}"
        if status is grpc.StatusCode.RESOURCE_EXHAUSTED and "larger than max" in text:
            problem, detail = BadReply.TOO_LARGE, _TOO_LARGE.detail
        line = f"[referee] {method} failed with {status.name}: {text[:_LONGEST_ERROR_TEXT]}\n"
        super().__init__(
            Fault(Reason.BAD_REPLY, detail, reply=problem, grpc_status=status.name),
            line.encode(errors="replace"),
            is_hang_up=status in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED),
        )

    @property
    def is_deadline(self) -> bool:
        return self.status is grpc.StatusCode.DEADLINE_EXCEEDED


class GrpcTransport:
    """Calls have no deadline, which would run on while the referee is stopped. `hang_up` ends them."""

    protocol = "grpc"
    encoding = Encoding(encode_request, encode_game_over, decode_reply)

    def __init__(self, address: str, held: int | None = None) -> None:
        self.wants_news = True
        self._address = address
        self._held = held
        self._lock = threading.Lock()  # so that no channel is opened after `hang_up`
        self._is_hung_up = False
        self._open_channel()

    @classmethod
    def to_socket(cls, path: Path) -> Self | None:
        """None while nothing listens there. gRPC would wait a second before it tried again.

        The socket is held and reached through its descriptor, so no link put in its place is ever followed.
        """
        with contextlib.ExitStack() as undo:
            held, address = None, str(path)
            try:
                if procfs.is_available():
                    held = os.open(path, os.O_PATH | os.O_NOFOLLOW)
                    undo.callback(os.close, held)
                    address = f"/proc/self/fd/{held}"
                mode = (os.lstat(path) if held is None else os.fstat(held)).st_mode
            except procfs.GONE:
                return None
            if stat.S_ISLNK(mode):
                raise BotFaultError(Fault(Reason.NO_START, "it put a link where its socket should be"))
            if not (stat.S_ISSOCK(mode) and _is_listening(address)):
                return None
            transport = cls(f"unix:{address}", held)
            undo.pop_all()
            return transport

    def start(self, rules: Rules, clock: Clock) -> None:
        self._call_optional("Greet", encode_greeting(rules, clock))

    def ask(self, request: bytes) -> bytes:
        return self.call("Play", request)

    def tell(self, news: bytes) -> None:
        self.wants_news = self._call_optional("GameOver", news)

    def call(self, method: str, request: bytes, timeout: float | None = None) -> bytes:
        """Raises CallError."""
        if abs(time.time() - self._opened) > CHANNEL_LIFE:  # this clock also counts a laptop's sleep
            self._renew_channel()
        try:
            return self._methods[method](request, timeout) or b""
        except grpc.RpcError as error:
            raise CallError(method, error.code(), error.details() or "") from None
        except ValueError:
            raise CallError(method, grpc.StatusCode.CANCELLED, "the connection is closed") from None

    def hang_up(self) -> None:
        with self._lock:
            self._is_hung_up = True
            self._channel.close()

    def stop(self) -> None:
        self.hang_up()
        if self._held is not None:
            os.close(self._held)
            self._held = None

    def _call_optional(self, method: str, request: bytes) -> bool:
        """False if the bot does not implement it."""
        try:
            self.call(method, request)
        except CallError as error:
            if error.status is not grpc.StatusCode.UNIMPLEMENTED:
                raise
            return False
        return True

    def _open_channel(self) -> None:
        """It connects with its first call, and so on the bot's own turn."""
        self._opened = time.time()
        self._channel = grpc.insecure_channel(self._address, _CHANNEL_OPTIONS)
        self._methods: dict[str, grpc.UnaryUnaryMultiCallable[bytes, bytes | None]] = {
            name: self._channel.unary_unary(f"/{SERVICE}/{name}", _registered_method=True)  # type: ignore[call-arg]
            for name in ("Greet", "Play", "GameOver")
        }

    def _renew_channel(self) -> None:
        with self._lock:
            if not self._is_hung_up:
                with self._channel:  # closed last, since gRPC shuts down with its last channel
                    self._open_channel()


def _is_listening(address: str) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)  # or a listener that accepts nobody could hold us here
        return probe.connect_ex(address) == 0
