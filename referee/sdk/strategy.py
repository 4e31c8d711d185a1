"""What a bot is: one function."""

from collections.abc import Callable

from referee.durak import Move
from referee.durak.moves import ALL_MOVES
from referee.table.request import Request

Strategy = Callable[[Request], Move | tuple[Move, str]]
"""Takes a request, and returns a move, or a move and a note for the replay."""

# `Move("take")` equals TAKE. Looking it up gives the value that a trip over the socket would.
_WELL_FORMED = {move: move for move in ALL_MOVES}


def ask(strategy: Strategy, request: Request) -> tuple[Move, str]:
    match strategy(request):
        case Move() as move:
            note = ""
        case (Move() as move, note):
            pass
        case other:
            raise TypeError(f"a strategy returns a Move, or a Move and a note, but this returned {other!r}")
    if move not in _WELL_FORMED:
        raise ValueError(
            f"attack and defend have a Card, as has transfer; take and stop have none. This is {(*move,)}"
        )
    return _WELL_FORMED[move], str(note)
