"""What holds in every position of every game."""

import itertools
from random import Random

from referee.durak import DECK, Ending, IllegalMoveError, view_of
from referee.sdk.encoding import ACTIONS
from tests.durak.games import EVERY_SETTING, EVERY_TABLE, random_game, under

pytestmark = under(EVERY_SETTING + EVERY_TABLE)
LONGEST_GAME = 2000


def positions(rules, games):
    return (
        state for seed in range(games) for state in itertools.islice(random_game(seed, rules), LONGEST_GAME)
    )


def all_cards(state):
    return sorted(
        [*state.stock, *itertools.chain(*state.hands), *state.attacks, *state.defences, *state.discards]
    )


def is_accepted(state, move):
    try:
        state.play(move)
    except IllegalMoveError:
        return False
    return True


def test_each_of_the_36_cards_is_always_in_one_place(rules):
    for state in positions(rules, 4):
        assert all_cards(state) == list(DECK)


def test_every_game_ends_in_stalemate_or_with_at_most_one_side_holding_cards(rules):
    for seed in range(10):
        *_, last = itertools.islice(random_game(seed, rules), LONGEST_GAME)
        holding = {rules.side_of(seat) for seat, hand in enumerate(last.hands) if hand}
        assert last.is_over
        assert not last.stock or last.is_stalemate
        assert len(holding) <= 1 or last.is_stalemate
        assert all(last.places[side] == rules.sides + 1 - len(holding) for side in holding)
        assert holding or rules.ending is Ending.DRAW
        assert last.winner == (last.places.index(1) if last.places.count(1) == 1 else None)


def test_a_move_is_accepted_exactly_when_it_is_listed_and_the_list_is_in_order(rules):
    for state in positions(rules, 2):
        assert state.legal_moves() == [move for move in ACTIONS if is_accepted(state, move)]
        assert bool(state.legal_moves()) is not state.is_over


def test_a_view_never_depends_on_hidden_cards(rules):
    random = Random(0)
    for state, seat in zip(positions(rules, 2), itertools.cycle(range(rules.players))):
        public = state.picked_up | {state.trump_card}
        hidden = sorted(set(state.stock).union(*state.hands) - state.hands[seat] - public)
        swap = dict(zip(hidden, random.sample(hidden, len(hidden)), strict=True))
        hands = tuple(frozenset(swap.get(card, card) for card in hand) for hand in state.hands)
        other = state._replace(stock=tuple(swap.get(card, card) for card in state.stock), hands=hands)
        assert view_of(other, seat) == view_of(state, seat)


def test_the_known_cards_are_those_of_the_opponents_that_have_been_face_up(rules):
    for seed in range(2):
        face_up = set()
        for state in random_game(seed, rules):
            face_up.update(state.attacks, [state.trump_card], state.defences)
            view = view_of(state, mover := state.to_move)
            known = [tuple(sorted(hand & face_up)) for hand in state.hands]
            assert [seat.known_cards for seat in view.seats] == [(), *known[mover + 1 :], *known[:mover]]
            opponent = state.attacker if mover == state.defender else state.defender
            assert state.is_over or view.opponent_known_cards == known[opponent]


def test_a_guess_is_a_whole_position_with_the_same_view_and_the_same_moves(rules):
    random = Random(0)
    for state in positions(rules, 2):
        if not state.is_over:
            view = view_of(state, state.to_move)
            guess = view.guess(random)
            assert all_cards(guess) == list(DECK)
            assert (view_of(guess, 0), guess.to_move) == (view, 0)
            assert guess.legal_moves() == state.legal_moves()
            assert guess.stock[-1:] == state.stock[-1:]
