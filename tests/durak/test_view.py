from random import Random

import pytest

from referee.durak import Card, Event, Move, Rules, Suit, View, cards, view_of
from referee.durak.view import draws
from referee.sdk import position


def test_a_view_holds_what_its_seat_may_know():
    state = position("KD 6H 7H", "AC 8D", trump_card="AS", table="9C JC 9D", stock_size=26)
    state = state._replace(picked_up=frozenset(cards("KD AC")))
    view = view_of(state, 1)
    assert view == View(
        rules=Rules(),
        hand=cards("8D AC"),
        trump_card=Card("AS"),
        stock_size=26,
        attacking=False,
        attacks=cards("9C 9D"),
        defences=cards("JC"),
        defender_takes=False,
        discards=cards("AD AH"),
        opponent_hand_size=3,
        opponent_known_cards=cards("KD"),
    )
    assert view.trump is Suit.SPADES
    assert view.unseen() == sorted([*state.stock[:-1], *cards("6H 7H")])


def test_guesses_place_the_unseen_cards_by_chance():
    view = view_of(position("6C", "6D", trump_card="AS", stock_size=3), 0)
    opponents_hands = {view.guess(Random(seed)).hands[1] for seed in range(30)}
    assert opponents_hands == {frozenset([card]) for card in cards("6D 6H 6S")}


@pytest.mark.parametrize(
    ("stock_size", "last_move", "drawn"),
    [
        (20, "stop", [(0, 2), (1, 5)]),
        (3, "stop", [(0, 2), (1, 1)]),
        (2, "stop", [(0, 2)]),
        (0, "stop", []),
        (20, "attack 9D", []),
    ],
)
def test_draws_are_counted_for_the_attacker_first(stock_size, last_move, drawn):
    state = position("9D KC KD KH", "QC", trump_card="AS", table="9C JC", stock_size=stock_size)
    mirrored = state._replace(hands=state.hands[::-1], attacker=1)
    move = Move.parse(last_move)
    assert draws(state, state.play(move)) == drawn
    assert draws(mirrored, mirrored.play(move)) == [(1 - seat, count) for seat, count in drawn]


def test_an_event_is_a_move_or_a_draw():
    assert Event(True, drew=2) == (True, None, 2)
    assert Event(False, Move.parse("take")).drew == 0


def test_odds_make_a_card_likelier_to_be_the_opponents_and_leave_the_stock_shuffled():
    view = view_of(position("6C", "6D", trump_card="AS", stock_size=3), 0)
    guesses = [view.guess(Random(seed), {Card("6D"): 6}) for seed in range(1000)]
    missed = [guess for guess in guesses if Card("6D") in guess.stock]
    assert 210 < len(missed) < 290  # 2 in 8
    assert 0.4 < sum(guess.stock[0] == Card("6D") for guess in missed) / len(missed) < 0.6
