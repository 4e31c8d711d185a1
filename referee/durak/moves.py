"""What a player can do."""

from __future__ import annotations

from enum import StrEnum
from typing import NamedTuple

from referee.durak.card import DECK, Card


class MoveKind(StrEnum):
    ATTACK = "attack"
    DEFEND = "defend"
    TAKE = "take"
    STOP = "stop"
    TRANSFER = "transfer"


class Move(NamedTuple):
    kind: MoveKind
    card: Card | None = None

    @staticmethod
    def parse(text: str) -> Move:
        """The move that prints as `text`: `attack 9C`, `take`. Raises ValueError."""
        try:
            return _BY_TEXT[" ".join(text.lower().split())]
        except KeyError:
            raise ValueError(
                "a move is `attack CARD`, `defend CARD`, `transfer CARD`, `take` or `stop`"
            ) from None

    def __str__(self) -> str:
        return f"{self.kind} {self.card}" if self.card else str(self.kind)

    def __repr__(self) -> str:
        return f'Move.parse("{self}")'


ATTACK_WITH = {card: Move(MoveKind.ATTACK, card) for card in DECK}
DEFEND_WITH = {card: Move(MoveKind.DEFEND, card) for card in DECK}
TRANSFER_WITH = {card: Move(MoveKind.TRANSFER, card) for card in DECK}
TAKE = Move(MoveKind.TAKE)
STOP = Move(MoveKind.STOP)

ALL_MOVES = (*ATTACK_WITH.values(), *DEFEND_WITH.values(), TAKE, STOP, *TRANSFER_WITH.values())
"""Every well-formed move, in the order in which legal moves are listed."""

_BY_TEXT = {str(move).lower(): move for move in ALL_MOVES}
