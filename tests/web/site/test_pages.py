import pytest

from referee.league.results.queries import SeriesSummary
from referee.scoring.formats import Format, FormatKind
from referee.scoring.ratings import Rating
from referee.scoring.scoreboard import Scoreboard
from referee.web.site.pages import Axis, arrange, history_plot


def first_draw(bots, kind, **settings):
    board = Scoreboard([f"bot {seed}" for seed in range(bots)], Format(kind, **settings), 1)
    drawn = [
        SeriesSummary("1", series.pairing, (0, 0), None, "waiting", (1, 1))
        for series in board.series.values()
    ]
    return arrange(drawn, board.entrants)


def rating(elo, error):
    return Rating(elo, error, games=1, wins=1, group=1, like_next=False)


def test_a_bracket_has_room_for_byes_and_for_the_rounds_to_come():
    bracket = first_draw(5, FormatKind.KNOCKOUT).bracket
    assert [each.title for each in bracket] == ["Quarter-finals", "Semi-finals", "Final"]
    assert [series and series.pairing.bots for series in bracket[0].boards] == [
        None,
        ("bot 3", "bot 4"),
        None,
        None,
    ]
    assert bracket[0].byes == ["bot 0", "bot 1", "bot 2"]


def test_a_cross_table_has_each_leg_from_both_sides():
    cross = first_draw(3, FormatKind.ROUND_ROBIN, legs=2).cross
    assert [len(legs) for legs in cross.values()] == [2] * 6


def test_a_swiss_is_listed_by_round():
    schedule = first_draw(6, FormatKind.SWISS)
    assert [(each.title, len(each.boards)) for each in schedule.rounds] == [("Round 1", 3)]


@pytest.mark.parametrize(("elo", "error"), [(0, 0), (3, 1), (-605, 397), (2500, 9000)])
def test_an_axis_holds_each_error_bar_with_a_few_round_ticks(elo, error):
    axis = Axis.around([rating(elo, error)])
    assert axis.low <= elo - error <= elo + error <= axis.high
    assert 0 in axis.ticks
    assert len(axis.ticks) <= 7


def test_a_bot_that_joined_late_has_a_shorter_line():
    plot = history_plot({"1": {"a": rating(0, 9)}, "2": {"a": rating(5, 9), "b": rating(-5, 9)}}, ["a", "b"])
    assert [place for place, _ in plot.lines["a"]] == ["27.00%", "73.00%"]
    assert [place for place, _ in plot.lines["b"]] == ["73.00%"]
