"""A sample is a yardstick: its move follows from the request, and not from the bank, the time or its past."""

import os
import pickle
import subprocess
import sys

import pytest

from referee.durak import Rules
from referee.sdk.practice import Clock, play_games
from tests.command import CHECKOUT
from tests.samples.strategies import strategy_of

TABLES = [Rules(), Rules.preset("perevodnoy", players=3), Rules.preset(teams=True), Rules(players=5)]
# Here each look at a clock finds that an hour has gone.
ON_A_STALLING_HOST = """
import itertools, pickle, sys, time
for clock in ("time", "monotonic", "perf_counter", "process_time", "thread_time"):
    setattr(time, clock, itertools.count(step=3600).__next__)
    setattr(time, f"{clock}_ns", itertools.count(step=3600 * 10**9).__next__)
from bot import choose
pickle.dump([choose(request) for request in pickle.load(sys.stdin.buffer)], sys.stdout.buffer)
"""


@pytest.mark.parametrize("move_time_ms", [0, 40])
@pytest.mark.parametrize("name", ["random", "greedy", "counter", "search"])
def test_a_request_gets_the_same_move_in_any_process_order_and_load(name, move_time_ms):
    strategy, clock = strategy_of(name), Clock(move_time_ms * 1000, bank_us=60_000_000)
    games = (next(play_games(strategy, strategy_of("random"), rules=each, clock=clock)) for each in TABLES)
    decisions = [decision for game in games for decision in game.decisions(0)][::-1]
    assert len(decisions) > 50
    for hash_seed, bank_us in [("1", 0), ("2", 1000)]:
        answers = subprocess.check_output(
            [sys.executable, "-B", "-c", ON_A_STALLING_HOST],
            input=pickle.dumps([request._replace(bank_us=bank_us) for request, _ in decisions]),
            cwd=CHECKOUT / "sample_bots" / name,
            env=os.environ | {"PYTHONHASHSEED": hash_seed},
        )
        for answer, (_, move) in zip(pickle.loads(answers), decisions, strict=True):
            assert move in (answer, answer[0])
