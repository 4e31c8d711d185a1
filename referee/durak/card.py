"""The 36 cards."""

from __future__ import annotations

from enum import IntEnum


class Suit(IntEnum):
    CLUBS = 1
    DIAMONDS = 2
    HEARTS = 3
    SPADES = 4

    @property
    def symbol(self) -> str:
        return "♣♦♥♠"[self - 1]


class Rank(IntEnum):
    SIX = 6
    SEVEN = 7
    EIGHT = 8
    NINE = 9
    TEN = 10
    JACK = 11
    QUEEN = 12
    KING = 13
    ACE = 14

    @property
    def symbol(self) -> str:
        return str(self.value) if self <= Rank.TEN else self.name[0]


class Card(int):
    """A card, such as `Card("9C")` or `Card("TH")`. Cards sort by rank, then suit.

    Each exists once and is an integer underneath, so that sets of cards are quick enough for search.
    """

    rank: Rank
    suit: Suit
    code: str

    def __new__(cls, code: str) -> Card:
        try:
            return _BY_CODE[code]
        except (KeyError, TypeError):
            raise ValueError("a card is a rank of 6789TJQKA and a suit of CDHS, such as 9C") from None

    @staticmethod
    def of(rank: int, suit: int) -> Card:
        return DECK[(Rank(rank) - Rank.SIX) * len(Suit) + Suit(suit) - 1]

    @property
    def symbol(self) -> str:
        """The card as people read it: `10♥`."""
        return self.rank.symbol + self.suit.symbol

    def __str__(self) -> str:
        return self.code

    def __format__(self, spec: str) -> str:
        return format(self.code, spec)

    def __repr__(self) -> str:
        return f'Card("{self.code}")'

    def __reduce__(self) -> tuple[type[Card], tuple[str]]:
        return Card, (self.code,)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("a card cannot be changed")


def _make_card(rank: Rank, suit: Suit) -> Card:
    card = int.__new__(Card, rank * len(Suit) + suit)
    vars(card).update(rank=rank, suit=suit, code="6789TJQKA"[rank - Rank.SIX] + suit.name[0])
    return card


DECK: tuple[Card, ...] = tuple(_make_card(rank, suit) for rank in Rank for suit in Suit)
"""All the cards in order: 6C, 6D, 6H, 6S, 7C, … AS."""

_BY_CODE = {card.code: card for card in DECK}


def cards(codes: str) -> tuple[Card, ...]:
    """`cards("9C TH")` is those two cards."""
    return tuple(map(Card, codes.split()))
