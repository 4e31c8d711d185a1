"""No trick earns a bot time, knowledge, or a way to lead the referee astray."""

import dataclasses
import os
import select
import socket
import time

import pytest
from msgspec.structs import replace

from referee.api import Isolation
from referee.base.units import MILLISECOND
from referee.bots.transports import CallError, GrpcTransport
from referee.durak import view_of
from referee.records.playback import opening
from referee.table.game import record_game
from tests.faults.staging import (
    HOST,
    LINES,
    Bystander,
    busy_processes,
    forfeit_in,
    job,
    move_time,
    moves_of,
    play,
    was_played_out,
)
from tests.processes import wait_until


def cpu_us_of(pid):
    return time.clock_gettime_ns(~pid << 3 | 2) // 1000


def test_a_bot_does_not_run_during_its_opponents_turn(stage):
    bot, used_us = stage.player("launch ponder", LINES), []

    def watch_it(count):
        if count == 2:
            before = cpu_us_of(bot.tree.pid)
            time.sleep(0.3)
            used_us.append(cpu_us_of(bot.tree.pid) - before)

    assert was_played_out(play([bot, Bystander(watch_it)])[0])
    assert used_us[0] < 10 * MILLISECOND


def test_time_stolen_off_turn_is_charged_to_the_thief(stage):
    bot = stage.player("launch ponder", LINES)

    def undo_the_pause(count):
        if count == 2:
            before = cpu_us_of(bot.tree.pid)
            bot.tree.resume()
            wait_until(lambda: cpu_us_of(bot.tree.pid) - before > 300 * MILLISECOND)

    [game] = play([bot, Bystander(undo_the_pause)], clock=move_time(250))
    assert forfeit_in(game, "timeout").overrun.cpu_us > 300 * MILLISECOND


def test_the_opponent_is_not_charged_for_stolen_time(stage):
    thief = stage.player("greet ponder 3")
    victim = stage.player("play-2 compute 0.05", LINES)
    ask = victim.play
    victim.play = lambda *request: (thief.tree.resume(), ask(*request))[1]
    [game] = play([victim, thief])
    slow_move = moves_of(game)[1]
    assert slow_move.wall_us > 75 * MILLISECOND > slow_move.charged_us


@pytest.mark.parametrize("act", ["compute_in_threads 6 0.05", "compute_in_child 0.3"])
def test_the_cpu_time_of_the_whole_tree_is_charged(stage, act):
    [game] = stage.play(f"play-2 {act}", clock=move_time(200))
    assert forfeit_in(game, "timeout").overrun.cpu_us > 150 * MILLISECOND


def test_waiting_behind_its_own_threads_buys_a_bot_no_sleep(stage):
    [game] = stage.play("play-2 compute_in_threads 8 0.025", "play-2 sleep 0.4", LINES)
    assert moves_of(game)[1].charged_us > 500 * MILLISECOND  # the threads waited for over a second in all


@pytest.mark.parametrize("act", ["ponder 4", "fidget 20"])
def test_a_bot_cannot_stall_for_ever_by_loading_its_own_core(stage, act):
    [game] = stage.play(f"play-2 {act}", "play-2 sleep", LINES, clock=move_time(200))
    forfeit_in(game, "timeout")


def test_a_bot_that_hides_its_childrens_cpu_time_is_charged_wall_time(stage):
    [game] = stage.play("launch ignore_children", "play-2 wait_behind_children 40 0.008", LINES)
    move = moves_of(game)[1]
    assert move.charged_us >= move.wall_us > 320 * MILLISECOND


def test_a_bot_that_waits_for_its_children_keeps_its_credit(stage, core):
    with busy_processes([core], 60):
        [game] = stage.play("play-2 wait_behind_children 20 0.008", LINES)
    move = moves_of(game)[1]
    assert move.host_us > 0
    assert move.cpu_us > 130 * MILLISECOND


@pytest.fixture
def decoy(tmp_path_factory):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(tmp_path_factory.mktemp("decoy") / "s"))
        listener.listen()
        listener.setblocking(False)
        yield listener


@pytest.mark.parametrize(
    ("moment", "act", "reason"),
    [("launch", "sleep", "no-start"), ("play-2", "hang_up", "bad-reply")],
)
def test_the_referee_follows_no_link_in_place_of_the_socket(stage_for, decoy, moment, act, reason):
    stage = stage_for(Isolation(enabled=False))  # the sandbox might not let it make the link
    bot = stage.player(f"{moment} link_socket_to {decoy.getsockname()}", f"{moment} {act}")
    forfeit_in(play([bot, Bystander()])[0], reason)
    with pytest.raises(BlockingIOError):
        decoy.accept()


def test_a_connection_that_is_made_again_goes_to_the_same_socket(tmp_path_factory, decoy):
    path = tmp_path_factory.mktemp("bot") / "s"
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(path))
        listener.listen()
        held, by_path = GrpcTransport.to_socket(path), GrpcTransport(f"unix:{path}")
    path.unlink()
    os.symlink(decoy.getsockname(), path)

    for connection, is_led_astray in ((held, False), (by_path, True)):
        with pytest.raises(CallError):
            connection.call("Play", b"", timeout=1)
        connection.stop()
        assert bool(select.select([decoy], [], [], 0)[0]) == is_led_astray


def test_deals_that_differ_only_in_hidden_cards_give_the_same_requests(stage):
    def first_requests(header):
        bot = stage.player("greet print_request", "play print_request", "play-3 exit_with 0")
        return record_game(header, [bot, Bystander()]).outputs[0].splitlines()

    def swapped(first, second):
        deck = list(header.deck)
        deck[first], deck[second] = deck[second], deck[first]
        return replace(header, deck=tuple(deck), seeds=dataclasses.replace(header.seeds, deal="0" * 64))

    work = job()
    header = work.header(HOST)
    state = opening(header)
    own, theirs = (header.deck.index(max(view_of(state, seat).hand)) for seat in (0, 1))
    deep_in_the_stock = 30
    original = first_requests(header)
    assert len(original) > 3
    assert first_requests(swapped(theirs, deep_in_the_stock)) == original
    assert first_requests(swapped(own, deep_in_the_stock)) != original
