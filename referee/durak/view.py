"""What one seat may know: its view of a position, and the events that both players saw."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from referee.durak.card import DECK, Card, Suit
from referee.durak.moves import Move
from referee.durak.rules import Rules
from referee.durak.state import State

if TYPE_CHECKING:
    from collections.abc import Mapping
    from random import Random


class View(NamedTuple):
    """A position without its hidden cards. Cards are sorted, so their order tells nothing."""

    rules: Rules
    hand: tuple[Card, ...]
    trump_card: Card
    stock_size: int
    attacking: bool
    attacks: tuple[Card, ...]
    defences: tuple[Card, ...]
    defender_takes: bool
    discards: tuple[Card, ...]
    opponent_hand_size: int
    opponent_known_cards: tuple[Card, ...]

    @property
    def trump(self) -> Suit:
        return self.trump_card.suit

    def unseen(self) -> list[Card]:
        """The cards that may be in the stock or in the opponent's hand."""
        seen = {self.trump_card}.union(
            self.hand, self.attacks, self.defences, self.discards, self.opponent_known_cards
        )
        return [card for card in DECK if card not in seen]

    def guess(self, random: Random, odds: Mapping[Card, float] | None = None) -> State:
        """A position that fits this view, with the unseen cards placed by chance. The viewer has seat 0.

        `odds` makes cards more or less likely to be the opponent's. They are above 0, and 1 unless given.
        """
        odds = odds or {}
        # Sorting by exponential keys draws in proportion to the odds, without replacement.
        unseen = sorted(self.unseen(), key=lambda card: random.expovariate(odds.get(card, 1)))
        held = self.opponent_hand_size - len(self.opponent_known_cards)
        stock = unseen[held:]
        random.shuffle(stock)
        return State(
            rules=self.rules,
            trump_card=self.trump_card,
            stock=(*stock, self.trump_card) if self.stock_size else (),
            hands=(frozenset(self.hand), frozenset((*self.opponent_known_cards, *unseen[:held]))),
            attacker=0 if self.attacking else 1,
            attacks=self.attacks,
            defences=self.defences,
            defender_takes=self.defender_takes,
            discards=frozenset(self.discards),
            picked_up=frozenset(self.opponent_known_cards),
        )


def view_of(state: State, seat: int) -> View:
    rules, trump_card, stock, hands, attacker, attacks, defences, takes, discards, picked_up, _, _ = state
    opponent = hands[1 - seat]
    known = opponent & picked_up
    if trump_card in opponent:
        known |= {trump_card}
    return View(
        rules, tuple(sorted(hands[seat])), trump_card, len(stock), seat == attacker, attacks, defences,
        takes, tuple(sorted(discards)), len(opponent), tuple(sorted(known)),
    )  # fmt: skip


class Event(NamedTuple):
    """A move or a draw, as one of the players saw it."""

    by_opponent: bool
    move: Move | None = None
    drew: int = 0


def draws(before: State, after: State) -> list[tuple[int, int]]:
    """Each seat that drew between two positions a move apart, and how many cards, in the order of drawing."""
    drawn = before.stock[: len(before.stock) - len(after.stock)]
    if not drawn:
        return []
    seats = (before.attacker, 1 - before.attacker)
    return [(seat, count) for seat in seats if (count := len(after.hands[seat].intersection(drawn)))]
