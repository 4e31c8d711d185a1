"""What one seat may know: its view of a position, and the events that all saw."""

from __future__ import annotations

from functools import cache, lru_cache
from typing import TYPE_CHECKING, NamedTuple

from referee.durak.card import DECK, Card, Suit
from referee.durak.moves import Move
from referee.durak.rules import Rules
from referee.durak.seating import Out, roles, side_count
from referee.durak.state import Hand, State

if TYPE_CHECKING:
    from collections.abc import Mapping
    from random import Random


_REMEMBERED = 64
_new = tuple.__new__  # saves the Python call that a named tuple's own constructor is


class SeatView(NamedTuple):
    """What everyone knows about one seat."""

    hand_size: int
    known_cards: tuple[Card, ...]  # those that it was seen to get, and still holds; none for the viewer
    opened: bool  # this bout, or transferred it last
    attacks: bool
    defends: bool
    is_partner: bool = False  # of the viewer
    went_out: int = 0  # 1 if it was the first to, 2 if the next, and 0 while it is in the game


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
    opponent_hand_size: int  # the opponent is the defender, or for the defender's side the opener
    opponent_known_cards: tuple[Card, ...]
    listed_seats: tuple[SeatView, ...] = ()  # only for more than two; read `seats`
    idle_bouts: int = 0

    @property
    def trump(self) -> Suit:
        return self.trump_card.suit

    def unseen(self) -> list[Card]:
        """The cards that may be in the stock or in another's hand."""
        seen = {self.trump_card}.union(
            self.hand,
            self.attacks,
            self.defences,
            self.discards,
            *(seat.known_cards for seat in self.seats),
        )
        return [card for card in DECK if card not in seen]

    def guess(self, random: Random, odds: Mapping[Card, float] | None = None) -> State:
        """A position that fits this view, with the unseen cards placed by chance. The viewer has seat 0.

        `odds` makes cards more or less likely to be the opponent's. They are above 0, and 1 unless given.
        """
        odds, seats = odds or {}, self.seats
        # Sorting by exponential keys draws in proportion to the odds, without replacement.
        unseen = sorted(self.unseen(), key=lambda card: random.expovariate(odds.get(card, 1)))
        opener = [seat.opened for seat in seats].index(True)
        opponent = next((n for n, seat in enumerate(seats) if seat.defends and self.attacking), opener)
        hands = [frozenset(self.hand), *(frozenset(seat.known_cards) for seat in seats[1:])]
        for number in sorted(range(1, len(seats)), key=lambda number: number != opponent):
            hidden = seats[number].hand_size - len(hands[number])
            hands[number], unseen = hands[number].union(unseen[:hidden]), unseen[hidden:]
            if number == opponent:
                random.shuffle(unseen)
        state = State(
            rules=self.rules,
            trump_card=self.trump_card,
            stock=(*unseen, self.trump_card) if self.stock_size else (),
            hands=tuple(hands),
            attacker=opener,
            attacks=self.attacks,
            defences=self.defences,
            defender_takes=self.defender_takes,
            discards=frozenset(self.discards),
            picked_up=frozenset(card for seat in seats for card in seat.known_cards),
            out=tuple(
                tuple(number for number, seat in enumerate(seats) if seat.went_out == turn)
                for turn in sorted({seat.went_out for seat in seats} - {0})
            ),
            idle_bouts=self.idle_bouts,
        )
        may_add = seats[0].attacks and self.attacks and state.to_move != state.defender
        return state._replace(stops=state.roles.attackers.index(0)) if may_add else state

    @property
    def seats(self) -> tuple[SeatView, ...]:
        """Clockwise, the viewer first."""
        attacking, defending = self.attacking, not self.attacking
        return self.listed_seats or (
            SeatView(len(self.hand), (), attacking, attacking, defending),
            SeatView(self.opponent_hand_size, self.opponent_known_cards, defending, defending, attacking),
        )


def view_of(state: State, seat: int) -> View:
    rules, trump_card, stock, hands, opener, attacks, defences, takes, discards, picked_up, *_, out, idle = (
        state
    )
    drawn_trump = None if stock else trump_card
    parts, opponent, attacking = _parts(len(hands), rules.teams, out, opener, seat)
    seats = [_seat_view(hands[other], picked_up, drawn_trump, other == seat, part) for other, part in parts]
    own, theirs = hands[seat], hands[opponent]
    return _new(View, (
        rules, _in_order(own), trump_card, len(stock), attacking, attacks, defences, takes,
        _in_order(discards), len(theirs), _known(theirs, picked_up, drawn_trump),
        tuple(seats), idle,
    ))  # fmt: skip


# A move changes one hand, so most of a view is as it was in the one before.
@lru_cache(_REMEMBERED)
def _in_order(cards: Hand) -> tuple[Card, ...]:
    return tuple(sorted(cards))


@lru_cache(_REMEMBERED)
def _known(hand: Hand, picked_up: Hand, drawn_trump: Card | None) -> tuple[Card, ...]:
    return tuple(sorted([card for card in hand if card in picked_up or card is drawn_trump]))


@lru_cache(_REMEMBERED)
def _seat_view(
    hand: Hand, picked_up: Hand, drawn_trump: Card | None, is_own: bool, part: tuple[int, ...]
) -> SeatView:
    return _new(SeatView, (len(hand), () if is_own else _known(hand, picked_up, drawn_trump), *part))


@cache
def _parts(
    seats: int, teams: bool, out: Out, opener: int, viewer: int
) -> tuple[list[tuple[int, tuple[int, ...]]], int, bool]:
    """Each listed seat with its fields that hold no cards; the opponent; whether the viewer attacks."""
    defender, attackers, _ = roles(seats, teams, out, opener)
    sides = side_count(seats, teams)
    went_out = {seat: turn for turn, group in enumerate(out, 1) for seat in group}
    parts: list[tuple[int, tuple[int, ...]]] = []
    for seat in ((viewer + step) % seats for step in range(seats)):
        is_partner = seat != viewer and seat % sides == viewer % sides
        parts.append(
            (seat, (seat == opener, seat in attackers, seat == defender, is_partner, went_out.get(seat, 0)))
        )
    attacking = viewer % sides != defender % sides
    return parts if seats > 2 else [], defender if attacking else opener, attacking


class Event(NamedTuple):
    """A move or a draw, as one of the players saw it."""

    by_opponent: int  # false if the viewer did it, and otherwise the same as `seat`
    move: Move | None = None
    drew: int = 0

    @property
    def seat(self) -> int:
        """Who did it, as an index into `View.seats`."""
        return int(self.by_opponent)


def draws(before: State, after: State) -> list[tuple[int, int]]:
    """Each seat that drew between two positions a move apart, and how many cards, in the order of drawing."""
    if len(before.stock) == len(after.stock):
        return []
    drawn = before.stock[: len(before.stock) - len(after.stock)]
    return [
        (seat, count)
        for seat in before.roles.drawers
        if (count := len(after.hands[seat].intersection(drawn)))
    ]
