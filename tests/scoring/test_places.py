"""Standings, rulings and seasons at tables of three or more."""

from referee.api import Action, Ruling
from referee.scoring.formats import FormatKind
from referee.scoring.series import Point
from referee.scoring.standings import season_standings
from tests.scoring.nights import larger_night, night


def in_order(order):
    return lambda series: [sorted(series.bots, key=order.index).index(bot) + 1 for bot in series.bots]


def in_turn(*orders):
    """The games of each series end in these orders."""
    return lambda series: in_order(orders[len(series.games) % len(orders)])(series)


def totals(scoreboard):
    return [(row.place, row.bot, row.ahead_of) for row in scoreboard.standings()]


def test_second_place_in_a_series_counts_for_more_than_last():
    scoreboard = larger_night("abc", 3, in_turn("cba", "bca"), points=2)
    assert totals(scoreboard) == [(1, "c", 4), (2, "b", 2), (3, "a", 0)]
    second = scoreboard.standings()[1]
    assert (second.series_won, second.series_lost, second.games_won, second.games_lost) == (0, 2, 2, 4)


def test_under_not_last_only_the_durak_loses_a_game():
    scoreboard = larger_night("abc", 3, in_order("abc"), point=Point.NOT_LAST)
    assert totals(scoreboard) == [(1, "a", 4), (2, "b", 2), (3, "c", 0)]
    assert [(row.games_won, row.games_lost) for row in scoreboard.standings()] == [(8, 0), (8, 0), (0, 8)]


def test_bots_stay_level_only_if_their_places_add_up_alike():
    assert totals(larger_night("abc", 3, in_turn("abc", "acb"), points=2))[1:] == [(2, "b", 0), (2, "c", 0)]
    assert totals(larger_night("abc", 3, in_turn("abc", "acb"), points=3))[1:] == [(2, "b", 2), (3, "c", 0)]


def test_a_swiss_seats_bots_by_the_places_that_parted_them():
    scoreboard = larger_night("abcdef", 3, in_order("abefcd"), kind=FormatKind.SWISS, rounds=2)
    first_round = [series for series in scoreboard.series.values() if series.pairing.round == 1]
    assert [(series.bots, series.places) for series in first_round] == [
        (tuple("ace"), (1, 3, 2)),
        (tuple("bdf"), (1, 3, 2)),
    ]
    assert set(scoreboard.series["swiss-2-1"].bots) == set("abe")


def test_a_disqualification_moves_the_others_up_and_keeps_their_order():
    scoreboard = larger_night("abc", 3, in_turn("cba", "bca"), points=2)
    scoreboard.apply(Ruling(Action.DISQUALIFY, "why", bot="c"))
    assert scoreboard.is_over
    assert totals(scoreboard) == [(1, "b", 4), (2, "a", 2), (3, "c", 0)]


def test_a_bye_is_worth_half_a_table_and_no_series():
    rows = larger_night("abcde", 4, in_order("abcde"), kind="swiss", rounds=1).standings()
    assert [(row.bot, row.ahead_of, row.series_won) for row in rows[:2]] == [("a", 3, 1), ("e", 2, 0)]


def test_a_season_adds_up_nights_at_tables_of_any_size():
    of_two = night("abc").standings()
    of_three = larger_night("abc", 3, in_turn("cba", "bca"), points=2).standings()
    assert [row.ahead_of for row in season_standings(of_two)] == [None] * 3
    season = season_standings([*of_two, *of_three])
    assert [(row.bot, row.ahead_of) for row in season] == [("c", 4), ("b", 3), ("a", 2)]
