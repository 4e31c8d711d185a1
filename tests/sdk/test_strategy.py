import os
import subprocess
import sys

import pytest

from referee.api import read_replay
from referee.protocol.lines import request_line, request_text
from referee.sdk import position, request_for, serve
from tests.command import CHECKOUT, referee

SAMPLES = CHECKOUT / "sample_bots"
REQUEST = request_for(position("7D", "6D", trump_card="AS", table="9C"))
NOISY = """
import os, subprocess, sys
from referee.sdk import serve

def choose(request):
    print("take")
    os.write(1, b"stop\\n")
    subprocess.run(["/bin/echo", "attack 6C"], check=True)
    assert sys.stdin.read() == ""
    return request.legal_moves[0], "one\\ntake # \\N{BLACK HEART SUIT}"

print("loading", end="")
serve(choose, protocol="lines")
"""


def match_against_random(folder, bot, *settings):
    """One game's replay, and its logs."""
    clock = ("--set", "clock.move_time=20s", "--set", "clock.start_time=60s")
    done = referee("match", bot, "random", "--games", 1, "--seed", 1, "--out", folder, *clock, *settings)
    assert done.returncode == 0, done.stderr
    replay = read_replay(next(folder.rglob("game-1.jsonl")))
    return replay, "".join(path.read_text() for path in folder.rglob("game-1.*.log"))


def written(path, source):
    path.write_text(source)
    return path


def test_a_bot_that_is_started_by_hand_says_what_it_needs():
    env = {name: value for name, value in os.environ.items() if name != "DURAK_SOCKET"}
    words = [sys.executable, SAMPLES / "python/bot.py"]
    done = subprocess.run(words, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert done.stderr.startswith("DURAK_SOCKET is not set. Let the referee start this bot (referee check")


@pytest.mark.parametrize("name", ["random", "greedy", "counter", "search"])
def test_a_sample_answers_a_piped_line_and_loads_no_library(name):
    line = request_line(REQUEST)
    words = [sys.executable, "-B", "-X", "importtime", SAMPLES / name / "bot.py"]
    done = subprocess.run(words, input=line * 2, capture_output=True, check=True)
    assert done.stdout == b"\ndurak ready\ntake\ntake\n"
    assert b" referee.sdk\n" in done.stderr
    assert not [library for library in (b"grpc", b"protobuf", b"msgspec") if library in done.stderr]


@pytest.mark.parametrize("text", [request_text(REQUEST, "grpc"), "", "take", "[]", "{}"], ids=range(5))
def test_a_piped_line_that_is_no_request_is_refused(text):
    words = [sys.executable, "-B", SAMPLES / "greedy/bot.py"]
    done = subprocess.run(words, input=text + "\n", capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert done.stderr == (
        "That line is not a request. Make one with: referee replay FILE --request --move N --protocol lines\n"
    )


def test_the_sdk_imports_nothing_that_a_bot_is_not_given():
    script = "import sys; before = {*sys.modules}; import referee.sdk; print(*{*sys.modules} - before)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {name.partition(".")[0] for name in modules} - sys.stdlib_module_names == {"referee"}


def test_over_lines_whatever_a_strategy_prints_goes_to_its_log(tmp_path):
    replay, log = match_against_random(tmp_path / "out", written(tmp_path / "noisy.py", NOISY))
    notes = [line.note for line in replay.moves if line.seat == replay.seat_of("noisy")]
    assert replay.result.reason == "played-out"
    assert set(notes) == {"one take # ♥"}
    assert log == "loading\n" + "take\nstop\nattack 6C\n" * len(notes)


@pytest.mark.parametrize("worker", ["", "threading.Thread", "multiprocessing.Process"])
def test_over_lines_an_exception_is_a_crash_with_its_traceback_in_the_log(worker, tmp_path):
    source = (
        "import multiprocessing, threading, time\nfrom referee.sdk import serve\n"
        + (worker and f"{worker}(target=time.sleep, args=[600]).start()\n")
        + 'serve(lambda request: 1 / 0, protocol="lines")\n'
    )
    replay, log = match_against_random(tmp_path / "out", written(tmp_path / "broken.py", source))
    assert replay.result.faults[replay.seat_of("broken")].reason == "crash"
    assert "ZeroDivisionError" in log


def test_a_strategy_plays_the_same_game_over_either_protocol_and_leaves_no_log(tmp_path):
    source = (SAMPLES / "counter/bot.py").read_text().replace(', protocol="lines"', "")
    games = [
        match_against_random(tmp_path / name, bot, "--set", "rules.transfer=true")
        for name, bot in [("lines", "counter"), ("grpc", written(tmp_path / "served.py", source))]
    ]
    over_lines, over_grpc = ([line.played for line in replay.moves] for replay, _ in games)
    assert len(over_lines) > 20
    assert over_lines == over_grpc
    assert [log for _, log in games] == ["", ""]


def test_an_unknown_protocol_is_refused():
    with pytest.raises(ValueError, match='protocol must be "grpc" or "lines", and not \'line\''):
        serve(lambda request: request.legal_moves[0], protocol="line")
