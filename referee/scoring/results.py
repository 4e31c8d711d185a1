"""How a game ended."""

from enum import StrEnum
from typing import NamedTuple


class Reason(StrEnum):
    PLAYED_OUT = "played-out"
    DRAW = "draw"
    TIMEOUT = "timeout"
    ILLEGAL_MOVE = "illegal-move"
    BAD_REPLY = "bad-reply"
    CRASH = "crash"
    MEMORY = "memory"
    OVER_LIMIT = "over-limit"
    NO_START = "no-start"
    VOID = "void"
    AWARDED = "awarded"

    @property
    def is_forfeit(self) -> bool:
        """Lost by a bot's fault."""
        return self not in _NOBODY_AT_FAULT


_NOBODY_AT_FAULT = {Reason.PLAYED_OUT, Reason.DRAW, Reason.VOID, Reason.AWARDED}


class GameResult(NamedTuple):
    """All that scoring needs to know about one attempt at a game. `dealer` and `winner` are seats."""

    number: int
    attempt: int
    dealer: int
    winner: int | None
    reason: Reason

    def is_forfeit_by(self, seat: int) -> bool:
        return self.reason.is_forfeit and self.winner != seat


class NextGame(NamedTuple):
    number: int
    attempt: int
    dealer: int | None  # None: the players cut, and the lowest trump opens
