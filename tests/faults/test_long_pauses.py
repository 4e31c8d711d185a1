"""However long a bot is paused, its gRPC server's timers cost it nothing. Here they are set short."""

import math
import time

import pytest

from referee.bots import transports
from referee.durak import Rules
from referee.table.game import Game
from referee.table.player import BotFaultError
from tests.faults.staging import AMPLE, HOST, Bystander, forfeit_in, job, moves_of, play

PAUSE = 0.6  # seconds: longer than every timer below
TIMERS = {
    "ping": ("http2.ping_timeout_ms 400",),
    "keepalive": ("keepalive_time_ms 400", "keepalive_timeout_ms 400", "keepalive_permit_without_calls 1"),
    "idle": ("max_connection_idle_ms 400",),
    "age": ("max_connection_age_ms 400", "max_connection_age_grace_ms 0"),
}


@pytest.fixture
def bots(stage):
    """By the name of their timer. They sit out each pause side by side."""
    players = {
        name: stage.player(*(f"launch set_option {option}" for option in options), "play print_request")
        for name, options in TIMERS.items()
    }
    for player in players.values():
        player.start(Rules(), AMPLE)
    yield players
    for player in players.values():
        player.stop()


def first_to_fail(bots, pauses):
    work = job()
    game = Game.of(work.header(HOST))
    for _ in range(pauses):
        time.sleep(PAUSE)
        for name, bot in bots.items():
            try:
                bot.play(game.request(), AMPLE.move_time_us)
            except BotFaultError:
                return name
    return None


def test_timers_that_run_out_in_a_pause_fail_no_call_and_repeat_none(bots, monkeypatch):
    assert first_to_fail(bots, pauses=3) is None
    assert [len(bot.tree.take_output().splitlines()) for bot in bots.values()] == [3] * len(bots)

    monkeypatch.setattr(transports, "CHANNEL_LIFE", math.inf)
    assert first_to_fail(bots, pauses=40)


def test_a_bot_that_hangs_up_after_a_pause_gets_no_second_try(stage):
    bot = stage.player("play print_request", "play-2 hang_up")
    [game] = play([bot, Bystander(lambda _: time.sleep(transports.CHANNEL_LIFE))])
    forfeit_in(game, "bad-reply")
    assert (len(moves_of(game)), game.outputs[0].count(b"\n[referee]")) == (1, 1)
    assert len(game.outputs[0].partition(b"[referee]")[0].splitlines()) == 2
