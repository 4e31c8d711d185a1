"""A bot plays badly: it forfeits with the right reason and evidence, and the series goes on."""

import os
import signal

import pytest

from referee.base.limits import Limits
from referee.base.units import MILLISECOND, SECOND
from referee.bots.player import ProcessPlayer
from referee.records.lines import encode_body
from referee.sandbox.isolation import Program
from referee.scoring.series import Pairing, Series
from referee.sdk.practice import Clock
from tests.faults.staging import (
    LINES,
    Bystander,
    forfeit_in,
    move_time,
    moves_of,
    play,
    was_played_out,
)
from tests.faults.unruly_bot import SECRET

QUICK_START = Clock(SECOND, 0, start_time_us=200 * MILLISECOND)


def shell(stage, command, folder):
    return ProcessPlayer(stage.sandbox, Program(("/bin/sh", "-c", command), folder), Limits())


@pytest.mark.parametrize("act", ["sleep", "compute", "freeze"])
def test_a_bot_that_never_answers_times_out_once_its_time_is_gone(stage, act):
    [game] = stage.play(f"play-2 {act}", clock=move_time(100, bank=100))
    fault = forfeit_in(game, "timeout")
    assert fault.overrun.allowed_us == 200 * MILLISECOND
    assert 200 * MILLISECOND < fault.overrun.charged_us < SECOND
    assert fault.sent is None


def test_a_late_answer_is_never_played_and_the_bot_starts_afresh(stage):
    games = stage.play("play-3 sleep 1", clock=move_time(150), games=2)
    for game in games:
        forfeit_in(game, "timeout")
        assert len(moves_of(game)) == 2
        assert game.replay.result.usage[0].start_us


def test_the_bank_pays_for_slow_moves_until_it_is_empty(stage):
    [game] = stage.play("play compute 0.15", LINES, clock=move_time(50, bank=290))
    assert len(moves_of(game)) == 2
    assert forfeit_in(game, "timeout").overrun.allowed_us <= 140 * MILLISECOND


@pytest.mark.parametrize(("act", "words"), [("play_card_it_lacks", "hold"), ("defend_too_low", "beat")])
def test_an_illegal_move_is_given_with_the_rule_that_it_breaks(stage, act, words):
    fault = forfeit_in(stage.play(f"play {act}")[0], "illegal-move")
    assert fault.sent.card
    assert fault.rule
    assert words in fault.detail


@pytest.mark.parametrize(
    ("act", "problem", "status"),
    [
        ("send_nothing", "no-move", None),
        ("send_unknown_enum", "unknown-enum", None),
        ("send_garbage", "garbage", None),
        ("send_huge_reply", "too-large", "RESOURCE_EXHAUSTED"),
        ("fail DEADLINE_EXCEEDED", "grpc-error", "DEADLINE_EXCEEDED"),
        ("fail UNIMPLEMENTED", "grpc-error", "UNIMPLEMENTED"),
        ("hang_up", "grpc-error", "UNAVAILABLE"),
    ],
)
def test_a_bad_reply_is_named(stage, act, problem, status):
    fault = forfeit_in(stage.play(f"play {act}")[0], "bad-reply")
    assert (fault.reply, fault.grpc_status) == (problem, status)


@pytest.mark.parametrize("act", ["fail", "exit_with 3"])
def test_a_bots_own_words_go_to_its_log_and_not_into_the_replay(stage, act):
    [game] = stage.play(f"play {act}")
    assert SECRET.encode() in game.outputs[0]
    assert SECRET.encode() not in encode_body(game.replay)


@pytest.mark.parametrize(
    ("act", "status", "signal_name"),
    [("exit_with 0", 0, None), ("exit_with 137", 137, None), ("die_of SIGKILL", None, "SIGKILL")],
)
def test_a_bot_that_dies_on_its_turn_crashes(stage, act, status, signal_name):
    fault = forfeit_in(stage.play(f"play-2 {act}")[0], "crash")
    assert (fault.exit_status, fault.signal) == (status, signal_name)


def test_a_bot_that_is_killed_off_its_turn_crashes_and_plays_the_next_game(stage):
    bot = stage.player()
    killer = Bystander(lambda count: count == 2 and os.kill(bot.tree.pid, signal.SIGKILL))
    first, second = play([bot, killer], games=2)
    assert forfeit_in(first, "crash").signal == "SIGKILL"
    assert was_played_out(second)


@pytest.mark.parametrize("moment", ["launch", "greet"])
def test_a_bot_that_exits_while_starting_is_a_no_start_with_its_status(stage, moment):
    [game] = stage.play(f"{moment} exit_with 4", games=3)
    fault = forfeit_in(game, "no-start")
    assert (fault.exit_status, fault.overrun) == (4, None)
    assert SECRET.encode() in game.outputs[0]


@pytest.mark.parametrize("script", ["launch listen_deafly", "greet sleep"])
def test_a_bot_that_listens_but_is_never_ready_is_a_no_start(stage, script):
    [game] = stage.play(script, clock=Clock(SECOND, 0, start_time_us=700 * MILLISECOND))
    assert forfeit_in(game, "no-start").overrun.allowed_us == 700 * MILLISECOND


@pytest.mark.parametrize(("opponent_starts", "score"), [(True, (0, 5)), (False, (0, 0))])
def test_a_bot_that_never_listens_loses_the_series_in_one_start_limit(
    stage, tmp_path, opponent_starts, score
):
    series = Series(Pairing("round-robin", 1, 1, 1, ("first", "second")), points=5)
    opponent = Bystander() if opponent_starts else shell(stage, "sleep 60", tmp_path)
    [game] = play([shell(stage, "sleep 60", tmp_path), opponent], clock=QUICK_START, games=5, run=series)
    assert game.replay.result.faults[0].overrun.allowed_us == QUICK_START.start_time_us
    series = series.after(game.replay.game_result)
    assert (series.is_over, series.score, series.all_lost) == (True, score, not opponent_starts)


def test_an_error_in_the_greeting_is_only_logged(stage):
    [game] = stage.play("greet fail")
    assert was_played_out(game)
    assert b"Greet failed with INTERNAL" in game.outputs[0]


@pytest.mark.parametrize(("act", "is_restarted"), [("fail", False), ("sleep", True), ("exit_with 1", True)])
def test_a_finished_game_stands_whatever_happens_in_the_game_over_call(stage, act, is_restarted):
    first, second = stage.play(f"game-over {act}", clock=move_time(200, bank=5000), games=2)
    assert was_played_out(first)
    assert was_played_out(second)
    assert (second.replay.result.usage[0].start_us is not None) == is_restarted
