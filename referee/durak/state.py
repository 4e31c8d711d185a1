"""A position, its legal moves, and what each move leads to. The one implementation of the rules."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from referee.durak.card import DECK, Card
from referee.durak.moves import ATTACK_WITH, DEFEND_WITH, STOP, TAKE, TRANSFER_WITH, Move, MoveKind
from referee.durak.rules import HAND_SIZE, STALEMATE_BOUTS, Ending, Rules, cards_that_beat, flag
from referee.durak.seating import Out, Roles, alone_in, roles, side_places, sides_in, still_in

Hand = frozenset[Card]
Hands = tuple[Hand, ...]

_NO_CARDS: Hand = frozenset()
_same_rank = {
    card: frozenset(other for other in DECK if other.rank == card.rank) for card in DECK
}.__getitem__
_attack_with = ATTACK_WITH.__getitem__
# Looking up an enum's member costs as much as a set operation, and these are on every move's path.
_ATTACK, _DEFEND, _TAKE, _STOP, _TRANSFER = MoveKind
_FIRST_OUT = Ending.FIRST_OUT
_AT_LIMIT = "the bout has all the attacks that it may have"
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
    """A position, with nothing hidden. Seats are numbered clockwise from 0.

    It is a tuple, which is several times quicker to make than a frozen dataclass.
    """

    rules: Rules
    trump_card: Card
    stock: tuple[Card, ...]  # top first, the turned card last
    hands: Hands
    attacker: int  # the bout's opener
    attacks: tuple[Card, ...] = ()
    defences: tuple[Card, ...] = ()  # each beats the attack at the same index
    defender_takes: bool = False  # "take" was said, and the attackers may pile on
    discards: Hand = _NO_CARDS
    picked_up: Hand = _NO_CARDS  # every card that has gone from the table to a hand
    is_over: bool = False
    winner: int | None = None  # the side that finished first, alone; known once the game is over
    stops: int = 0  # how many attackers have passed on the right to add
    out: Out = ()
    idle_bouts: int = 0  # taken in a row with no card drawn; counted only where that can go on for ever

    @property
    def roles(self) -> Roles:
        return roles(len(self.hands), self.rules.teams, self.out, self.attacker)

    @property
    def defender(self) -> int:
        return self.roles.defender

    @property
    def to_move(self) -> int:
        if not self.attacks:
            return self.attacker
        parts = roles(len(self.hands), self.rules.teams, self.out, self.attacker)
        if len(self.attacks) > len(self.defences) and not self.defender_takes:
            return parts.defender
        return parts.attackers[self.stops]

    @property
    def places(self) -> tuple[int, ...]:
        """By side, from 1. Sides that are still in the game share the last place."""
        return side_places(len(self.hands), self.rules.teams, self.out)

    @property
    def is_stalemate(self) -> bool:
        return self.idle_bouts >= STALEMATE_BOUTS

    def legal_moves(self) -> list[Move]:
        """Ordered by kind (attack, defend, take, stop, transfer), then rank, then suit."""
        if self.is_over:
            return []
        hands, attacks = self.hands, self.attacks
        if not attacks:
            return [*map(_attack_with, sorted(hands[self.attacker]))]
        rules, defences = self.rules, self.defences
        parts = roles(len(hands), rules.teams, self.out, self.attacker)
        defender = parts.defender
        unbeaten = len(attacks) - len(defences)
        if unbeaten and not self.defender_takes:
            hand = hands[defender]
            # The hand comes second, so that the result is a cache key even if a caller gave a plain set.
            beating = cards_that_beat(attacks[-unbeaten], self.trump_card.suit, rules.beats) & hand
            moves = [*_defences_with(beating)]
            if rules.transfer and not self._bar_to_transfer(defender):
                moves += [TRANSFER_WITH[card] for card in sorted(hand & _same_rank(attacks[0]))]
            return moves
        hand = hands[parts.attackers[self.stops]]
        matching = _ranks_on(attacks + defences) & hand
        if not matching or len(attacks) == rules.attack_limit or unbeaten >= len(hands[defender]):
            return [STOP]
        return [*_additions_of(matching)]

    def play(self, move: Move) -> State:
        """The position after `move`. Raises IllegalMoveError, which names the rule."""
        kind, card = move
        if self.is_over:
            raise IllegalMoveError("9", "the game is over")
        if not self.attacks:
            opener = self.attacker
            if kind != _ATTACK or not card:
                raise IllegalMoveError("5", "the attacker must open the bout with a card")
            if card not in self.hands[opener]:
                raise IllegalMoveError("5", f"the attacker does not hold {card}")
            return self._lay(opener, card, (card,), (), opener)
        parts = roles(len(self.hands), self.rules.teams, self.out, self.attacker)
        if len(self.attacks) > len(self.defences) and not self.defender_takes:
            return self._answer(kind, card, parts)
        if kind == _ATTACK and card:
            return self._add(card, parts)
        if kind != _STOP or card:
            raise IllegalMoveError("6", "the attacker must add a card or stop")
        if self.stops + 1 < len(parts.attackers):
            return self._replace(stops=self.stops + 1)
        return self._end_bout(parts, self.defender_takes)

    def _add(self, card: Card, parts: Roles) -> State:
        attacks, defences, takes = self.attacks, self.defences, self.defender_takes
        seat = parts.attackers[self.stops]
        if card not in self.hands[seat]:
            raise IllegalMoveError("6", f"the attacker does not hold {card}")
        if len(attacks) == self.rules.attack_limit:
            raise IllegalMoveError("attack_limit", _AT_LIMIT)
        if len(attacks) - len(defences) >= len(self.hands[parts.defender]):
            rule = "pile_on" if takes else "6"
            raise IllegalMoveError(rule, "the defender has too few cards to face another attack")
        if _same_rank(card).isdisjoint(attacks + defences):
            raise IllegalMoveError("6", f"the rank of {card} is not on the table")
        return self._lay(seat, card, (*attacks, card), defences, self.attacker)

    def _answer(self, kind: MoveKind, card: Card | None, parts: Roles) -> State:
        """The defender's move."""
        defender, attacks, defences = parts.defender, self.attacks, self.defences
        if kind == _TAKE and not card:
            return self._replace(defender_takes=True) if self.rules.pile_on else self._end_bout(parts, True)
        if not card or not (kind == _DEFEND or (kind == _TRANSFER and self.rules.transfer)):
            raise IllegalMoveError("5", "the defender must beat the attack or take")
        if card not in self.hands[defender]:
            raise IllegalMoveError("5", f"the defender does not hold {card}")
        if kind == _DEFEND:
            attack = attacks[len(defences)]
            if card not in cards_that_beat(attack, self.trump_card.suit, self.rules.beats):
                raise IllegalMoveError("5", f"{card} does not beat {attack}")
            return self._lay(defender, card, attacks, (*defences, card), self.attacker)
        if why := self._bar_to_transfer(defender):
            raise IllegalMoveError("transfer", why)
        if card.rank != attacks[0].rank:
            raise IllegalMoveError("transfer", f"{card} does not have the rank of {attacks[0]}")
        return self._lay(defender, card, (*attacks, card), (), defender)

    def _bar_to_transfer(self, defender: int) -> str | None:
        if self.defences:
            return "the defender has already beaten a card of this bout"
        if len(self.attacks) == self.rules.attack_limit:
            return _AT_LIMIT
        if len(self.hands[self._opponent_after(defender)]) <= len(self.attacks):
            return "the next player has too few cards to face the attack"
        return None

    def _lay(
        self, seat: int, card: Card, attacks: tuple[Card, ...], defences: tuple[Card, ...], opener: int
    ) -> State:
        """Move a card from a hand to the table. With no stock, a last card may end a seat's game (rule 9)."""
        rules, stock, hands, takes = self.rules, self.stock, [*self.hands], self.defender_takes
        hand = hands[seat] = hands[seat] - {card}
        after = _from_fields(State, (
            rules, self.trump_card, stock, tuple(hands), opener, attacks, defences, takes, self.discards,
            self.picked_up, False, None, self.stops if takes else 0, self.out, self.idle_bouts,
        ))  # fmt: skip
        if hand or stock or rules.ending is not _FIRST_OUT:
            return after
        parts, after = after.roles, after._without((seat,))
        # A defender that is out has beaten the attack off. An attacker may have been the last to pile on.
        if not after.is_over and (seat == parts.defender or after.stops == len(after.roles.attackers)):
            return after._end_bout(parts, takes)
        return after

    def _end_bout(self, parts: Roles, taken: bool) -> State:
        """Clear the table (rule 7), draw (rule 8), and see who is out (rule 9)."""
        rules, stock, discards, picked_up = self.rules, self.stock, self.discards, self.picked_up
        hands, table, defender = [*self.hands], self.attacks + self.defences, parts.defender
        if taken:
            hands[defender], picked_up = hands[defender].union(table), picked_up.union(table)
        else:
            discards = discards.union(table)
        idle = self.idle_bouts + 1 if taken and (rules.transfer or len(hands) > 2) else 0
        for seat in parts.drawers if stock else ():
            if stock and (missing := HAND_SIZE - len(hands[seat])) > 0:
                hands[seat], stock, idle = hands[seat].union(stock[:missing]), stock[missing:], 0
        is_quiet = not self.out and all(hands) and idle < STALEMATE_BOUTS
        opener = (defender + taken) % len(hands)
        after = _from_fields(State, (
            rules, self.trump_card, stock, tuple(hands), opener, (), (), False, discards, picked_up,
            False, None, 0, self.out, idle,
        ))  # fmt: skip
        return after if is_quiet else after._reseated(defender, taken)

    def _reseated(self, defender: int, taken: bool) -> State:
        """After a bout near the game's end: those with no cards go out, and the lead passes over them."""
        seats = len(self.hands)
        after = self._without(tuple(seat for seat in still_in(seats, self.out) if not self.hands[seat]))
        if after.is_over:
            return after._replace(idle_bouts=0)
        if after.is_stalemate:
            return after._ended()
        if taken:
            return after._replace(attacker=after._opponent_after(defender))
        ring = still_in(seats, after.out, defender)
        in_turn = (seat for seat in ring if not self.rules.teams or seat % 2 == defender % 2)
        return after._replace(attacker=next(in_turn))

    def _without(self, seats: tuple[int, ...]) -> State:
        """With these seats gone out together. Play goes on while two sides are in."""
        after = self._replace(out=(*self.out, seats)) if seats else self
        return after if sides_in(len(self.hands), self.rules.teams, after.out) > 1 else after._ended()

    def _ended(self) -> State:
        return self._replace(is_over=True, winner=alone_in(1, self.places))

    def _opponent_after(self, seat: int) -> int:
        return roles(len(self.hands), self.rules.teams, self.out, seat).defender


# Search meets the same few cards again and again.
@lru_cache(maxsize=4096)
def _defences_with(cards: Hand) -> tuple[Move, ...]:
    return (*(DEFEND_WITH[card] for card in sorted(cards)), TAKE)


@lru_cache(maxsize=4096)
def _additions_of(cards: Hand) -> tuple[Move, ...]:
    return (*map(_attack_with, sorted(cards)), STOP)


@lru_cache(maxsize=4096)
def _ranks_on(table: tuple[Card, ...]) -> Hand:
    """Every card that has the rank of one of these."""
    return _NO_CARDS.union(*map(_same_rank, table))


def deal(deck: Sequence[Card], dealer: int, rules: Rules | None = None, *, first_game: bool = False) -> State:
    """The opening position, from a deck that is given top first (rules 3 and 4)."""
    if len(deck) != len(DECK) or len(set(deck)) != len(DECK):
        raise ValueError("a deck holds each of the 36 cards once")
    rules = rules or Rules()
    seats = rules.players
    dealt, opener = seats * HAND_SIZE, (dealer + 1) % seats
    hands = tuple(frozenset(deck[(seat - opener) % seats : dealt : seats]) for seat in range(seats))
    trump_card = deck[dealt]
    if flag("first_game", first_game) and (
        trumps := [card for card in deck[:dealt] if card.suit == trump_card.suit]
    ):
        opener = (opener + deck.index(min(trumps))) % seats
    return State(rules, trump_card, (*deck[dealt + 1 :], trump_card), hands, opener)
