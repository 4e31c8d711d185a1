"""The settings that change the game. docs/rules.md has the game itself."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cache

from referee.durak.card import DECK, Card, Suit

HAND_SIZE = 6


class Beats(StrEnum):
    SUIT_OR_TRUMP = "suit-or-trump"
    ANY_HIGHER = "any-higher"
    ANY_CARD = "any-card"


class Ending(StrEnum):
    FIRST_OUT = "first-out"
    DRAW = "draw"


@dataclass(frozen=True)
class Rules:
    beats: Beats = Beats.SUIT_OR_TRUMP
    ending: Ending = Ending.FIRST_OUT
    attack_limit: int | None = None
    pile_on: bool = False

    def __post_init__(self) -> None:
        # So that `Rules(ending="draw")` means what it says.
        object.__setattr__(self, "beats", Beats(self.beats))
        object.__setattr__(self, "ending", Ending(self.ending))
        if self.attack_limit is not None and not 1 <= self.attack_limit <= len(DECK):
            raise ValueError(f"attack_limit must be from 1 to {len(DECK)}")


def beats(defence: Card, attack: Card, trump: Suit, reading: Beats = Beats.SUIT_OR_TRUMP) -> bool:
    if reading is Beats.ANY_CARD:
        return True
    if (defence.suit == trump) != (attack.suit == trump):
        return defence.suit == trump
    return defence.rank > attack.rank and (defence.suit == attack.suit or reading is Beats.ANY_HIGHER)


@cache
def cards_that_beat(attack: Card, trump: Suit, reading: Beats) -> frozenset[Card]:
    return frozenset(card for card in DECK if beats(card, attack, trump, reading))
