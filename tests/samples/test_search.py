import itertools
import sys
from functools import cache
from random import Random
from types import SimpleNamespace

import pytest

from referee.durak import DECK, TAKE, Card, Event, Move, Rules
from referee.sdk import position, request_for
from referee.sdk.practice import Clock, play_games
from tests.durak.games import EACH_SETTING, EVERY_TABLE, under
from tests.samples.strategies import strategy_of

search = strategy_of("search")
budget, ending, reading = (sys.modules[name] for name in ("budget", "ending", "reading"))


@cache
def outcome_by_brute_force(state):
    if state.is_over:
        return {0: 1, 1: -1, None: 0}[state.winner]
    best = min if state.to_move else max
    return best(outcome_by_brute_force(state.play(move)) for move in state.legal_moves())


@under(EACH_SETTING + EVERY_TABLE[::3])
def test_it_plays_every_setting_and_is_repeatable(rules, monkeypatch):
    monkeypatch.setattr(budget, "MOST_MS", 2)
    (game,) = play_games(search, strategy_of("random"), 1, rules=rules)
    assert game.replay.result.reason in ("played-out", "draw")
    for request, move in reversed(game.decisions(0)):
        answer = search(request)
        assert move in (answer, answer[0])


def test_even_with_little_thought_it_beats_greedy(monkeypatch):
    monkeypatch.setattr(budget, "MOST_MS", 5)
    assert sum(game.winner == 0 for game in play_games(search, strategy_of("greedy"), 30)) >= 20


@under(EACH_SETTING)
def test_it_solves_small_endings_as_brute_force_does(rules):
    random = Random(0)
    outcomes = set()
    for held in [1, 2, 3, 4] * 8:
        codes = [card.code for card in random.sample(DECK[:16], 6)]
        state = position(" ".join(codes[:held]), " ".join(codes[held:]), trump_card="AS", rules=rules)
        outcome, move = ending.Solver(budget.Budget(request_for(state)), 1, naive=False).solve(state)
        assert outcome == outcome_by_brute_force(state) == outcome_by_brute_force(state.play(move))
        outcomes.add(outcome)
    assert len(outcomes) > 1


def test_it_solves_the_ending_of_a_larger_table_once_two_are_left():
    state = position("6C 7D", "8C 6D", "", trump_card="AS", rules=Rules(transfer=True))
    assert search(request_for(state)) == (Move.parse("attack 7D"), "a sure win")


@pytest.mark.parametrize("stock_size", [0, 12])
@pytest.mark.parametrize(("move_time_ms", "bank_ms"), [(100, 0), (10, 0), (1, 0), (10, 500)])
def test_on_a_slow_machine_it_stops_in_time(move_time_ms, bank_ms, stock_size, monkeypatch):
    readings = itertools.count()  # this machine takes a millisecond from one look at the clock to the next
    monkeypatch.setattr(budget, "time", SimpleNamespace(monotonic=lambda: next(readings) / 1000))
    hands = (" ".join(map(str, DECK[start:24:2])) for start in (0, 1))
    state = position(*hands, trump_card="AS", stock_size=stock_size)
    move = search(request_for(state, Clock(move_time_ms * 1000, bank_ms * 1000)))
    assert move in state.legal_moves()
    # Once the time is up it looks a few more times, with no work in between.
    looks_after_the_deadline = len(state.legal_moves()) + 8
    assert next(readings) <= 0.8 * (move_time_ms + bank_ms / 50) + looks_after_the_deadline


def test_it_doubts_the_cards_that_the_opponent_would_rather_have_played():
    state = position("6H", "7H", trump_card="AS", table="9C KC", stock_size=32)
    odds = reading.odds_of_holding(request_for(state))
    assert {card.code for card in odds if odds[card] < 0.1} == {"TC", "JC", "QC"}
    state = position("6H", "7H", trump_card="AS", stock_size=34)
    odds = reading.odds_of_holding(request_for(state)._replace(events=[Event(True, TAKE)]))
    assert odds[Card("KS")] < 0.1 < odds[Card("KD")]
