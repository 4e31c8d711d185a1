from referee.scoring.formats import Format, FormatKind
from referee.scoring.scoreboard import Scoreboard
from referee.scoring.standings import Standing, cross_table, season_standings
from tests.scoring.nights import names, night, play, scripted, table


def test_the_result_among_the_tied_comes_before_game_difference():
    scoreboard = night("abcd", scripted(ab="011", ac="00", ad="00", bc="11", bd="010", cd="011"), points=2)
    assert table(scoreboard) == [(1, "b"), (2, "a"), (3, "d"), (4, "c")]
    assert [row.game_difference for row in scoreboard.standings()] == [0, 3, -2, -1]


def test_game_difference_parts_a_circle():
    scoreboard = night("abc", scripted(ab="010", bc="00", ac="011"), points=2)
    assert table(scoreboard) == [(1, "b"), (2, "a"), (3, "c")]


def test_a_true_tie_shares_its_place_and_the_next_is_left_out():
    scoreboard = night("abcd", scripted(ab="0", bc="0", ac="1", ad="0", bd="0", cd="0"))
    assert table(scoreboard) == [(1, "a"), (1, "b"), (1, "c"), (4, "d")]


def test_walkovers_ties_and_series_lost_by_both_are_counted():
    scoreboard = night("abc", scripted(ab="1n", ac="t1" + "=" * 6, bc="x"), points=2)
    assert scoreboard.standings() == [
        Standing(1, "a", series_won=1, series_lost=0, games_won=3, games_lost=2, forfeits=0, series_tied=1),
        Standing(2, "c", series_won=0, series_lost=1, games_won=1, games_lost=1, forfeits=2, series_tied=1),
        Standing(3, "b", series_won=0, series_lost=2, games_won=1, games_lost=2, forfeits=2),
    ]


def test_buchholz_comes_before_the_other_tie_breaks_of_a_swiss():
    scoreboard = night(
        "abcdef", scripted(ad="0", be="0", cf="0", ab="0", ce="1", df="0"), kind=FormatKind.SWISS, rounds=2
    )
    assert [(row.place, row.bot, row.series_won, row.buchholz) for row in scoreboard.standings()] == [
        (1, "a", 2, 2),
        (2, "b", 1, 3),
        (3, "d", 1, 2),
        (3, "e", 1, 2),
        (5, "c", 1, 1),
        (6, "f", 0, 2),
    ]


def test_for_buchholz_a_bye_is_an_opponent_with_the_bots_own_score():
    rows = night(names(3), kind=FormatKind.SWISS, rounds=1).standings()
    assert [(row.bot, row.byes, row.buchholz) for row in rows[:2]] == [("003", 1, 1), ("001", 0, 0)]


def test_a_series_in_progress_shows_its_games_from_each_side():
    scoreboard = Scoreboard("abc", Format(), 5)
    play(scoreboard, "round-robin-1-1", "110")
    series = scoreboard.series["round-robin-1-1"]
    assert cross_table([series]) == {("b", "c"): [(series, 1, 2)], ("c", "b"): [(series, 2, 1)]}
    assert scoreboard.standings()[0] == Standing(1, "c", 0, 0, games_won=2, games_lost=1, forfeits=0)


def row(bot, series_won, games_won=0):
    return Standing(1, bot, series_won, 3 - series_won, games_won, 0, 0)


ROWS = [row("steady", 2), row("steady", 2), row("steady", 2), row("late", 3), row("late", 2)]


def test_a_season_adds_up_series_won():
    assert [(one.bot, one.series_won, one.series_lost, one.nights) for one in season_standings(ROWS)] == [
        ("steady", 6, 3, 3),
        ("late", 5, 1, 2),
    ]


def test_best_nights_drops_the_worst_and_a_missed_night_is_the_first_to_go():
    assert [(one.bot, one.series_won, one.nights_dropped) for one in season_standings(ROWS, 2)] == [
        ("late", 5, 0),
        ("steady", 4, 1),
    ]


def test_game_difference_picks_among_equal_nights_and_among_equal_bots():
    rows = [row("c", 1, 5), row("b", 1, 4), row("b", 1, 7), row("a", 1, 5)]
    assert [(one.place, one.bot) for one in season_standings(rows, 1)] == [(1, "b"), (2, "a"), (2, "c")]
