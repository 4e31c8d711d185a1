"""The mark's interval, against simulated students whose true marks are known."""

from random import Random

import pytest

from referee.scoring.marks import Interval, Scale, expected_reach, mark_of, share_of_deals
from referee.scoring.statistics import share_interval

GREEDY, SEARCH = Scale(60, 0.2, 0.6), Scale(40, 0, 0.4)


def sit(chance, shares, deals, *, by_cards=0.0, by_deal=0.0):
    """A deal's two games against each house bot, each won with its true share.

    `by_cards` is how often the cards alone decide, so that the two seats' luck is opposite. `by_deal` is how
    often a deal suits the student, or does not, in both seats and against every house bot.
    """
    results = [{} for _ in shares]
    for deal in range(deals):
        luck, kind = chance.random(), chance.random()
        for result, share in zip(results, shares, strict=True):
            first = luck if kind < by_deal else chance.random()
            second = first if kind < by_deal else 1 - first if kind > 1 - by_cards else chance.random()
            result[deal] = ((first < share) + (second < share)) / 2
    return results


def coverage(shares, deals, interval_of, trials=400, **luck):
    chance, truth = Random(1), GREEDY.points_for(shares[0]) + SEARCH.points_for(shares[1])
    marks = [interval_of(sit(chance, shares, deals, **luck)) for _ in range(trials)]
    return sum(mark.low - 1e-9 <= truth <= mark.high + 1e-9 for mark in marks) / trials


def paired(results):
    parts = zip((GREEDY, SEARCH), results, strict=True)
    return mark_of([(scale, share_of_deals(deals), deals) for scale, deals in parts])


def as_separate_games(results):
    def share(deals):
        won, games = 2 * sum(deals.values()), 2 * len(deals)
        return Interval(won / games, *share_interval(won, games))

    return mark_of([(GREEDY, share(results[0]), {}), (SEARCH, share(results[1]), {})])


def test_a_scale_is_flat_at_both_ends_and_straight_between():
    points = [GREEDY.points_for(share) for share in (0, 0.2, 0.3, 0.5, 0.6, 1)]
    assert points == pytest.approx([0, 0, 15, 45, 60, 60])


@pytest.mark.parametrize("luck", [{}, {"by_cards": 0.8}, {"by_deal": 0.8}, {"by_cards": 0.4, "by_deal": 0.3}])
def test_the_interval_holds_the_true_mark_about_95_times_in_100_however_luck_falls(luck):
    assert 0.925 <= coverage((0.4, 0.2), 100, paired, **luck) <= 0.98


@pytest.mark.parametrize(
    ("shares", "deals"),
    [((0.4, 0.2), 5), ((0.2, 0.005), 100), ((0.22, 0.02), 20), ((0.6, 0.4), 100), ((0.58, 0.38), 50)],
)
def test_and_no_less_often_with_few_deals_or_at_the_ends_of_the_scales(shares, deals):
    assert coverage(shares, deals, paired, by_cards=0.4, by_deal=0.3) >= 0.925


def test_taken_for_separate_games_the_same_results_would_be_misjudged_both_ways():
    assert coverage((0.4, 0.2), 100, as_separate_games, by_deal=0.8) < 0.85
    assert coverage((0.4, 0.2), 100, as_separate_games, by_cards=0.8) > 0.98


def test_deals_that_all_went_alike_still_leave_doubt():
    level, lost = (share_of_deals(dict.fromkeys(range(100), share)) for share in (0.5, 0))
    assert level == pytest.approx((0.5, 0.486, 0.514), abs=0.001)
    assert lost == pytest.approx((0, 0, 0.037), abs=0.001)


def test_the_forecast_is_the_reach_of_games_whose_luck_is_their_own():
    marks = [paired(sit(Random(seed), (0.4, 0.2), 100)) for seed in range(50)]
    reach = sum(mark.high - mark.low for mark in marks) / 2 / len(marks)
    assert expected_reach([GREEDY, SEARCH], 200) == pytest.approx(reach, rel=0.06)
