import random
from collections import Counter

import pytest

from referee.api import Sprt
from referee.durak.seating import places_by
from referee.scoring.match import MatchScore
from referee.scoring.match_schedule import balanced_length, batches, deal_of, seating_of
from referee.scoring.series import GameResult, Reason
from referee.scoring.statistics import Hypothesis, student_t


@pytest.mark.parametrize("tables", [0, 1, 2, 7, 64])
@pytest.mark.parametrize("games", [1, 2, 3, 100, 101, 1001])
@pytest.mark.parametrize("sides", [2, 3, 5])
def test_batches_hold_each_game_once_with_one_seating_and_no_deal_twice(games, tables, sides):
    found = list(batches(games, tables, sides))
    assert sorted(number for batch in found for number in batch.numbers) == list(range(1, games + 1))
    for batch in found:
        assert len({deal_of(number, sides) for number in batch.numbers}) == len(batch.numbers)
        assert len({seating_of(number, sides) for number in batch.numbers}) == 1
    assert len({batch.id for batch in found}) == len(found) >= min(games, tables) // 2


@pytest.mark.parametrize("sides", [2, 3, 4, 5])
def test_each_bot_has_each_seat_of_a_deal_and_each_other_bot_equally_often_at_each_distance(sides):
    games = range(1, balanced_length(100, sides) + 1)
    seats = Counter((deal_of(n, sides), *seat) for n in games for seat in enumerate(seating_of(n, sides)))
    assert (set(seats.values()), len(seats)) == ({1}, len(games) * sides)
    distances = Counter(
        (seating[seat], seating[seat - away], away)
        for seating in (seating_of(number, sides) for number in games)
        for seat in range(sides)
        for away in range(1, sides)
    )
    assert (len(set(distances.values())), len(distances)) == (1, sides * (sides - 1) ** 2)


def score_of(results, planned, sprt=None, bots=2):
    score = MatchScore(planned, sprt, bots)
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


def test_a_game_counts_before_its_mirror_and_a_bot_that_does_not_start_waits_its_turn():
    score = score_of([GameResult(number, 1, 0, 0, Reason.PLAYED_OUT) for number in (1, 3, 5)], 100)
    assert (score.wins, score.pairs.total) == ([3, 0], 0)
    score = score_of([GameResult(number, 1, 0, 0, Reason.NO_START) for number in (2, 3, 1)], 100)
    assert ([game.number for game in score.games], score.is_over) == ([1], True)


def simulated(chance, leads, deals):
    """A deal favours some seats, whoever has them, and then each bot has its lead and its luck."""
    bots, results = len(leads), []
    for deal in range(deals):
        favour = [chance.gauss(0, 1) for _ in leads]
        for number in range(deal * bots + 1, (deal + 1) * bots + 1):
            seating = enumerate(seating_of(number, bots))
            places = places_by([chance.gauss(favour[side] - leads[bot], 1) for side, bot in seating])
            results.append(GameResult(number, 1, 0, places.index(1), Reason.PLAYED_OUT, places))
    return score_of(results, len(results), bots=bots)


def test_among_equals_the_intervals_hold_the_middle_place_and_few_matches_find_a_lead():
    chance = random.Random(1)
    scores = [simulated(chance, [0] * 4, deals=12) for _ in range(300)]
    means = [score.deals.mean_place(bot) for score in scores for bot in range(4)]
    assert 0.93 <= sum(abs(mean.value - 2.5) <= mean.error for mean in means) / len(means) <= 0.97
    assert sum(any(map(score.behind, range(4))) for score in scores) <= 0.07 * len(scores)


def test_the_strongest_is_ahead_of_every_other_wherever_it_sat():
    score = simulated(random.Random(1), [0, 3, 0], deals=20)
    assert (score.strongest, score.behind(1), score.behind(0)) == (1, [0, 2], [])
    assert score.place_counts(1)[0] == score.wins[1] > 45
    assert simulated(random.Random(1), [3, 3, 0], deals=20).strongest is None


def test_a_shared_place_is_shared_evenly():
    results = [GameResult(number, 1, 0, None, Reason.PLAYED_OUT, (1, 1, 3)) for number in (1, 2, 3)]
    score = score_of(results, 3, bots=3)
    assert [score.deals.mean_place(bot).value for bot in range(3)] == [2, 2, 2]
    assert (score.draws, score.win_rate) == (3, pytest.approx(1 / 3))


@pytest.mark.parametrize(
    ("doubt", "freedom", "printed"), [(0.05, 4, 2.776), (0.05, 30, 2.042), (0.01, 9, 3.250)]
)
def test_students_t_is_as_in_the_printed_tables(doubt, freedom, printed):
    assert student_t(doubt, freedom) == pytest.approx(printed, abs=0.01)
