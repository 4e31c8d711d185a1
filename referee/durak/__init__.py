"""Durak for two to five: cards, shuffle, positions, legal moves and a seat's view.

Pure: no I/O, no clock and no protobuf.

>>> state = deal(shuffled_deck(b"example"), dealer=0)
>>> state = state.play(state.legal_moves()[0])
>>> state.to_move
0
"""

from referee.durak.card import DECK, Card, Rank, Suit, cards
from referee.durak.moves import STOP, TAKE, Move, MoveKind
from referee.durak.rules import Beats, Ending, Rules, beats
from referee.durak.shuffle import cut_for_dealer, shuffled_deck
from referee.durak.state import IllegalMoveError, State, deal
from referee.durak.view import Event, SeatView, View, view_of

__all__ = [
    "DECK",
    "STOP",
    "TAKE",
    "Beats",
    "Card",
    "Ending",
    "Event",
    "IllegalMoveError",
    "Move",
    "MoveKind",
    "Rank",
    "Rules",
    "SeatView",
    "State",
    "Suit",
    "View",
    "beats",
    "cards",
    "cut_for_dealer",
    "deal",
    "shuffled_deck",
    "view_of",
]
