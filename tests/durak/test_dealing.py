"""Rules 2 to 4: the shuffle, the cut, the deal and who opens."""

import hashlib
import itertools
from collections import Counter

import pytest

from referee.durak import DECK, Card, Rules, cards, cut_for_dealer, deal, shuffle, shuffled_deck


def decks_by_the_specification(seed):
    """Successive shuffles from one seed, written from docs/specification/formats.md and not the code."""
    stream = b"".join(hashlib.sha256(seed + block.to_bytes(4, "big")).digest() for block in range(64))
    words = (int.from_bytes(stream[at : at + 4], "big") for at in range(0, len(stream), 4))
    while True:
        deck = [rank + suit for rank in "6789TJQKA" for suit in "CDHS"]
        for last in range(35, 0, -1):
            other = next(word for word in words if word < 2**32 // (last + 1) * (last + 1)) % (last + 1)
            deck[last], deck[other] = deck[other], deck[last]
        yield cards(" ".join(deck))


def deck_with(others, dealers, turned):
    dealt = [*itertools.chain(*zip(cards(others), cards(dealers), strict=True)), Card(turned)]
    return [*dealt, *(card for card in DECK if card not in dealt)]


def test_the_shuffle_follows_its_specification():
    for seed in (b"", b"example", bytes(range(32))):
        assert shuffled_deck(seed) == next(decks_by_the_specification(seed))


def test_the_shuffle_never_changes_since_replays_depend_on_it():
    assert shuffled_deck(b"example")[:6] == cards("7H 7S 6H JD 7C TC")


@pytest.mark.parametrize(("word", "is_used"), [(2**32 - 5, True), (2**32 - 4, False), (2**32 - 1, False)])
def test_a_word_that_would_favour_the_first_cards_is_passed_over(word, is_used):
    # 2**32 is 4 more than a multiple of 36. No seed is known that gives such a word, so it is fed directly.
    bottom = shuffle._shuffle(itertools.chain([word], itertools.repeat(7)))[-1]
    assert bottom == DECK[word % 36 if is_used else 7]


def test_every_card_is_as_likely_to_be_turned_up():
    counts = Counter(shuffled_deck(b"%d" % seed)[12] for seed in range(3600))
    chi_square = sum((counts[card] - 100) ** 2 / 100 for card in DECK)
    assert chi_square < 66.6  # the 99.9th percentile for 35 degrees of freedom


def test_the_lower_rank_deals_and_a_tied_cut_is_cut_again():
    ties = 0
    for seed in (b"%d" % number for number in range(100)):
        for first, second, *_ in decks_by_the_specification(seed):
            if first.rank != second.rank:
                break
            ties += 1
        assert cut_for_dealer(seed) == (0 if first.rank < second.rank else 1)
    assert ties > 0


@pytest.mark.parametrize("dealer", [0, 1])
def test_six_cards_each_are_dealt_singly_and_the_thirteenth_lies_under_the_stock(dealer):
    state = deal(DECK, dealer)
    assert state.hands[1 - dealer] == set(cards("6C 6H 7C 7H 8C 8H"))
    assert state.hands[dealer] == set(cards("6D 6S 7D 7S 8D 8S"))
    assert state.trump_card == Card("9C")
    assert state.stock == (*DECK[13:], Card("9C"))
    assert (state.attacks, state.defences, state.discards, state.picked_up) == ((), (), set(), set())
    assert (state.is_over, state.winner, state.defender_takes) == (False, None, False)


@pytest.mark.parametrize("dealer", [0, 1])
@pytest.mark.parametrize(
    ("others", "dealers", "dealer_opens"),
    [
        pytest.param("7S 6C 7C 8C 9C TC", "8S AS 6D 7D 8D 9D", False, id="the other has the lowest trump"),
        pytest.param("8S AS 6C 7C 8C 9C", "6D 7D 8D 9D TD 7S", True, id="the dealer has it"),
        pytest.param("6C 7C 8C 9C TC JC", "AS 6D 7D 8D 9D TD", True, id="only the dealer has a trump"),
        pytest.param("AS 7C 8C 9C TC JC", "6C 6D 7D 8D 9D TD", False, id="only the other has one"),
        pytest.param("7C 8C 9C TC JC QC", "6C 6D 7D 8D 9D TD", False, id="nobody has one"),
    ],
)
def test_the_lowest_trump_opens_the_first_game_and_the_non_dealer_later_ones(
    others, dealers, dealer_opens, dealer
):
    deck = deck_with(others, dealers, "6S")
    assert deal(deck, dealer, first_game=True).to_move == (dealer if dealer_opens else 1 - dealer)
    assert deal(deck, dealer).to_move == 1 - dealer


def test_low_cards_of_other_suits_have_no_say_in_who_opens():
    deck = deck_with("AD 7C 7H 7S 8C 8H", "6C 6H 6S 9C 9H 9S", "6D")
    assert deal(deck, 0, first_game=True).to_move == 1


def test_a_game_is_dealt_under_the_rules_that_are_given():
    assert deal(DECK, 0).rules == Rules("suit-or-trump", "first-out", None, False)
    assert deal(DECK, 0, Rules(pile_on=True)).rules.pile_on


@pytest.mark.parametrize("deck", [DECK[1:], (*DECK, DECK[0]), (DECK[1], *DECK[1:])])
def test_a_deck_must_hold_each_card_once(deck):
    with pytest.raises(ValueError, match=r"^a deck holds each of the 36 cards once$"):
        deal(deck, 0)
