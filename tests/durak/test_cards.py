import copy
import pickle

import pytest

from referee.durak import DECK, STOP, TAKE, Card, Move, MoveKind, Rank, Suit, cards
from referee.sdk.encoding import ACTIONS


def test_the_deck_has_36_cards_ordered_by_rank_then_suit():
    assert [card.code for card in DECK] == [rank + suit for rank in "6789TJQKA" for suit in "CDHS"]
    assert sorted(set(DECK)) == list(DECK)


@pytest.mark.parametrize(
    ("code", "rank", "suit", "symbol"),
    [
        ("6C", 6, Suit.CLUBS, "6♣"),
        ("7D", 7, Suit.DIAMONDS, "7♦"),
        ("8H", 8, Suit.HEARTS, "8♥"),
        ("9S", 9, Suit.SPADES, "9♠"),
        ("TH", 10, Suit.HEARTS, "10♥"),
        ("JC", 11, Suit.CLUBS, "J♣"),
        ("QD", 12, Suit.DIAMONDS, "Q♦"),
        ("KH", 13, Suit.HEARTS, "K♥"),
        ("AS", 14, Suit.SPADES, "A♠"),
    ],
)
def test_a_card_has_a_rank_a_suit_and_reads_well(code, rank, suit, symbol):
    card = Card(code)
    assert (card.rank, card.suit, card.symbol) == (rank, suit, symbol)
    assert (str(card), f"{card:>3}", repr(card)) == (code, f" {code}", f'Card("{code}")')


def test_each_card_exists_once():
    for card in DECK:
        assert Card.of(int(card.rank), int(card.suit)) is card
        assert pickle.loads(pickle.dumps(card)) is card
        assert copy.deepcopy(card) is card
    assert all(DECK), "`if move.card` relies on every card being true"


@pytest.mark.parametrize("code", ["", "5C", "9X", "9c", "10H", "9C ", None, 37, ["9C"]])
def test_anything_else_is_not_a_card(code):
    with pytest.raises(ValueError, match=r"^a card is a rank of 6789TJQKA and a suit of CDHS, such as 9C$"):
        Card(code)


@pytest.mark.parametrize(("rank", "suit"), [(5, 1), (15, 1), (6, 0), (6, 5)])
def test_numbers_outside_the_ranks_and_suits_make_no_card(rank, suit):
    with pytest.raises(ValueError, match="is not a valid"):
        Card.of(rank, suit)


def test_a_card_cannot_be_changed():
    with pytest.raises(AttributeError, match=r"^a card cannot be changed$"):
        Card("6C").rank = Rank.ACE


def test_a_list_of_cards_keeps_its_order():
    assert cards(" TH  9C ") == (Card("TH"), Card("9C"))
    assert cards("") == ()


@pytest.mark.parametrize(
    ("text", "move"),
    [
        ("attack 9C", Move(MoveKind.ATTACK, Card("9C"))),
        ("defend TH", Move(MoveKind.DEFEND, Card("TH"))),
        ("take", TAKE),
        ("stop", STOP),
    ],
)
def test_a_move_prints_as_it_is_parsed(text, move):
    assert Move.parse(text) == Move.parse(f"  {text.swapcase().replace(' ', '   ')}\n") == move
    assert (str(move), repr(move)) == (text, f'Move.parse("{text}")')


@pytest.mark.parametrize("text", ["", "attack", "take 9C", "9C", "attack 5C", "pass"])
def test_anything_else_is_not_a_move(text):
    with pytest.raises(
        ValueError, match=r"^a move is `attack CARD`, `defend CARD`, `transfer CARD`, `take` or `stop`$"
    ):
        Move.parse(text)


def test_all_moves_are_ordered_by_kind_then_card():
    with_cards = [f"{kind} {card}" for kind in ("attack", "defend") for card in DECK]
    assert list(map(str, ACTIONS)) == [*with_cards, "take", "stop", *(f"transfer {card}" for card in DECK)]
