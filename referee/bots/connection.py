"""The gRPC connection to one running bot."""

import contextlib
import os
import socket
import stat
from pathlib import Path
from typing import Self

import grpc

from referee.base.units import format_size
from referee.protocol.messages import SERVICE
from referee.protocol.replies import MAX_REPLY_SIZE
from referee.replay.lines import BadReply, Fault
from referee.sandbox import procfs
from referee.scoring.results import Reason
from referee.table.player import BotFaultError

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


class CallError(Exception):
    """A call that brought no reply. `text` may be the bot's own, so it is only for the private log."""

    def __init__(self, method: str, status: grpc.StatusCode, text: str) -> None:
        super().__init__(method, status)
        self.method = method
        self.status = status
        self.text = text[:_LONGEST_ERROR_TEXT]

    @property
    def is_unimplemented(self) -> bool:
        return self.status is grpc.StatusCode.UNIMPLEMENTED

    @property
    def is_deadline(self) -> bool:
        return self.status is grpc.StatusCode.DEADLINE_EXCEEDED

    @property
    def is_hang_up(self) -> bool:
        """As when the bot has died, or is shutting down."""
        return self.status in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED)

    @property
    def log_line(self) -> bytes:
        line = f"[referee] {self.method} failed with {self.status.name}: {self.text}\n"
        return line.encode(errors="replace")

    @property
    def fault(self) -> Fault:
        status = self.status.name
        if self.status is grpc.StatusCode.RESOURCE_EXHAUSTED and "larger than max" in self.text:
            detail = f"the reply is larger than {format_size(MAX_REPLY_SIZE)}"
            return Fault(Reason.BAD_REPLY, detail, reply=BadReply.TOO_LARGE, grpc_status=status)
        detail = f"the call failed with {status}"
        return Fault(Reason.BAD_REPLY, detail, reply=BadReply.GRPC_ERROR, grpc_status=status)


class Connection:
    """Calls have no deadline, which would run on while the referee is stopped. `hang_up` ends them."""

    def __init__(self, address: str, held: int | None = None) -> None:
        self._held = held
        self._channel = grpc.insecure_channel(address, _OPTIONS)
        self._methods: dict[str, grpc.UnaryUnaryMultiCallable[bytes, bytes | None]] = {
            name: self._channel.unary_unary(f"/{SERVICE}/{name}", _registered_method=True)  # type: ignore[call-arg]
            for name in ("Greet", "Play", "GameOver")
        }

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
            connection = cls(f"unix:{address}", held)
            undo.pop_all()
            return connection

    def call(self, method: str, request: bytes, timeout: float | None = None) -> bytes:
        """Raises CallError."""
        try:
            return self._methods[method](request, timeout) or b""
        except grpc.RpcError as error:
            raise CallError(method, error.code(), error.details() or "") from None
        except ValueError:
            raise CallError(method, grpc.StatusCode.CANCELLED, "the connection is closed") from None

    def hang_up(self) -> None:
        """Any thread may call it."""
        self._channel.close()

    def close(self) -> None:
        self.hang_up()
        if self._held is not None:
            os.close(self._held)
            self._held = None


def _is_listening(address: str) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)  # or a listener that accepts nobody could hold us here
        return probe.connect_ex(address) == 0
