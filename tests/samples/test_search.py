import gc
import sys
from functools import cache
from random import Random

import pytest

from referee.base.units import HOUR
from referee.durak import DECK, TAKE, Card, Event, Move, Rules, State
from referee.protocol.lines import request_line
from referee.protocol.reading import request_from_line
from referee.sdk import position, request_for
from referee.sdk.practice import play_games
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
    monkeypatch.setattr(budget, "MOST_POSITIONS", 300)
    (game,) = play_games(search, strategy_of("random"), 1, rules=rules)
    assert game.replay.result.reason in ("played-out", "draw")
    for request, move in reversed(game.decisions(0)):
        answer = search(request)
        assert move in (answer, answer[0])


def test_even_with_little_thought_it_beats_greedy(monkeypatch):
    monkeypatch.setattr(budget, "MOST_POSITIONS", 1000)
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


@pytest.mark.parametrize("rules", [Rules(), Rules(players=5, transfer=True), Rules.preset(teams=True)])
@pytest.mark.parametrize(
    ("move_time_ms", "most"), [(1, 0), (5, 0), (10, 50), (50, 450), (5000, 2000), (0, 2000)]
)
def test_the_move_time_bounds_the_positions_that_it_looks_at(move_time_ms, most, rules, monkeypatch):
    (game,) = play_games(strategy_of("greedy"), strategy_of("greedy"), 1, rules=rules)
    requests = [request for request, _ in game.decisions(0)]
    play, counts = State.play, []

    def counted(state, move):
        counts[-1] += 1
        return play(state, move)

    monkeypatch.setattr(State, "play", counted)
    for request in requests:
        counts.append(0)
        search(request._replace(move_time_us=move_time_ms * 1000, bank_us=HOUR))
    assert 0.8 * most <= max(counts) <= most


@under([Rules(), Rules(players=3, transfer=True)])
def test_it_leaves_no_cycles_since_it_runs_without_the_collector(rules):
    (game,) = play_games(strategy_of("greedy"), strategy_of("greedy"), 1, rules=rules)
    lines = [request_line(request) for request, _ in game.decisions(0)]
    gc.collect()
    gc.disable()
    try:
        for line in lines:
            search(request_from_line(line))
        assert gc.collect() == 0
    finally:
        gc.enable()


def test_it_doubts_the_cards_that_the_opponent_would_rather_have_played():
    state = position("6H", "7H", trump_card="AS", table="9C KC", stock_size=32)
    odds = reading.odds_of_holding(request_for(state))
    assert {card.code for card in odds if odds[card] < 0.1} == {"TC", "JC", "QC"}
    state = position("6H", "7H", trump_card="AS", stock_size=34)
    odds = reading.odds_of_holding(request_for(state)._replace(events=[Event(True, TAKE)]))
    assert odds[Card("KS")] < 0.1 < odds[Card("KD")]
