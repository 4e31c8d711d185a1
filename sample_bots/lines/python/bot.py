"""A Durak bot that always plays its cheapest card."""

from __future__ import annotations

import json
import sys
from dataclasses import dataclass

# A card is a rank and a suit, as in "9C".
RANKS = "6789TJQKA"
SUITS = "CDHS"


def choose(request: Request) -> str:
    """The whole strategy. It must return one of the legal moves."""
    trump = request.trump_card[1]

    # A move is "take", "stop", or a word and a card, as in "attack 9C".
    def cost(move):
        if " " not in move:
            return 200  # Take or stop: only when no card can be played.
        rank, suit = move.split()[1]
        return RANKS.index(rank) + (100 if suit == trump else 0)

    return min(request.legal_moves, key=cost)


def unseen(request: Request) -> list[str]:
    """The cards that may be in the stock or in another's hand, lowest first."""
    seen = {request.trump_card, *request.hand, *request.discards}
    for pair in request.table:
        seen.update([pair.attack, pair.defence])
    for seat in request.seats:
        seen.update(seat.known_cards)
    return [rank + suit for rank in RANKS for suit in SUITS if rank + suit not in seen]


@dataclass
class Request:
    """All that the bot may know. proto/durak/v1/bot.proto explains each field."""

    legal_moves: list[str]
    hand: list[str]
    table: list[TablePair]
    trump_card: str
    stock_size: int
    opponent_hand_size: int
    discards: list[str]
    opponent_known_cards: list[str]
    events: list[Event]  # since your last move
    clock: Clock
    series: Series
    rules: Rules
    seed: int
    attacking: bool
    defender_takes: bool
    move_number: int
    seats: list[Seat]  # clockwise, your own first
    idle_bouts: int


@dataclass
class TablePair:
    attack: str
    defence: str | None  # None while the attack is unbeaten


@dataclass
class Event:
    by_opponent: bool
    move: str | None  # None if cards were drawn
    drew: int
    seat: int


@dataclass
class Clock:
    move_time_us: int
    bank_us: int


@dataclass
class Series:
    game_number: int
    points: int
    opponent_points: int
    points_to_win: int


@dataclass
class Rules:
    beats: str
    ending: str
    attack_limit: int
    pile_on: bool
    players: int
    teams: bool
    transfer: bool


@dataclass
class Seat:
    hand_size: int
    known_cards: list[str]
    opened: bool
    attacks: bool
    defends: bool
    is_partner: bool
    went_out: int


def parse(line: str) -> Request:
    def make(kind, fields):  # Leaves out the fields that a later referee may add.
        return kind(*[fields[name] for name in kind.__annotations__])

    fields = json.loads(line)
    for name, kind in ("clock", Clock), ("series", Series), ("rules", Rules):
        fields[name] = make(kind, fields[name])
    for name, kind in ("table", TablePair), ("events", Event), ("seats", Seat):
        fields[name] = [make(kind, each) for each in fields[name]]
    return make(Request, fields)


print("durak ready", flush=True)
for line in sys.stdin:
    print(choose(parse(line)), flush=True)
