"""A position, its legal moves, and what each move leads to. The one implementation of the rules."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from referee.durak.card import DECK, Card
from referee.durak.moves import ATTACK_WITH, DEFEND_WITH, STOP, TAKE, Move, MoveKind
from referee.durak.rules import HAND_SIZE, Ending, Rules, cards_that_beat

Hand = frozenset[Card]
Hands = tuple[Hand, Hand]

_NO_CARDS: Hand = frozenset()
_same_rank = {
    card: frozenset(other for other in DECK if other.rank == card.rank) for card in DECK
}.__getitem__
_attack_with, _defend_with = ATTACK_WITH.__getitem__, DEFEND_WITH.__getitem__
# Looking up an enum's member costs as much as a set operation, and these are on every move's path.
_ATTACK, _DEFEND, _TAKE, _STOP = MoveKind
_FIRST_OUT = Ending.FIRST_OUT
_from_fields = tuple.__new__  # saves the Python call that a named tuple's own constructor is


class IllegalMoveError(ValueError):
    """A move that the rules refuse. `rule` is the number of the rule that it breaks, or a setting's name."""

    def __init__(self, rule: str, why: str) -> None:
        super().__init__(rule, why)
        self.rule = rule
        self.why = why

    def __str__(self) -> str:
        return f"{self.why} ({'rule' if self.rule.isdigit() else 'setting'} {self.rule})"


class State(NamedTuple):
    """A position, with nothing hidden. The seats are 0 and 1.

    It is a tuple, which is several times quicker to make than a frozen dataclass.
    """

    rules: Rules
    trump_card: Card
    stock: tuple[Card, ...]  # top first, the turned card last
    hands: Hands
    attacker: int
    attacks: tuple[Card, ...] = ()
    defences: tuple[Card, ...] = ()  # each beats the attack at the same index
    defender_takes: bool = False  # "take" was said, and the attacker may pile on
    discards: Hand = _NO_CARDS
    picked_up: Hand = _NO_CARDS  # every card that has gone from the table to a hand
    is_over: bool = False
    winner: int | None = None

    @property
    def to_move(self) -> int:
        if len(self.attacks) > len(self.defences) and not self.defender_takes:
            return 1 - self.attacker
        return self.attacker

    def legal_moves(self) -> list[Move]:
        """Ordered by kind (attack, defend, take, stop), then rank, then suit."""
        if self.is_over:
            return []
        attacks, defences, attacker = self.attacks, self.defences, self.attacker
        if not attacks:
            return [ATTACK_WITH[card] for card in sorted(self.hands[attacker])]
        if len(attacks) > len(defences) and not self.defender_takes:
            beating = self.hands[1 - attacker] & self._cards_that_beat()
            return [*map(_defend_with, sorted(beating)), TAKE] if beating else [TAKE]
        matching = self.hands[attacker] & _NO_CARDS.union(*map(_same_rank, attacks + defences))
        if not matching or self._attack_is_at_limit() or self._defender_is_outnumbered():
            return [STOP]
        return [*map(_attack_with, sorted(matching)), STOP]

    def play(self, move: Move) -> State:
        """The position after `move`. Raises IllegalMoveError, which names the rule."""
        kind, card = move
        if self.is_over:
            raise IllegalMoveError("9", "the game is over")
        if len(self.attacks) == len(self.defences) or self.defender_takes:  # the attacker is to move
            if kind == _ATTACK and card:
                return self._attack(card)
            if kind == _STOP and not card and self.attacks:
                return self._end_bout(taken=self.defender_takes)
            if self.attacks:
                raise IllegalMoveError("6", "the attacker must add a card or stop")
            raise IllegalMoveError("5", "the attacker must open the bout with a card")
        if kind == _DEFEND and card:
            return self._defend(card)
        if kind == _TAKE and not card:
            return self._replace(defender_takes=True) if self.rules.pile_on else self._end_bout(taken=True)
        raise IllegalMoveError("5", "the defender must beat the attack or take")

    def _attack(self, card: Card) -> State:
        if card not in self.hands[self.attacker]:
            raise IllegalMoveError("6" if self.attacks else "5", f"the attacker does not hold {card}")
        if self.attacks:
            if self._attack_is_at_limit():
                raise IllegalMoveError("attack_limit", "the bout has all the attacks that it may have")
            if self._defender_is_outnumbered():
                rule = "pile_on" if self.defender_takes else "6"
                raise IllegalMoveError(rule, "the defender has too few cards to face another attack")
            if _same_rank(card).isdisjoint(self.attacks + self.defences):
                raise IllegalMoveError("6", f"the rank of {card} is not on the table")
        return self._lay(self.attacker, card, (*self.attacks, card), self.defences)

    def _defend(self, card: Card) -> State:
        defender = 1 - self.attacker
        if card not in self.hands[defender]:
            raise IllegalMoveError("5", f"the defender does not hold {card}")
        if card not in self._cards_that_beat():
            raise IllegalMoveError("5", f"{card} does not beat {self.attacks[-1]}")
        return self._lay(defender, card, self.attacks, (*self.defences, card))

    def _lay(self, seat: int, card: Card, attacks: tuple[Card, ...], defences: tuple[Card, ...]) -> State:
        """Move a card from a hand to the table. With no stock, a last card wins at once (rule 9)."""
        rules, trump_card, stock, hands, attacker, _, _, takes, discards, picked_up, _, _ = self
        hand = hands[seat] - {card}
        hands = (hands[0], hand) if seat else (hand, hands[1])
        wins = not hand and not stock and rules.ending is _FIRST_OUT
        return _from_fields(State, (
            rules, trump_card, stock, hands, attacker, attacks, defences, takes, discards, picked_up,
            wins, seat if wins else None,
        ))  # fmt: skip

    def _end_bout(self, *, taken: bool) -> State:
        """Clear the table (rule 7), draw (rule 8), and see who is out (rule 9)."""
        rules, trump_card, stock, hands, attacker, attacks, defences, _, discards, picked_up, _, _ = self
        attacking, defending = hands[attacker], hands[1 - attacker]
        table = attacks + defences
        if taken:
            defending, picked_up = defending.union(table), picked_up.union(table)
        else:
            discards = discards.union(table)
        if stock and (missing := HAND_SIZE - len(attacking)) > 0:
            attacking, stock = attacking.union(stock[:missing]), stock[missing:]
        if stock and (missing := HAND_SIZE - len(defending)) > 0:
            defending, stock = defending.union(stock[:missing]), stock[missing:]
        hands = (defending, attacking) if attacker else (attacking, defending)
        is_over = not attacking or not defending
        winner = hands.index(_NO_CARDS) if is_over and (attacking or defending) else None
        return _from_fields(State, (
            rules, trump_card, stock, hands, attacker if taken else 1 - attacker, (), (), False,
            discards, picked_up, is_over, winner,
        ))  # fmt: skip

    def _cards_that_beat(self) -> Hand:
        return cards_that_beat(self.attacks[-1], self.trump_card.suit, self.rules.beats)

    def _attack_is_at_limit(self) -> bool:
        return len(self.attacks) == self.rules.attack_limit

    def _defender_is_outnumbered(self) -> bool:
        """One more attack would leave more unbeaten cards than the defender holds."""
        return len(self.attacks) - len(self.defences) >= len(self.hands[1 - self.attacker])


def deal(deck: Sequence[Card], dealer: int, rules: Rules | None = None, *, first_game: bool = False) -> State:
    """The opening position, from a deck that is given top first (rules 3 and 4)."""
    if len(deck) != len(DECK) or len(set(deck)) != len(DECK):
        raise ValueError("a deck holds each of the 36 cards once")
    dealt = 2 * HAND_SIZE
    others, dealers = frozenset(deck[0:dealt:2]), frozenset(deck[1:dealt:2])
    trump_card = deck[dealt]
    opener = 1 - dealer
    if (
        first_game
        and min((card for card in deck[:dealt] if card.suit == trump_card.suit), default=None) in dealers
    ):
        opener = dealer
    hands = (others, dealers) if dealer else (dealers, others)
    return State(rules or Rules(), trump_card, (*deck[dealt + 1 :], trump_card), hands, opener)
