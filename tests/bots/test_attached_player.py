import os
import socket
import subprocess
import sys

import pytest

from referee.base.units import MILLISECOND, SECOND
from referee.bots.player import AttachedPlayer
from referee.scoring.clock import NO_CLOCK
from referee.sdk.practice import Clock
from tests.faults.staging import UNRULY_BOT, Bystander, forfeit_in, move_time, play, was_played_out
from tests.faults.unruly_bot import SECRET


@pytest.fixture
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("bot") / "s"


@pytest.fixture
def attach(path):
    """Starts a bot as its author would, and does not wait for it to listen."""
    started = []

    def attach(*script):
        environment = {**os.environ, "DURAK_SOCKET": str(path)}
        started.append(subprocess.Popen([sys.executable, UNRULY_BOT, *script], env=environment))
        return [AttachedPlayer(f"unix:{path}"), Bystander()]

    yield attach
    for process in started:
        process.kill()
        process.wait()


def test_with_no_clock_a_bot_may_stand_at_a_breakpoint(attach):
    games = play(attach("play-2 sleep 0.3", "game-over sleep 0.1"), clock=NO_CLOCK, games=2)
    assert all(map(was_played_out, games))


def test_with_a_clock_it_is_charged_wall_time(attach):
    [game] = play(attach("play-2 sleep"), clock=move_time(500))
    overrun = forfeit_in(game, "timeout").overrun
    assert overrun.charged_us == overrun.wall_us


def test_after_an_error_the_same_process_plays_the_next_game(attach):
    first, second = play(attach("play-2 fail"), games=2)
    assert forfeit_in(first, "bad-reply").grpc_status == "INTERNAL"
    assert SECRET.encode() in first.outputs[0]
    assert was_played_out(second)


@pytest.mark.parametrize("listens", [False, True])
def test_an_address_at_which_nothing_answers_is_a_no_start(path, listens):
    with socket.socket(socket.AF_UNIX) as deaf:
        if listens:
            deaf.bind(str(path))
            deaf.listen()
        clock = Clock(SECOND, 0, start_time_us=200 * MILLISECOND)
        [game] = play([AttachedPlayer(f"unix:{path}"), Bystander()], clock=clock)
    assert forfeit_in(game, "no-start").detail == "nothing answered at its address"
