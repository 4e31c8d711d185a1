import json
import random
import subprocess
import sys

import pytest

from tests.bots.submitting import folder_of

MEGABYTE = 10**6

BOT = """
import numpy as np

from referee.sdk import serve

weights = np.fromfile("weights.bin", dtype=np.uint8).reshape(-1, 1000)
assert weights.nbytes == 200 * 10**6


def choose(request):
    count = len(request.legal_moves)
    rows = np.random.default_rng(count).integers(len(weights), size=count)
    return request.legal_moves[int(np.argmax(weights[rows] @ np.ones(1000)))]


serve(choose)
"""


def referee(*arguments):
    command = [sys.executable, "-c", "from referee.cli.main import main; main()", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.network
def test_a_numpy_bot_with_200_mb_of_weights_plays_a_night_in_the_sandbox(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("REFEREE_LEAGUE", raising=False)
    files = {"bot.toml": 'run = "bot.py"\ndependencies = ["numpy"]', "bot.py": BOT}
    heavy = folder_of(tmp_path / "heavy", files | {"weights.bin": random.Random(1).randbytes(MEGABYTE) * 200})

    referee("init")
    referee("submit", heavy)
    referee("submit", "greedy", "--no-check")
    (series,) = json.loads(referee("night", "--seed", "numpy", "--json"))["series"]

    assert max(series["score"]) == 5
    assert {game["reason"] for game in series["games"]} <= {"played-out", "draw"}
    assert list(tmp_path.glob("league/bots/*/wheels/numpy-*.whl"))
