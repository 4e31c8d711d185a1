"""Bots that read lines and print lines: the careful, the careless and the unruly."""

import json
import os
import sys
import textwrap

import pytest

from referee.base.limits import KIB, MIB, Limits
from referee.base.units import MILLISECOND, SECOND
from referee.bots.diagnosis import HINT
from referee.bots.player import ProcessPlayer
from referee.protocol.lines import request_line
from referee.records.lines import encode_body
from referee.sandbox.isolation import Program
from referee.sandbox.pipes import Pipes
from referee.sdk.practice import Clock
from referee.table.game import requests_in
from tests.faults.staging import AMPLE, Bystander, forfeit_in, move_time, moves_of, play, was_played_out

SCRIPT = """
import json, os, sys, time
def say(*words, **options): print(*words, **options, flush=True)
{start}
for line in sys.stdin:
    request = json.loads(line)
    move = request.get("legal_moves", ["ok"])[0]
{turn}
"""
QUICK = move_time(200)


@pytest.fixture
def bot(stage, tmp_path):
    """`turn` is what it does with each `request`, whose first legal move is `move`."""

    def bot(turn="say(move)", start='say("durak ready")', limits=None):
        (tmp_path / "bot.py").write_text(SCRIPT.format(start=start, turn=textwrap.indent(turn, "    ")))
        command = (os.path.realpath(sys.executable), "-IS", "bot.py")
        return ProcessPlayer(
            stage.sandbox, Program(command, tmp_path, (sys.base_prefix,)), limits or Limits()
        )

    return bot


def game_of(player, **settings):
    return play([player, Bystander()], **settings)[0]


def hint_in(game):
    return game.outputs[0].decode().partition(HINT)[2]


def test_it_plays_a_grpc_bot_and_reads_the_requests_that_the_replay_gives(stage, bot):
    games = play([bot("sys.stderr.write(line); say(move, '# my', 'note')"), stage.player()], games=2)
    assert all(map(was_played_out, games))
    assert games[1].replay.result.usage[0].start_us is None
    for game in games:
        assert {line.note for line in moves_of(game)} == {"my note"}
        sent = [request_line(request) for seat, request in requests_in(game.replay) if seat == 0]
        assert game.outputs[0] == b"".join(sent)


@pytest.mark.parametrize(
    ("start", "turn"),
    [
        (r'say("\ufeffDurak Ready\r")', r'say("  " + move.upper() + " \r")'),
        ('say("loading"); say("durak ready")', 'say(move.replace(" T", " 10").lower())'),
        ('say("durak ready")', 'say(move.replace("H", "♥"), end=""); time.sleep(0.001); say()'),
        ('say("durak ready"); say("Your move: ", end="")', 'say(move); say("Your move: ", end="")'),
        ('say("durak ready"); sys.stdin = open("/dev/stdin")', "say(move)"),
    ],
)
def test_other_spellings_and_habits_simply_work(bot, start, turn):
    assert was_played_out(game_of(bot(turn, start)))


def test_a_bot_whose_output_does_not_block_loses_no_line(bot):
    """As Node's does not."""
    start = (
        "os.set_blocking(1, False)\nfor word in ('a', 'b', 'durak ready'): os.write(1, f'{word}\\n'.encode())"
    )
    turn = "for word in ('c', 'd', 'e', move): os.write(1, f'{word}\\n'.encode())"
    game = game_of(bot(turn, start))
    assert was_played_out(game)
    assert game.outputs[0] == b"a\nb\n" + b"c\nd\ne\n" * len(moves_of(game))


def test_other_lines_go_to_the_log_and_never_into_the_replay(bot):
    game = game_of(bot('say("attacking with", "x" * 70_000, "take"); say("sure\\n" + move + "\\ndone")'))
    assert was_played_out(game)
    assert game.outputs[0].startswith(b"attacking with " + b"x" * 70_000 + b" take\nsure\ndone\n")
    assert b"sure" not in encode_body(game.replay)


@pytest.mark.parametrize(
    "turn",
    [
        "say(move); say('stop # stale')",
        "say(move + '\\nstop # stale')",
        "say(move); say('stop # stale'); say('stop # stale'); say('stop # stale')",
        "time.sleep(0.002); say(move); time.sleep(0.002); say('stop # stale')",
    ],
)
def test_a_move_printed_early_or_twice_never_answers_a_later_request(bot, turn):
    game = game_of(bot(turn, start='say("durak ready"); say("stop # stale")'))
    assert was_played_out(game)
    assert not any(line.note for line in moves_of(game))
    assert b"stop # stale\n" in game.outputs[0]


def test_pipes_that_keep_no_order_serve_a_careful_bot_but_pass_a_stale_move(bot, monkeypatch):
    monkeypatch.setattr(Pipes, "keep_order", lambda *_: None)
    assert was_played_out(game_of(bot()))
    forfeit_in(game_of(bot("say(move); time.sleep(0.05); say('stop')")), "illegal-move")


def test_a_move_that_comes_after_its_timeout_is_not_played_in_the_next_game(bot):
    late = bot("time.sleep(0.3 * (request['series']['game_number'] == 1)); say(move)")
    first, second = play([late, Bystander()], clock=QUICK, games=2)
    forfeit_in(first, "timeout")
    assert was_played_out(second)


@pytest.mark.parametrize(
    ("turn", "hint"),
    [
        ("print(move)", "flush standard output"),
        ("sys.stdin.read()", "waiting for more input"),
        ("say(move, end='')", "has no newline"),
        ("say(json.dumps(move))", "without quotes"),
        ("say(move); time.sleep(60)", "had not read its request"),
        ("say(move); os.close(0); time.sleep(60)", "had not read its request"),
    ],
)
def test_a_beginners_timeout_is_explained_in_the_log(bot, turn, hint):
    game = game_of(bot(turn), clock=QUICK)
    forfeit_in(game, "timeout")
    assert hint in hint_in(game)


@pytest.mark.parametrize(
    ("start", "manifest", "hint"),
    [
        ('print("durak ready")', "", "flush standard output"),
        ('say("durak ready", file=sys.stderr)', "", "went to standard error"),
        ("", "", "Or is it a gRPC server?"),
        ("", 'run = "bot.py"\nprotocol = "Lines"', 'It did not greet. Print the line "durak ready"'),
        ("", 'run = "bot.py"\nprotocol = "grpc"', "None of its files mentions DURAK_SOCKET"),
    ],
)
def test_a_greeting_that_does_not_come_is_explained_in_the_log(bot, tmp_path, start, manifest, hint):
    (tmp_path / "bot.toml").write_text(manifest)
    game = game_of(bot(start=start), clock=Clock(SECOND, 0, start_time_us=300 * MILLISECOND))
    forfeit_in(game, "no-start")
    assert hint in hint_in(game)
    assert not (manifest and "Or is it" in hint_in(game))


def test_debugging_that_begins_with_a_moves_word_is_a_bad_reply_whose_text_stays_private(bot):
    game = game_of(bot("say('attack plan: secret')"))
    assert forfeit_in(game, "bad-reply").reply == "wrong-shape"
    assert 'It answered "attack plan: secret"' in hint_in(game)
    assert b"secret" not in encode_body(game.replay)


def test_a_bot_that_answers_once_and_ends_is_told_to_keep_answering(bot):
    game = game_of(bot("say(move); break"))
    assert forfeit_in(game, "crash").exit_status == 0
    assert len(moves_of(game)) == 1
    assert "keep answering" in hint_in(game)


def test_a_reply_and_the_log_are_bounded(bot):
    too_long = game_of(bot("say(move, '#', 'x' * 70_000, end=''); time.sleep(60)"))
    assert forfeit_in(too_long, "bad-reply").reply == "too-large"
    limits = Limits(output=64 * KIB)
    noisy = game_of(bot(f"say('x' * {4 * MIB} * (request['move_number'] < 3)); say(move)", limits=limits))
    assert was_played_out(noisy)
    assert len(noisy.outputs[0]) == limits.output


def test_a_bot_that_floods_and_never_reads_times_out(bot):
    flood = 'say("durak ready")\nfor _ in range(10**6): say("take\\n" * 500)'
    forfeit_in(game_of(bot(start=flood), clock=move_time(50)), "timeout")


def test_a_request_that_is_longer_than_the_pipe_arrives_whole(stage, tmp_path):
    pipes, output = Pipes(), b""
    with stage.sandbox.start(Program(("/bin/cat",), tmp_path), Limits(), pipes):
        pipes.send(line := b"x" * 200_000 + b"\n")
        while not output.endswith(b"\n"):
            output += pipes.receive()[0]
    pipes.close()
    assert output == line


@pytest.mark.parametrize("greeting", ["durak ready", "durak ready game-over"])
def test_only_a_bot_that_asks_is_told_of_a_games_end(bot, greeting):
    turn = "if 'outcome' in request: say(line, end='', file=sys.stderr)\nsay(move)"
    first, second = play([bot(turn, f"say({greeting!r})"), Bystander()], clock=AMPLE, games=2)
    assert was_played_out(second)
    assert second.replay.result.usage[0].start_us is None
    if greeting.endswith("game-over"):
        outcome = "OUTCOME_WIN" if first.replay.result.winner == 0 else "OUTCOME_LOSS"
        assert json.loads(first.outputs[0])["outcome"] == outcome
    else:
        assert first.outputs[0] == b""
