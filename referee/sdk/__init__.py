"""Makes a Python function a bot.

from referee.sdk import Move, Request, serve

def choose(request: Request) -> Move:
    return request.legal_moves[0]

if __name__ == "__main__":
    serve(choose)
"""

from referee.durak import Card, Move, MoveKind, Rank, Rules, State, Suit, View
from referee.sdk.server import serve
from referee.sdk.strategy import Strategy
from referee.table.request import Request

__all__ = [
    "Card",
    "Move",
    "MoveKind",
    "Rank",
    "Request",
    "Rules",
    "State",
    "Strategy",
    "Suit",
    "View",
    "serve",
]
