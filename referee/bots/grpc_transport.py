"""Talks to a bot that is a gRPC server."""

import contextlib
import os
import socket
import stat
import threading
import time
from pathlib import Path
from typing import Self

import grpc

from referee.base.units import format_size
from referee.bots.transport import Encoding, NoReplyError
from referee.durak import Rules
from referee.protocol.messages import SERVICE, encode_game_over, encode_greeting, encode_request
from referee.protocol.replies import MAX_REPLY_SIZE, decode_reply
from referee.replay.lines import BadReply, Fault
from referee.sandbox import procfs
from referee.scoring.clock import Clock
from referee.scoring.series import Reason
from referee.table.player import BotFaultError

# A server's timers run on while it is paused. When it wakes they fire before it reads anything, even the
# answer to its own ping, and it drops the connection with the call that is on it. To call again would be a
# second try, so no call begins on a channel that is older than this many seconds.
CHANNEL_LIFE = 0.2

_LONGEST_ERROR_TEXT = 2000
_OPTIONS = (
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
            problem, detail = BadReply.TOO_LARGE, f"the reply is larger than {format_size(MAX_REPLY_SIZE)}"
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
        self._channel = grpc.insecure_channel(self._address, _OPTIONS)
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
