"""Solves endings exactly: with two players and no stock, nothing is hidden.

`State` would be some ten times too slow for this, so the search plays a bout on bit masks. The tests hold it
against plain search over `State`, under every setting.
"""

from collections.abc import Callable
from enum import StrEnum
from functools import lru_cache

from referee.durak.card import DECK, Card, Suit
from referee.durak.moves import Move
from referee.durak.rules import STALEMATE_BOUTS, Ending, Rules, beats
from referee.durak.state import State

_CardMasks = dict[int, int]  # for each card's bit, a set of cards

_PATIENCE = (1, 3, 8, STALEMATE_BOUTS)
"""With transfer, cards can go round for ever. A win in spite of an earlier stalemate is quicker to find."""


class Value(StrEnum):
    WIN = "win"
    DRAW = "draw"
    LOSS = "loss"


class UnsolvedError(Exception):
    """The solver has used up its effort."""


def is_solvable(state: State) -> bool:
    return len(state.hands) == 2 and not state.stock


class Solver:
    """For the positions of one game. `effort` is how many attacks it may look at, over all of them.

    Each step of the search answers one question: can the attacker win, or if not `must_win`, at least draw?
    `left` is how many idle bouts remain before stalemate.
    """

    def __init__(self, rules: Rules, trump: Suit, effort: int) -> None:
        self.effort = effort
        self._first_out = rules.ending is Ending.FIRST_OUT
        self._limit, self._pile_on, self._transfer = rules.attack_limit, rules.pile_on, rules.transfer
        self._bit, self._beaten_by, self._same_rank, beatable = _masks(trump, rules)
        self._ranks_in = _union_of(self._same_rank)
        self._beatable_with = _union_of(beatable)
        self._patience = STALEMATE_BOUTS
        self._known: dict[tuple[int, int, bool, int], bool] = {}
        self._known_by_patience = {patience: dict(self._known) for patience in _PATIENCE}

    def value(self, state: State, seat: int) -> Value:
        """For `seat`, when both play perfectly. Raises UnsolvedError."""
        if state.is_over:
            return Value.DRAW if state.winner is None else Value.WIN if state.winner == seat else Value.LOSS
        if self._first_out and not self._transfer:  # no draws, so one seat's question answers both
            return Value.WIN if self._wins(state, 0) == (seat == 0) else Value.LOSS
        for patience in _PATIENCE if self._transfer else _PATIENCE[-1:]:
            self._patience, self._known = patience, self._known_by_patience[patience]
            if self._wins(state, seat):
                return Value.WIN
            if self._wins(state, 1 - seat):
                return Value.LOSS
        return Value.DRAW

    def winning_move(self, state: State) -> Move:
        """In a position that the seat to move can win. Raises UnsolvedError."""
        moves = sorted(state.legal_moves(), key=lambda move: self._bit[move.card] if move.card else 1 << 36)
        return next(move for move in moves if self.value(state.play(move), state.to_move) is Value.WIN)

    def _wins(self, state: State, seat: int) -> bool:
        attacks, defends = (
            sum(map(self._bit.__getitem__, state.hands[each])) for each in state.roles.drawers
        )
        laid = [self._bit[card] for card in state.attacks + state.defences]
        table, count = sum(laid), len(state.attacks)
        ranks = self._ranks_in(table)
        unbeaten = tuple(laid[len(state.defences) : count])
        must_win = seat == state.attacker
        left = min(self._patience, STALEMATE_BOUTS - state.idle_bouts)
        if not laid:
            attacker_succeeds = self._lead(attacks, defends, must_win, left)
        elif state.defender_takes:
            room = self._room(defends, count, len(unbeaten))
            attacker_succeeds = self._pile(attacks, defends | table, attacks & ranks, room, must_win, left)
        elif unbeaten:
            attacker_succeeds = self._answer(attacks, defends, unbeaten, table, ranks, count, must_win, left)
        else:
            attacker_succeeds = self._add(attacks, defends, table, ranks, count, must_win, left)
        return attacker_succeeds == must_win

    def _lead(self, attacks: int, defends: int, must_win: bool, left: int) -> bool:
        """`attacks` and `defends` are the two hands."""
        key = attacks, defends, must_win, left
        succeeds = self._known.get(key)
        if succeeds is None:
            succeeds = self._runs_out(attacks, defends)
            for card in () if succeeds else _cards_in(attacks):
                if self._answer(
                    attacks ^ card, defends, (card,), card, self._same_rank[card], 1, must_win, left
                ):
                    succeeds = True
                    break
            self._known[key] = succeeds
        return succeeds

    def _runs_out(self, attacks: int, defends: int) -> bool:
        """Led from the lowest up, each card must be taken. The last may be beaten, unless that is a draw."""
        if self._transfer:
            return False
        may_be_beaten = self._first_out or defends.bit_count() > 1
        beatable = attacks & self._beatable_with(defends)
        return beatable.bit_count() <= may_be_beaten

    def _answer(
        self, attacks: int, defends: int, unbeaten: tuple[int, ...], table: int, ranks: int, count: int,
        must_win: bool, left: int,
    ) -> bool:  # fmt: skip
        if self._first_out and not attacks:
            return True
        self.effort -= 1
        if self.effort < 0:
            raise UnsolvedError
        room = self._room(defends, count, len(unbeaten)) if self._pile_on and attacks & ranks else 0
        if_taken = (
            None if room else self._known.get((attacks, defends | table, must_win, left - self._transfer))
        )
        if if_taken is False:
            return False
        beating = defends & self._beaten_by[unbeaten[0]]
        for card in _in_two_lots(beating, beating & self._ranks_in(attacks)) if beating else ():
            hand, laid, wider = defends ^ card, table | card, ranks | self._same_rank[card]
            if not (
                self._answer(attacks, hand, unbeaten[1:], laid, wider, count, must_win, left)
                if len(unbeaten) > 1
                else self._add(attacks, hand, laid, wider, count, must_win, left)
            ):
                return False
        if self._transfer and len(unbeaten) == count != self._limit and attacks.bit_count() > count:
            for card in _cards_in(defends & ranks):
                passed = (*unbeaten, card)
                if self._answer(
                    defends ^ card, attacks, passed, table | card, ranks, count + 1, not must_win, left
                ):
                    return False
        return if_taken or self._pile(attacks, defends | table, attacks & ranks, room, must_win, left)

    def _add(
        self, attacks: int, defends: int, table: int, ranks: int, count: int, must_win: bool, left: int
    ) -> bool:
        """All is beaten so far."""
        if not defends:
            return not (attacks or must_win)
        if not attacks:
            return True
        if_stopped = self._known.get((defends, attacks, not must_win, self._patience))
        if if_stopped is False:
            return True
        if attacks & ranks and count != self._limit:
            for card in _cards_in(attacks & ranks):
                if self._answer(
                    attacks ^ card, defends, (card,), table | card, ranks, count + 1, must_win, left
                ):
                    return True
        return not (if_stopped or self._lead(defends, attacks, not must_win, self._patience))

    def _pile(self, attacks: int, taken: int, spare: int, room: int, must_win: bool, left: int) -> bool:
        """The defender takes. Up to `room` of the `spare` cards may follow, in whatever order."""
        if not attacks:
            return True
        if room:
            for card in _cards_in(spare):
                spare ^= card
                if self._pile(attacks ^ card, taken | card, spare, room - 1, must_win, left):
                    return True
        left -= self._transfer
        return self._lead(attacks, taken, must_win, left) if left else not must_win

    def _room(self, defends: int, count: int, unbeaten: int) -> int:
        return min(defends.bit_count() - unbeaten, (self._limit or len(DECK)) - count)


@lru_cache(maxsize=1 << 16)
def _cards_in(mask: int) -> tuple[int, ...]:
    lowest = mask & -mask
    return (lowest, *_cards_in(mask ^ lowest)) if mask else ()


@lru_cache(maxsize=1 << 16)
def _in_two_lots(defences: int, inviting: int) -> tuple[int, ...]:
    """Those that would let the attacker add a card come last."""
    return _cards_in(defences ^ inviting) + _cards_in(inviting)


def _union_of(masks: _CardMasks) -> Callable[[int], int]:
    """Given a mask for each card, the one for any hand."""

    @lru_cache(maxsize=1 << 16)
    def of_hand(hand: int) -> int:
        return masks[hand & -hand] | of_hand(hand & hand - 1) if hand else 0

    return of_hand


@lru_cache(maxsize=16)
def _masks(trump: Suit, rules: Rules) -> tuple[dict[Card, int], _CardMasks, _CardMasks, _CardMasks]:
    """Each card's bit, and for each bit those that beat it, those of its rank, and those that it beats.

    Cheap cards have low bits, so they are tried first, which mostly ends a search soonest.
    """
    bit = {card: 1 << n for n, card in enumerate(sorted(DECK, key=lambda card: card.suit == trump))}

    def of_each_card(holds: Callable[[Card, Card], bool]) -> _CardMasks:
        return {bit[card]: sum(bit[other] for other in DECK if holds(card, other)) for card in DECK}

    return (
        bit,
        of_each_card(lambda card, other: beats(other, card, trump, rules.beats)),
        of_each_card(lambda card, other: other.rank == card.rank),
        of_each_card(lambda card, other: beats(card, other, trump, rules.beats)),
    )
