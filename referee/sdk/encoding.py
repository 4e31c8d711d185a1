"""What a seat sees, as numbers. Training, data sets and bots share it, so a policy is the same in each.

It needs no library. docs/reference/python.md gives the layout, which later releases keep.
"""

from collections.abc import Iterable

from referee.durak import DECK, Move, View
from referee.durak.moves import ALL_MOVES
from referee.durak.rules import MAX_PLAYERS, STALEMATE_BOUTS

__all__ = ["ACTIONS", "OBSERVATION_SIZE", "action_mask", "action_of", "observation"]

ACTIONS: tuple[Move, ...] = ALL_MOVES
"""Every move, at the index by which it is an action."""

_HAND, _TRUMPS, _TURNED, _TO_BEAT, _UNBEATEN, _BEATEN, _DEFENCES, _DISCARDS, _KNOWN = range(0, 9 * 36, 36)
_SEATS = _KNOWN + (MAX_PLAYERS - 1) * len(DECK)
_SEAT_SIZE = 6
_GAME = _SEATS + MAX_PLAYERS * _SEAT_SIZE
OBSERVATION_SIZE = _GAME + 3
LARGEST_NUMBER = STALEMATE_BOUTS

_INDEX = {card: index for index, card in enumerate(DECK)}
_ACTION_OF = {move: action for action, move in enumerate(ACTIONS)}
_TRUMP_PLANES = {card: bytes(other.suit == card.suit for other in DECK) for card in DECK}


def observation(view: View) -> bytearray:
    """OBSERVATION_SIZE small whole numbers, laid out alike at every table."""
    numbers = bytearray(OBSERVATION_SIZE)
    numbers[_TRUMPS:_TURNED] = _TRUMP_PLANES[view.trump_card]
    beaten, seats = len(view.defences), view.seats
    for start, cards in (
        (_HAND, view.hand),
        (_TURNED, (view.trump_card,)),
        (_TO_BEAT, view.attacks[beaten : beaten + 1]),
        (_UNBEATEN, view.attacks[beaten:]),
        (_BEATEN, view.attacks[:beaten]),
        (_DEFENCES, view.defences),
        (_DISCARDS, view.discards),
        *zip(range(_KNOWN, _SEATS, len(DECK)), (seat.known_cards for seat in seats[1:]), strict=False),
    ):
        for card in cards:
            numbers[start + _INDEX[card]] = 1
    for start, (hand_size, _, *parts) in zip(range(_SEATS, _GAME, _SEAT_SIZE), seats, strict=False):
        numbers[start : start + _SEAT_SIZE] = hand_size, *parts
    numbers[_GAME:] = view.stock_size, view.defender_takes, view.idle_bouts
    return numbers


def action_of(move: Move) -> int:
    return _ACTION_OF[move]


def action_mask(legal_moves: Iterable[Move]) -> bytearray:
    """1 for each of ACTIONS that is legal, and 0 for the others."""
    mask = bytearray(len(ACTIONS))
    for move in legal_moves:
        mask[_ACTION_OF[move]] = 1
    return mask
