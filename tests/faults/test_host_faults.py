"""The host misbehaves, and no bot is blamed."""

import contextlib
import multiprocessing
import os
import signal
import time

import pytest

from referee.api import Isolation
from referee.base.units import MILLISECOND, SECOND
from referee.sandbox import procfs, usage
from referee.sandbox.sandbox import Sandbox
from tests.faults.staging import (
    LINES,
    Bystander,
    Stage,
    busy_processes,
    forfeit_in,
    move_time,
    moves_of,
    play,
    was_played_out,
)
from tests.processes import is_alive, wait_until


def test_time_that_other_programs_take_is_recorded_and_not_charged(stage, core):
    with busy_processes([core] * 3, 120):
        [game] = stage.play("play-2 compute 0.1", LINES, clock=move_time(200))
    assert was_played_out(game)
    move = moves_of(game)[1]
    assert move.wall_us > 200 * MILLISECOND > move.charged_us >= 100 * MILLISECOND


@pytest.mark.parametrize("act", ["compute", "sleep"])
def test_a_busy_host_excuses_no_bot_that_is_too_slow(stage, core, act):
    bot = stage.player(f"play-2 {act} 0.6", LINES)
    with contextlib.ExitStack() as load:
        opponent = Bystander(lambda count: count == 1 and load.enter_context(busy_processes([core] * 2, 120)))
        [game] = play([bot, opponent], clock=move_time(200))
    forfeit_in(game, "timeout")


def referee_that_will_be_stopped(folder, scripts, pipe):
    with Sandbox(Isolation()) as sandbox:
        stage = Stage(sandbox, folder)
        for bot in (stage.player(*script) for script in scripts):
            opponent = Bystander(lambda count, bot=bot: count == 1 and pipe.send(bot.tree.scratch))
            pipe.send(play([bot, opponent], clock=move_time(1000))[0])


def test_a_referee_that_is_stopped_and_continued_charges_nobody(runtime):
    answers_meanwhile = ("play-3 announce_and_compute 0.3",)
    answers_later = (*answers_meanwhile, "play-3 wait_for_leave")
    scripts = (answers_meanwhile, answers_later)
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    referee = context.Process(target=referee_that_will_be_stopped, args=(runtime, scripts, theirs))
    referee.start()
    theirs.close()
    try:
        for script in scripts:
            scratch = ours.recv()
            wait_until((scratch / "thinking").exists)
            os.kill(referee.pid, signal.SIGSTOP)
            time.sleep(1.2)
            os.kill(referee.pid, signal.SIGCONT)
            if script is answers_later:
                time.sleep(0.1)
                (scratch / "leave").touch()
            game = ours.recv()
            assert was_played_out(game), script
            move = moves_of(game)[2]
            assert move.wall_us > 1.2 * SECOND > SECOND > move.charged_us, script
        referee.join()
    finally:
        referee.kill()


@pytest.fixture
def count_a_kill(tmp_path, monkeypatch):
    """Stands in for the kernel's count of the processes that it has killed for want of memory."""
    counters = tmp_path / "vmstat"
    counters.write_text("pgfault 9\noom_kill 7\n")
    monkeypatch.setattr(usage, "KERNEL_COUNTERS", str(counters))

    def count_a_kill():
        (tmp_path / "next").write_text("pgfault 9\noom_kill 8\n")
        (tmp_path / "next").replace(counters)

    return count_a_kill


def test_the_kernel_counts_its_kills_where_the_referee_looks():
    assert b"\noom_kill " in procfs.read_once(usage.KERNEL_COUNTERS)


def test_a_bot_that_the_host_kills_for_memory_voids_the_game(stage, count_a_kill):
    bot = stage.player(LINES)

    def run_out_of_memory(count):
        if count == 2:
            count_a_kill()
            os.kill(bot.tree.pid, signal.SIGKILL)
            time.sleep(0.2)  # samples are taken meanwhile

    [game] = play([bot, Bystander(run_out_of_memory)], games=2)
    assert game.replay.result.void.blame == "host-memory"


def test_so_does_a_bot_that_fails_when_the_host_has_killed_its_child(stage, count_a_kill):
    bot = stage.player("launch start_children 1", "play-2 fail")

    def run_out_of_memory(count):
        if count == 1:
            count_a_kill()
            os.kill(bot.tree.processes()[-1], signal.SIGKILL)

    [game] = play([bot, Bystander(run_out_of_memory)])
    assert game.replay.result.void.blame == "host-memory"


@pytest.mark.parametrize(
    "script",
    [("play-3 sleep 0.3", "play-6 die_of SIGKILL"), ("play-3 die_of SIGTERM",)],
    ids=["later", "otherwise"],
)
def test_a_bot_cannot_pass_its_own_death_off_as_the_hosts_doing(stage, count_a_kill, script):
    [game] = stage.play(*script, LINES, opponent=Bystander(lambda count: count == 1 and count_a_kill()))
    forfeit_in(game, "crash")


def test_the_loss_of_a_bots_supervisor_voids_the_game(stage):
    bot = stage.player()

    def kill_the_keeper(count):
        if count == 2:
            os.kill(bot.tree.keeper, signal.SIGKILL)
            wait_until(lambda: not is_alive(bot.tree.pid))

    [game] = play([bot, Bystander(kill_the_keeper)])
    assert game.replay.result.void.blame == "host"


def test_a_bug_in_the_watching_thread_voids_the_game_and_hangs_nothing(stage, monkeypatch):
    opponent = Bystander(
        lambda count: monkeypatch.setattr(usage.UsageMeter, "sample_if_due", lambda *_: 1 / 0)
    )
    [game] = stage.play("play-3 sleep", opponent=opponent)
    assert game.replay.result.void.blame == "referee"


def test_without_proc_the_clock_runs_on_wall_time(stage_for, monkeypatch):
    stage = stage_for(Isolation(enabled=False))
    monkeypatch.setattr(procfs, "is_available", lambda: False)
    monkeypatch.setattr(procfs, "entries", lambda folder: [])
    monkeypatch.setattr(procfs, "read_once", lambda path: b"")
    monkeypatch.setattr(procfs.ProcFiles, "read", lambda files, path: b"")
    [game] = stage.play("play-2 sleep 0.1", "play-3 sleep", clock=move_time(500))
    assert moves_of(game)[1].charged_us > 30 * MILLISECOND
    assert forfeit_in(game, "timeout").overrun.cpu_us == 0
