"""Limits hold over a bot's whole tree, by what it really uses, and from its first moment."""

import pytest

from referee.base.limits import MIB, Limits
from tests.faults.staging import LINES, forfeit_in, was_played_out

TIGHT = Limits(memory=80 * MIB, processes=40, scratch=4 * MIB)


def excess_after(stage, act, reason, moment="play-2", transport=(LINES,)):
    [game] = stage.play(f"{moment} {act}", f"{moment} sleep", *transport, limits=TIGHT)
    excess = forfeit_in(game, reason).excess
    assert excess.used > getattr(TIGHT, excess.limit)
    return excess


@pytest.mark.parametrize("act", ["allocate 100", "allocate_shared 100"])
def test_a_bot_that_passes_its_memory_limit_forfeits(stage, act):
    assert excess_after(stage, act, "memory").limit == "memory"


def test_the_children_of_a_grpc_servers_thread_count_too(stage):
    assert excess_after(stage, "allocate_in_children 4 25", "memory", transport=()).limit == "memory"


def test_the_same_bot_plays_on_under_a_higher_limit_and_its_peak_is_recorded(stage):
    [game] = stage.play("play-2 allocate 100", LINES)
    assert was_played_out(game)
    assert 100 * MIB < game.replay.result.usage[0].peak_memory < 160 * MIB


def test_pages_that_forks_share_count_once(stage):
    [game] = stage.play(
        "launch allocate 30", "launch start_children 6", "play-2 sleep 0.2", LINES, limits=TIGHT
    )
    assert was_played_out(game)
    assert game.replay.result.usage[0].peak_memory > 30 * MIB


@pytest.mark.parametrize("act", ["start_threads 50", "start_children 50"])
def test_a_bot_that_starts_too_many_threads_or_processes_forfeits(stage, act):
    limits = Limits(processes=40)
    [game] = stage.play(f"play-2 {act}", "play-2 sleep", LINES, limits=limits)
    assert forfeit_in(game, "over-limit").excess.limit == "processes"


@pytest.mark.parametrize(
    "act",
    [
        "write_files 6 1",
        "write_files 1 6",
        "write_files 1500 0",
        "write_deleted_files 6 1",
        "map_deleted_files 6 1",
    ],
)
def test_a_bot_that_fills_its_scratch_space_forfeits(stage, act):
    assert excess_after(stage, act, "over-limit").limit == "scratch"


@pytest.mark.parametrize("act", ["nest_folders 30", "park_deleted_file"])
def test_scratch_space_that_cannot_be_measured_counts_as_full(stage, act):
    assert excess_after(stage, act, "over-limit").limit == "scratch"


@pytest.mark.parametrize(
    ("act", "limit"),
    [("allocate 100", "memory"), ("start_threads 50", "processes"), ("write_deleted_files 2 3", "scratch")],
)
def test_limits_hold_before_the_bot_listens(stage, act, limit):
    assert excess_after(stage, act, "no-start", moment="launch").limit == limit
