"""Games of two to five, in teams and with transfer."""

from random import Random
from statistics import mean

import pytest

from referee.durak import (
    DECK,
    TAKE,
    IllegalMoveError,
    Move,
    Rules,
    State,
    cards,
    cut_for_dealer,
    deal,
    view_of,
)
from tests.durak.games import EACH_SETTING, EVERY_TABLE, under
from tests.durak.naive import NaiveGame


def play_both(rules, seed, choose):
    """The last position, after both implementations have agreed on every move."""
    random = Random(seed)
    deck, dealer = random.sample(DECK, 36), seed % rules.players
    state = deal(deck, dealer, rules, first_game=seed % 2 == 0)
    naive = NaiveGame(list(map(str, deck)), dealer, rules, first_game=seed % 2 == 0)
    turns, move = naive.play(), None
    try:
        while True:
            assert turns.send(move) == (state.to_move, set(map(str, state.legal_moves())))
            assert [set(hand) for hand in naive.hands] == [set(map(str, hand)) for hand in state.hands]
            move = str(choose(random, state.legal_moves()))
            state = state.play(Move.parse(move))
    except StopIteration as end:
        places = end.value
    assert (state.is_over, state.places) == (True, places)
    return state


@under(EACH_SETTING + EVERY_TABLE)
def test_a_naive_implementation_agrees_on_every_move_and_on_the_places(rules):
    for seed in range(6):
        play_both(rules, seed, Random.choice)
        play_both(
            rules, seed, lambda random, moves: random.choice([move for move in moves if move.card] or moves)
        )


@pytest.mark.parametrize("players", [3, 5])
def test_players_that_always_take_reach_stalemate_and_share_their_place(players):
    last = play_both(Rules(players=players), 0, lambda random, moves: moves[-1])
    assert (last.is_stalemate, last.places, last.winner) == (True, (1,) * players, None)


@pytest.mark.parametrize(
    ("rules", "moves"),
    [
        (Rules(players=3), 164),
        (Rules.preset("podkidnoy", players=5), 321),
        (Rules.preset("podkidnoy", teams=True), 155),
        (Rules.preset("perevodnoy"), 118),
    ],
)
def test_random_games_are_as_long_as_an_independent_simulation_found(rules, moves):
    def length(random):
        state, count = deal(random.sample(DECK, 36), 0, rules), 0
        while not state.is_over:
            state, count = state.play(random.choice(state.legal_moves())), count + 1
        return count

    assert mean(length(Random(seed)) for seed in range(150)) == pytest.approx(moves, rel=0.06)


def ending(*hands, moves="", **settings):
    """Spades are trumps, the stock is gone, and seat 0 opens."""
    rules = Rules(players=len(hands), **settings)
    state = State(rules, DECK[-1], (), tuple(frozenset(cards(hand)) for hand in hands), 0)
    for move in filter(None, moves.split(", ")):
        state = state.play(Move.parse(move))
    return state


def test_transfers_come_last_and_turn_the_attack_on_the_next_seat():
    state = ending("7C 8C", "7D 9C AH", "6H 7H 8H", moves="attack 7C", transfer=True)
    assert state.legal_moves() == [Move.parse("defend 9C"), TAKE, Move.parse("transfer 7D")]
    state = state.play(Move.parse("transfer 7D"))
    assert (state.attacker, state.to_move, state.attacks) == (1, 2, cards("7C 7D"))
    assert state.legal_moves() == [TAKE]  # seat 0 holds too few cards for a second transfer


@pytest.mark.parametrize(
    ("moves", "settings", "why"),
    [
        ("attack 7C, transfer 9C", {}, "9C does not have the rank of 7C"),
        ("attack 7C, transfer 7D", {"attack_limit": 1}, "all the attacks that it may have"),
        ("attack 7C, defend 9C, attack 7S, transfer 7D", {}, "already beaten a card"),
        ("attack 7C, transfer 7D, transfer 7H", {}, "too few cards"),
        ("attack 7C, transfer 7D", {"transfer": False}, "must beat the attack or take"),
    ],
)
def test_a_transfer_that_is_refused_says_why(moves, settings, why):
    with pytest.raises(IllegalMoveError, match=why):
        ending("7C 7S 8C", "7D 9C AH", "6H 7H 8H", moves=moves, **{"transfer": True} | settings)


def test_an_attacker_that_can_only_stop_is_still_asked():
    state = ending("7C 8D", "9C AH", "6H", "KH", moves="attack 7C, defend 9C, stop")
    assert (state.to_move, list(map(str, state.legal_moves()))) == (2, ["stop"])


def test_a_partner_does_not_attack_its_own_side_and_opens_for_a_defender_that_is_out():
    state = ending("7C 8D", "9C", "6H", "7H KH", moves="attack 7C", teams=True)
    assert [(seat.attacks, seat.defends, seat.is_partner) for seat in view_of(state, 1).seats] == [
        (False, True, False),
        (True, False, False),
        (False, False, True),
        (True, False, False),
    ]
    assert state.play(Move.parse("defend 9C")).to_move == 3


def test_those_who_go_out_together_share_a_place():
    last = ending("7C", "9C", "6H", moves="attack 7C, defend 9C, stop, stop", ending="draw")
    assert (last.is_over, last.places, last.winner) == (True, (1, 1, 3), None)


def test_every_seat_can_win_the_cut():
    assert {cut_for_dealer(bytes([seed]), 5) for seed in range(60)} == set(range(5))


@pytest.mark.parametrize(
    "settings", [{"players": 6}, {"teams": True}, {"players": 4, "teams": True, "transfer": True}]
)
def test_a_table_that_cannot_be_played_is_refused(settings):
    with pytest.raises(ValueError, match=r"players|teams"):
        Rules(**settings)


def test_a_setting_wins_over_its_preset():
    assert Rules.preset("perevodnoy", attack_limit=None) == Rules(ending="draw", pile_on=True, transfer=True)
