import pytest

from referee.scoring.series import Batch, GameResult, NextGame, Pairing, Reason, Series
from tests.scoring.nights import after

NEW = Series(Pairing("round-robin", 1, 1, 1, ("a", "b")), points=3)


@pytest.mark.parametrize(
    ("games", "score", "winner"),
    [
        ("000", (3, 0), 0),
        ("01011", (2, 3), 1),
        ("0v0v0", (3, 0), 0),
        ("t1tt", (3, 1), 0),
        ("11n", (3, 2), 0),
        ("m", (0, 3), 1),
        ("00x", (2, 0), None),
        ("0" + "=" * 11, (1, 0), 0),
        ("01" + "=" * 10, (1, 1), None),
    ],
)
def test_a_series_ends(games, score, winner):
    assert not after(NEW, games[:-1]).is_over
    assert after(NEW, games[:-1]).winner is None
    series = after(NEW, games)
    assert (series.is_over, series.score, series.winner) == (True, score, winner)
    assert series.all_lost is ("x" in games)


@pytest.mark.parametrize(
    ("games", "due"),
    [
        ("", NextGame(1, 1, None)),
        ("v", NextGame(1, 2, None)),
        ("0", NextGame(2, 1, 1)),
        ("1", NextGame(2, 1, 0)),
        ("t", NextGame(2, 1, 1)),
        ("0vv", NextGame(2, 3, 1)),
        ("0=", NextGame(3, 1, 0)),
        ("0==", NextGame(4, 1, 1)),
    ],
)
def test_the_loser_deals_and_a_void_game_keeps_its_dealer(games, due):
    assert after(NEW, games).next_game() == due


def test_not_starting_for_a_game_that_no_longer_matters_loses_only_that_game():
    won = after(NEW, "1000")
    series = after(won.after(won.games[0]._replace(winner=None, reason=Reason.VOID)), "m")
    assert (series.score, series.winner) == ((3, 1), 0)


def test_forfeits_are_the_losers_and_both_bots_if_neither_starts():
    def forfeits(letter):
        game = after(NEW, letter).games[0]
        return [seat for seat in (0, 1) if game.is_forfeit_by(seat)]

    assert [forfeits(letter) for letter in "0=vtmx"] == [[], [], [], [1], [0], [0, 1]]


def test_a_batch_plays_a_void_game_again_and_ends_when_a_bot_does_not_start():
    batch = Batch("batch", range(1, 7, 2)).after(GameResult(1, 1, 0, None, Reason.VOID))
    assert batch.next_game() == NextGame(1, 2, None)
    batch = batch.after(GameResult(1, 2, 0, 0, Reason.CRASH))
    assert batch.next_game() == NextGame(3, 1, None)
    assert batch.after(GameResult(3, 1, 0, 0, Reason.NO_START)).next_game() is None
