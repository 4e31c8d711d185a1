from referee.scoring.standings import Standing, season_standings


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
