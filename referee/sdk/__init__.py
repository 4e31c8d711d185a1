"""Makes a Python function a bot.

    from referee.sdk import Move, Request, serve

    def choose(request: Request) -> Move:
        return request.legal_moves[0]

    if __name__ == "__main__":
        serve(choose)

For search, `request.view.guess(random)` gives a whole position to play on. For training and unit tests,
`referee.sdk.practice` plays games in process. It is not imported here, since a running bot has no use for it.
"""

from referee.durak import (
    STOP,
    TAKE,
    Card,
    Event,
    Move,
    MoveKind,
    Rank,
    Rules,
    SeatView,
    State,
    Suit,
    View,
    beats,
    cards,
)
from referee.sdk.positions import position, request_for
from referee.sdk.strategy import Strategy, serve
from referee.table.request import Request

__all__ = [
    "STOP",
    "TAKE",
    "Card",
    "Event",
    "Move",
    "MoveKind",
    "Rank",
    "Request",
    "Rules",
    "SeatView",
    "State",
    "Strategy",
    "Suit",
    "View",
    "beats",
    "cards",
    "position",
    "request_for",
    "serve",
]
