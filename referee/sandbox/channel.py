"""How the referee and its supervisor talk. No bot ever holds a channel, so both ends are trusted."""

import pickle
import socket
from dataclasses import dataclass
from enum import Enum, auto
from typing import TypeVar

from referee.base.limits import MIB, Limits

_Message = TypeVar("_Message")
_LENGTH_BYTES = 8


@dataclass(frozen=True)
class Setup:
    """The referee's first word to a launcher, which answers with its Layers."""

    confined: bool
    core: int | None
    landlock_cap: int | None
    cgroup: str | None


@dataclass(frozen=True)
class Order:
    """The referee's first word to a keeper, which answers with Started. The ends of any Pipes follow it."""

    argv: list[str]
    env: dict[str, str]
    folder: str
    readable: list[str]
    scratch: str
    cgroup: str | None
    limits: Limits
    has_pipes: bool = False
    has_partners: bool = False
    port: int | None = None


class Command(Enum):
    """A later word to a keeper. Bytes in place of one are added to the output."""

    TAKE_OUTPUT = auto()  # it answers with bytes
    DRAIN_STDOUT = auto()


@dataclass(frozen=True)
class Started:
    """The process ids of a keeper and its bot."""

    keeper: int
    pid: int


@dataclass(frozen=True)
class Ending:
    """How a tree's first process ended: with an exit status, or by a signal."""

    exit_status: int | None
    signal: int | None
    out_of_memory: bool = False  # it passed its cgroup's limit, and the kernel ended it for that


class Channel:
    """Whole messages over a stream socket. An OSError that is sent is raised at the other end."""

    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection

    def send(self, message: object) -> None:
        data = pickle.dumps(message)
        self.socket.sendall(len(data).to_bytes(_LENGTH_BYTES) + data)

    def receive(self, kind: type[_Message]) -> _Message:
        """Raise ConnectionError if the other end is gone."""
        message = pickle.loads(self._read(int.from_bytes(self._read(_LENGTH_BYTES))))
        if isinstance(message, OSError):
            raise message
        assert isinstance(message, kind)
        return message

    def _read(self, size: int) -> bytearray:
        data = bytearray()
        while len(data) < size:
            if not (piece := self.socket.recv(min(size - len(data), MIB))):
                raise ConnectionError("its supervising process has ended")
            data += piece
        return data
