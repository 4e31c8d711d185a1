import doctest

import pytest

import referee.durak
from referee.sdk import Rules, cards, position, positions, request_for
from referee.sdk.practice import Clock


def test_the_cards_that_are_not_named_are_the_stock_and_the_discards():
    state = position("6C", "6H 9S", trump_card="7S", table="AC", stock_size=3)
    assert state.stock == cards("6D 6S 7S")
    assert len(state.discards) == 36 - 4 - 3
    assert state.discards.isdisjoint(cards("6C 6H 9S AC 6D 6S 7S"))


def test_the_turned_card_may_be_in_a_hand_once_the_stock_is_gone():
    assert request_for(position("6C", "7S", trump_card="7S")).view.opponent_known_cards == cards("7S")


@pytest.mark.parametrize(
    ("defender", "stock_size", "message"),
    [("6C", 0, "6C is in two places"), ("7S", 1, "7S is in two places"), ("8S", 35, "a stock of 35")],
)
def test_an_impossible_position_is_refused(defender, stock_size, message):
    with pytest.raises(ValueError, match=message):
        position("6C", defender, trump_card="7S", stock_size=stock_size)


def test_the_request_is_for_the_seat_that_is_to_move():
    request = request_for(position("6D", "7C", trump_card="AS", table="6C"), Clock(10, 20), seed=3)
    assert (request.view.hand, request.move_time_us, request.bank_us, request.seed) == (
        cards("7C"),
        10,
        20,
        3,
    )


def test_a_larger_table_has_further_hands_and_a_bout_may_be_written_as_pairs():
    state = position("6D", "TC TD", "7H", "", trump_card="AS", table="9C/- 9D/-", rules=Rules(transfer=True))
    seats = request_for(state).view.seats
    assert (state.attacks, state.defences, state.to_move) == (cards("9C 9D"), (), 1)
    assert [(seat.hand_size, seat.went_out) for seat in seats] == [(2, 0), (1, 0), (0, 1), (1, 0)]
    assert position("6D", "TD", "9H", trump_card="AS", table="9C/TC", stops=1).to_move == 2


@pytest.mark.parametrize("module", [referee.durak, positions])
def test_the_examples_in_docstrings_hold(module):
    failed, tried = doctest.testmod(module)
    assert tried > failed == 0
