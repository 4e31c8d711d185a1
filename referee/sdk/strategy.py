"""What a bot is: one function."""

from collections.abc import Callable

from referee.durak import Move
from referee.table.request import Request

Strategy = Callable[[Request], Move | tuple[Move, str]]
"""Takes a request, and returns a move, or a move and a note for the replay."""


def ask(strategy: Strategy, request: Request) -> tuple[Move, str]:
    match strategy(request):
        case Move() as move:
            return move, ""
        case (Move() as move, note):
            return move, str(note)
        case other:
            raise TypeError(f"a strategy returns a Move, or a Move and a note, but this returned {other!r}")
