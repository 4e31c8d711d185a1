import math
from itertools import pairwise, permutations

import pytest

from benchmarks.statistics_check import false_distinctions, rating_coverage
from referee.scoring.formats import Format, FormatKind
from referee.scoring.ratings import caveats, finishes_of, rate


def test_two_bots_get_the_textbook_difference_and_error():
    ratings = rate("ab", {("a", "b"): 7500, ("b", "a"): 2500})
    assert ratings["a"].elo == pytest.approx(200 * math.log10(3), rel=1e-3)
    assert ratings["b"].elo == pytest.approx(-ratings["a"].elo)
    error_of_lead = 1.96 * 400 / math.log(10) / math.sqrt(10_000 * 0.75 * 0.25)
    assert ratings["a"].error == pytest.approx(error_of_lead / 2, rel=1e-3)
    assert caveats(ratings) == []


def test_ratings_do_not_depend_on_the_order_of_bots_or_games():
    wins = {("a", "b"): 5, ("b", "a"): 2.5, ("b", "c"): 5, ("c", "a"): 1}
    forwards, backwards = rate("abc", wins), rate("cba", dict(reversed(wins.items())))
    for bot in "abc":
        assert (forwards[bot].elo, forwards[bot].error) == pytest.approx(
            (backwards[bot].elo, backwards[bot].error)
        )


def test_neighbours_are_judged_by_their_difference_and_not_by_overlapping_intervals():
    # Few games tie `c` to the others, which makes every interval wide.
    ratings = rate("abc", {("a", "b"): 600, ("b", "a"): 400, ("b", "c"): 2, ("c", "b"): 1})
    assert ratings["a"].elo - ratings["b"].elo < ratings["a"].error
    assert [rating.like_next for rating in ratings.values()] == [False, True, False]


@pytest.mark.parametrize("games", [1, 5, 1_000_000])
def test_a_ladder_of_sweeps_stays_finite_and_in_order(games):
    bots = [f"bot {number}" for number in range(30)]
    ratings = rate(bots, dict.fromkeys(pairwise(bots), games))
    assert all(abs(rating.elo) < 50_000 and 0 < rating.error < 5_000 for rating in ratings.values())
    assert all(upper.elo > lower.elo for upper, lower in pairwise(ratings.values()))
    assert caveats(ratings) == [
        "bot 0 lost no game, so may be much stronger than rated.",
        "bot 29 won no game, so may be much weaker than rated.",
    ]


def test_groups_that_never_met_are_rated_apart():
    wins = {("a", "b"): 900, ("b", "a"): 100, ("c", "d"): 900, ("d", "c"): 100}
    ratings = rate("abcd", wins)
    assert [rating.group for rating in ratings.values()] == [1, 1, 2, 2]
    assert [rating.like_next for rating in ratings.values()] == [False, True, False, False]
    assert ratings["c"].error == pytest.approx(
        rate("ab", {("a", "b"): 900, ("b", "a"): 100})["a"].error, 0.01
    )
    assert caveats(ratings) == [
        "The bots fall into 2 groups that no game connects. Compare only within a group."
    ]


def test_a_bot_without_games_has_no_rating():
    assert rate("ab", {("a", "b"): 0}) == {}
    assert list(rate("abc", {("a", "c"): 1, ("a", "b"): 0})) == ["a", "c"]


def test_a_long_list_of_names_is_cut_short():
    ratings = rate("zabcdefg", {("z", bot): 1 for bot in "abcdefg"})
    assert caveats(ratings)[1].startswith("a, b, c, d, e and 2 others won no game")


def test_the_intervals_cover_the_true_ratings_95_times_in_100():
    assert 0.925 < rating_coverage(6, 200, Format(), nights=1, leagues=150).share < 0.975


def test_the_intervals_also_hold_after_a_swiss_between_like_bots():
    assert rating_coverage(24, 100, Format(FormatKind.SWISS), nights=1, leagues=12).share > 0.92


def test_equal_bots_are_seldom_told_apart():
    assert 0.015 < false_distinctions(4, leagues=300).share < 0.09


def test_games_of_four_give_back_the_strengths_that_made_them():
    odds = {"a": 8, "b": 4, "c": 2, "d": 1}
    finishes = {
        order: 1e6
        * math.prod(odds[bot] / sum(map(odds.get, order[place:])) for place, bot in enumerate(order))
        for order in permutations(odds)
    }
    elos = [rating.elo for rating in rate("abcd", finishes).values()]
    assert elos == pytest.approx([step * 400 * math.log10(2) for step in (1.5, 0.5, -0.5, -1.5)], abs=0.1)


def test_a_shared_place_is_spread_over_the_orders_that_fit_it():
    assert finishes_of("ab", [(1, 1), (2, 1)]) == {("a", "b"): 0.5, ("b", "a"): 1.5}
    assert finishes_of("abc", [(3, 1, 1)]) == {("b", "c", "a"): 0.5, ("c", "b", "a"): 0.5}


def test_a_bot_that_is_always_second_of_three_is_rated_in_the_middle_with_no_caveat():
    ratings = rate("abc", finishes_of("cab", [(3, 1, 2)] * 6))
    assert [(bot, one.games, one.wins) for bot, one in ratings.items()] == [
        ("a", 6, 6),
        ("b", 6, 3),
        ("c", 6, 0),
    ]
    assert [note.split(",")[0] for note in caveats(ratings)] == ["a lost no game", "c won no game"]


@pytest.mark.parametrize(("sides", "bots", "leagues"), [(3, 7, 50), (4, 5, 90), (5, 7, 40)])
def test_the_intervals_cover_at_larger_tables_too(sides, bots, leagues):
    assert 0.92 < rating_coverage(bots, 200, Format(), 1, leagues, sides).share < 0.98
