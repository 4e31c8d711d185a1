import random

import pytest

from referee.scoring.match import MatchScore, batches, deal_of
from referee.scoring.results import GameResult, Reason
from referee.scoring.sprt import Hypothesis, Sprt


@pytest.mark.parametrize("tables", [0, 1, 2, 7, 64])
@pytest.mark.parametrize("games", [1, 2, 3, 100, 101, 1001])
def test_batches_hold_each_game_once_and_no_deal_twice(games, tables):
    found = list(batches(games, tables))
    assert sorted(number for batch in found for number in batch.numbers) == list(range(1, games + 1))
    assert all(len(set(map(deal_of, batch.numbers))) == len(batch.numbers) for batch in found)
    assert len({batch.id for batch in found}) == len(found) >= min(games, tables) // 2


def score_of(results, planned, sprt=None):
    score = MatchScore(planned, sprt)
    for result in results:
        score.record(result)
    return score


def test_seats_are_swapped_in_even_games_and_a_last_odd_game_is_in_no_pair():
    outcomes = [(0, "played-out"), (1, "crash"), (None, "draw"), (0, "played-out"), (1, "timeout")]
    results = [GameResult(number, 1, 0, seat, Reason(why)) for number, (seat, why) in enumerate(outcomes, 1)]
    score = score_of([GameResult(1, 1, 0, None, Reason.VOID), *results], planned=5)
    assert (score.wins, score.draws, score.forfeits, score.win_rate) == ([2, 2], 1, [1, 1], 0.5)
    assert score.pairs.counts == (0, 1, 0, 0, 1)
    assert score.is_over


def test_a_test_stops_at_the_same_game_in_whatever_order_games_end():
    chance = random.Random(1)
    results = [
        GameResult(number, 1, 0, (number + (chance.random() < 0.7)) % 2, Reason.PLAYED_OUT)
        for number in range(1, 1001)
    ]
    in_order = score_of(results, 1000, Sprt())
    chance.shuffle(results)
    assert in_order.accepted is Hypothesis.H1
    assert len(in_order.games) < 1000
    assert score_of(results, 1000, Sprt()).games == in_order.games
