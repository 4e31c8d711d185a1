"""A bot that is merely awkward plays normally."""

import dataclasses
import os
import threading

from referee.base.limits import KIB, MIB, Limits
from referee.base.units import MILLISECOND
from referee.bots.player import ProcessPlayer
from referee.durak import Rules
from referee.scoring.clock import NO_CLOCK
from tests.faults.staging import LINES, Bystander, move_time, moves_of, play, was_played_out
from tests.processes import wait_until


def test_output_is_drained_capped_and_kept_for_each_game(stage):
    limits = Limits(output=64 * KIB)
    first, second = stage.play("launch print_junk 1", "play-2 print_junk 100", limits=limits, games=2)
    assert was_played_out(first)
    assert len(first.outputs[0]) == limits.output
    assert second.outputs[0] == b""


def test_a_slow_start_is_not_charged_to_the_clock(stage):
    [game] = stage.play("launch sleep 0.4", "greet sleep 0.4", clock=move_time(200))
    assert was_played_out(game)
    assert game.replay.result.usage[0].start_us > 500 * MILLISECOND


def test_the_bank_covers_a_slow_first_move(stage):
    [game] = stage.play("play-1 compute 0.2", LINES, clock=move_time(50, bank=2000))
    assert was_played_out(game)
    assert moves_of(game)[0].charged_us >= 200 * MILLISECOND


def test_with_no_clock_a_move_is_timed_but_never_late(stage):
    [game] = stage.play("play-1 compute 0.05", LINES, clock=NO_CLOCK)
    assert was_played_out(game)
    assert moves_of(game)[0].charged_us >= 50 * MILLISECOND


def test_address_space_and_dozens_of_threads_cost_nothing(stage):
    [game] = stage.play(
        "launch reserve 2048", "launch start_threads 60", LINES, limits=Limits(memory=100 * MIB)
    )
    assert was_played_out(game)


def test_a_bot_may_sit_behind_a_shell_run_programs_and_write_files(stage):
    program = stage.program("play-1 run_a_program", "play-2 write_files 3 1", "play-3 compute 0.05")
    wrapped = dataclasses.replace(program, argv=("/bin/sh", "-c", '"$@"; exit $?', "sh", *program.argv))
    [game] = play([ProcessPlayer(stage.sandbox, wrapped, Limits()), Bystander()])
    assert was_played_out(game)
    assert b"from a child" in game.outputs[0]
    assert moves_of(game)[2].cpu_us >= 50 * MILLISECOND


def test_children_that_are_forked_in_the_middle_of_a_call_live(stage):
    [game] = stage.play("play-2 fork_and_wait 30")
    assert was_played_out(game)


def test_a_table_can_run_in_any_thread_and_leaves_no_threads_or_descriptors(stage):
    def held():
        return threading.active_count(), len(os.listdir("/proc/self/fd"))

    warm = stage.player()  # gRPC keeps descriptors of its own for as long as any channel is open
    warm.start(Rules(), move_time(1000))
    before, games = held(), []
    table = threading.Thread(target=lambda: games.extend(stage.play("play-2 exit_with 1", games=3)))
    table.start()
    table.join()
    try:
        assert len(games) == 3
        wait_until(lambda: all(now <= then for now, then in zip(held(), before, strict=True)), seconds=20)
    finally:
        warm.stop()
