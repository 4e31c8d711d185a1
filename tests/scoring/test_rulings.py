import pytest

from referee.api import Action, InputError, Ruling
from referee.scoring.formats import Format, FormatKind
from referee.scoring.scoreboard import Scoreboard
from referee.scoring.series import NextGame
from tests.scoring.nights import names, night, play, scripted, table

SERIES = "round-robin-1-1"


def void(game, series=SERIES):
    return Ruling(Action.VOID, "a power cut", series, game)


def award(game, bot, series=SERIES):
    return Ruling(Action.AWARD, "agreed by both", series, game, bot)


def disqualify(bot):
    return Ruling(Action.DISQUALIFY, "plagiarism", bot=bot)


def duel(games):
    return night("ab", lambda series: games, points=2)


def test_a_void_game_is_played_again_with_its_dealer_and_the_series_may_go_on():
    scoreboard = duel("00")
    scoreboard.apply(void(2))
    (series,) = scoreboard.open_series()
    assert (series.score, series.next_game(), scoreboard.is_over) == ((1, 0), NextGame(2, 2, 1), False)
    play(scoreboard, SERIES, "11")
    assert scoreboard.is_over
    assert table(scoreboard) == [(1, "b"), (2, "a")]


def test_an_award_can_turn_a_series_and_takes_back_a_forfeit():
    scoreboard = duel("1tt")
    scoreboard.apply(award(2, "b"))
    assert scoreboard.is_over
    assert [(row.bot, row.games_won, row.forfeits) for row in scoreboard.standings()] == [
        ("b", 2, 1),
        ("a", 1, 0),
    ]


def test_awarding_a_game_that_was_not_started_undoes_the_walkover():
    scoreboard = duel("n")
    scoreboard.apply(award(1, "b"))
    assert [series.score for series in scoreboard.open_series()] == [(0, 1)]


@pytest.mark.parametrize("kind", [FormatKind.KNOCKOUT, FormatKind.SWISS])
def test_a_ruling_never_changes_the_pairings(kind):
    scoreboard = night(names(8), kind=kind)
    before = [series.pairing for series in scoreboard.series.values()]
    scoreboard.apply(void(1, before[0].id))
    assert play(scoreboard, before[0].id, "1") == []
    assert scoreboard.is_over
    assert [series.pairing for series in scoreboard.series.values()] == before


def test_a_disqualified_bot_loses_every_series_and_comes_last():
    scoreboard = night("abc", scripted(ab="010", ac="00", bc="00"), points=2)
    scoreboard.apply(disqualify("a"))
    assert [
        (row.bot, row.series_won, row.series_lost, row.games_won, row.disqualified)
        for row in scoreboard.standings()
    ] == [("b", 2, 0, 4, False), ("c", 1, 1, 2, False), ("a", 0, 2, 0, True)]
    with pytest.raises(InputError, match="already disqualified"):
        scoreboard.apply(disqualify("a"))
    with pytest.raises(InputError, match="decided by a disqualification"):
        scoreboard.apply(void(1, "round-robin-2-1"))


def test_a_disqualified_champion_loses_its_bye_and_the_final():
    scoreboard = night(names(3), kind=FormatKind.KNOCKOUT)
    scoreboard.apply(disqualify("001"))
    assert table(scoreboard) == [(1, "002"), (2, "003"), (3, "001")]
    assert scoreboard.standings()[-1].series_won == 0


def test_two_disqualified_bots_both_lose_and_play_no_more():
    scoreboard = duel("00")
    for ruling in (void(1), disqualify("a"), disqualify("b")):
        scoreboard.apply(ruling)
    assert scoreboard.is_over
    assert [(row.series_lost, row.games_won) for row in scoreboard.standings()] == [(1, 0), (1, 0)]


@pytest.mark.parametrize(
    ("ruling", "message"),
    [
        (Ruling(Action.VOID, " ", SERIES, 1), "needs a reason"),
        (Ruling(Action.VOID, "x" * 2001, SERIES, 1), "at most 2,000"),
        (Ruling(Action.VOID, "x", SERIES), "needs a game"),
        (Ruling(Action.VOID, "x", SERIES, 1, "a"), "takes no bot"),
        (Ruling(Action.AWARD, "x", SERIES, 1), "needs a bot"),
        (void(3), "has no game 3"),
        (void(1, "round-robin-1-2"), 'Did you mean "round-robin-1-1"'),
        (award(1, "a"), "has already won"),
        (award(1, "c"), "did not play"),
        (disqualify("c"), "did not play"),
    ],
)
def test_a_senseless_ruling_is_refused_and_changes_nothing(ruling, message):
    scoreboard = duel("00")
    with pytest.raises(InputError, match=message):
        scoreboard.apply(ruling)
    assert (scoreboard.series, scoreboard.rulings) == (duel("00").series, [])


def test_there_is_no_ruling_before_the_night_is_over():
    with pytest.raises(InputError, match="not played to its end"):
        Scoreboard("ab", Format(), 2).apply(disqualify("a"))
