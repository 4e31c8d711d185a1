"""Turns a seed into a deck, as docs/specification/formats.md specifies for any language."""

import hashlib
import itertools
import struct
from collections.abc import Iterator

from referee.durak.card import DECK, Card

_WORD_RANGE = 2**32


def shuffled_deck(seed: bytes) -> tuple[Card, ...]:
    """The 36 cards, top first."""
    return _shuffle(_words(seed))


def cut_for_dealer(seed: bytes, players: int = 2) -> int:
    """The seat that deals first: each cuts a card and the lowest rank deals. A tie is cut again (rule 2)."""
    words = _words(seed)
    while True:
        ranks = [card.rank for card in _shuffle(words)[:players]]
        if ranks.count(min(ranks)) == 1:
            return ranks.index(min(ranks))


def _words(seed: bytes) -> Iterator[int]:
    for block in itertools.count():
        yield from struct.unpack(">8I", hashlib.sha256(seed + block.to_bytes(4, "big")).digest())


def _shuffle(words: Iterator[int]) -> tuple[Card, ...]:
    deck = list(DECK)
    for size in range(len(deck), 1, -1):
        word = next(words)
        while word >= _WORD_RANGE - _WORD_RANGE % size:  # these would favour the first cards
            word = next(words)
        chosen = word % size
        deck[size - 1], deck[chosen] = deck[chosen], deck[size - 1]
    return tuple(deck)
