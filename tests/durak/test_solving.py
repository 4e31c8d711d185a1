from functools import cache
from random import Random

import pytest

from referee.durak import DECK, Rules, State, Suit
from referee.durak.solving import Solver, UnsolvedError, Value
from referee.sdk import position
from tests.durak.games import EACH_SETTING, under

WITH_TRANSFER = [
    Rules(transfer=True),
    Rules.preset("perevodnoy"),
    Rules(transfer=True, attack_limit=2, pile_on=True),
]
FOR_SEAT_0 = {1: Value.WIN, 0: Value.DRAW, -1: Value.LOSS}


@cache
def plain_search(state):
    """1 if seat 0 wins, -1 if it loses. What is discarded or was picked up no longer matters."""
    if state.is_over:
        return {0: 1, 1: -1, None: 0}[state.winner]
    afters = (
        state.play(move)._replace(discards=frozenset(), picked_up=frozenset()) for move in state.legal_moves()
    )
    return (min if state.to_move else max)(map(plain_search, afters))


@under(EACH_SETTING + WITH_TRANSFER)
def test_the_solver_agrees_with_plain_search_at_every_position_of_small_endings(rules):
    random, values = Random(1), set()
    for _ in range(25):
        # Few ranks, so that cards can be added and transferred.
        held = random.sample(DECK[:12], random.randint(2, 5 if rules.transfer else 6))
        cut = random.randrange(1, len(held))
        hands = frozenset(held[:cut]), frozenset(held[cut:])
        state = State(rules, DECK[-1], (), hands, random.randrange(2), idle_bouts=46 * rules.transfer)
        solver = Solver(rules, Suit.SPADES, effort=10**6)
        while not state.is_over:
            expected = plain_search(state)
            assert (solver.value(state, 0), solver.value(state, 1)) == (
                FOR_SEAT_0[expected],
                FOR_SEAT_0[-expected],
            )
            if solver.value(state, state.to_move) is Value.WIN:
                assert plain_search(state.play(solver.winning_move(state))) == expected
            values.add(expected)
            state = state.play(random.choice(state.legal_moves()))
    assert values >= ({1, 0, -1} if rules.ending == "draw" else {1, -1})


def test_it_gives_up_rather_than_guess():
    state = position("6C 7D 8H", "7C 8D AS", trump_card="KS")
    with pytest.raises(UnsolvedError):
        Solver(state.rules, Suit.SPADES, effort=2).value(state, 0)
    assert Solver(state.rules, Suit.SPADES, effort=10**6).value(state, 0) is FOR_SEAT_0[plain_search(state)]
