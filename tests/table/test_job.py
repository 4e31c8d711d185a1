from dataclasses import replace
from itertools import pairwise

import pytest

from referee.api import HostError
from referee.records.lines import Fault, encode_body
from referee.scoring.series import Reason
from referee.sdk.practice import IN_PROCESS
from referee.table.job import play_job
from referee.table.player import BotFaultError
from referee.verify.game import check_game
from tests.table.players import Scripted, series_job


def replays(job, first=None, folder=None):
    return [game.replay for game in play_job(job, [first or Scripted(), Scripted()], IN_PROCESS, folder)]


def test_a_series_goes_to_its_points_and_the_loser_deals():
    games = replays(series_job(points=5))
    winners = [game.result.winner for game in games]
    assert winners.count(winners[-1]) == 5 > winners.count(1 - winners[-1])
    for last, game in pairwise(games):
        assert (game.header.dealer, game.header.opener) == (1 - last.result.winner, last.result.winner)
    assert [check_game(game) for game in games] == [[]] * len(games)


def test_each_player_is_told_the_score_from_its_own_side():
    players = [Scripted({1: BotFaultError(Fault(Reason.CRASH))}), Scripted()]
    list(play_job(series_job(points=2), players, IN_PROCESS))
    told = [
        {request.series for request in player.requests if request.series.game_number == 2}
        for player in players
    ]
    assert told == [{(2, 0, 1, 2)}, {(2, 1, 0, 2)}]


def test_a_job_may_begin_in_mid_series():
    job = series_job(points=3)
    first, *rest = replays(job)
    resumed = replays(replace(job, run=job.run.after(first.game_result)))
    assert [(game.header.score, game.moves) for game in resumed] == [
        (game.header.score, game.moves) for game in rest
    ]


@pytest.mark.parametrize(
    ("error", "reason"), [(HostError("failed"), "void"), (BotFaultError(Fault(Reason.CRASH)), "no-start")]
)
def test_a_void_game_or_a_no_start_ends_the_job(error, reason):
    player = Scripted({0: error})
    assert [game.result.reason for game in replays(series_job(), player)] == [reason]
    assert player.stops == 1


def test_a_game_is_written_move_by_move_and_an_interruption_stops_the_players(tmp_path):
    (whole,) = replays(series_job(points=1), folder=tmp_path)
    (partial,) = tmp_path.glob("*/*.partial")
    assert partial.read_bytes() == encode_body(whole)

    player = Scripted({5: KeyboardInterrupt()})
    with pytest.raises(KeyboardInterrupt):
        replays(series_job(points=1), player, tmp_path)
    made = player.requests[-1].move_number - 1
    assert partial.read_bytes().splitlines()[1:] == encode_body(whole).splitlines()[1 : 1 + made]
    assert player.stops == 1
