"""However a night is stopped, it ends as an unbroken one does. REFEREE_TEST_KILLS sets how many kills."""

import contextlib
import errno
import os
import random
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from referee.api import HostError, League, abandon_night, play_night, read_replay
from referee.league.nights import play
from tests.base.test_errors import full_database_error
from tests.command import command_line, referee
from tests.league.staging import assert_verifies, games_in, index_of, make_league, replays_in, stop_after
from tests.processes import descendants, is_alive, table_processes, wait_until

KILLS = int(os.environ.get("REFEREE_TEST_KILLS", "2"))
SEEDS_COUNT = "[season]\ncounts = true\n"


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    """A league before its night, and the games and the index after it."""
    folder = tmp_path_factory.mktemp("unbroken")
    league = make_league(folder / "after", "greedy", "random", "counter", points=3, settings=SEEDS_COUNT)
    shutil.copytree(league.folder, folder / "before", symlinks=True)
    return folder / "before", games_in(play_night(league, seed="s").folder), index_of(league)


@pytest.fixture
def league(unbroken, tmp_path):
    return League(shutil.copytree(unbroken[0], tmp_path / "league", symlinks=True))


@contextlib.contextmanager
def running_night(league, **streams):
    """Afterwards none of the processes in the yielded set, and no scratch folder, may be left."""
    # Short, or the sandbox would not put its sockets there.
    with tempfile.TemporaryDirectory(dir="/tmp") as temporary:
        night = subprocess.Popen(
            command_line("night", "--seed", "s", "--league", league.folder),
            env=os.environ | {"TMPDIR": temporary},
            **{"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL} | streams,
        )
        started = set()
        with night:
            try:
                yield night, started
                night.wait(120)
            finally:
                night.kill()
        wait_until(lambda: not any(map(is_alive, started)) and not any(Path(temporary).iterdir()), seconds=30)


def files(league, pattern):
    return list(league.nights_folder.glob(f"*/*/{pattern}"))


def assert_ends_as_unbroken(league, unbroken):
    finished = {path: path.read_bytes() for path in files(league, "*.jsonl")}
    outcome = referee("night", "--resume", "--league", league.folder)
    assert outcome.returncode == 0 or "no unfinished night" in outcome.stderr, outcome.stderr
    if not league.night_folders():
        play_night(league, seed="s")
    _, games, index = unbroken
    assert games_in(league.night_folder()) == games
    assert all(path.read_bytes() == content for path, content in finished.items())
    assert [row[1:] for row in index_of(league)[-1]] == [row[1:] for row in index[-1]]  # the standings
    assert not files(league, "*.partial")
    assert_verifies(league.folder)


@pytest.mark.parametrize("moment", range(KILLS))
def test_killing_the_referee_or_a_table_at_a_random_moment_changes_nothing(league, unbroken, moment):
    chance = random.Random(moment)
    with running_night(league) as (night, started):
        games = chance.randrange(len(unbroken[1]) + 1)
        wait_until(lambda: len(files(league, "*.jsonl")) >= games)
        time.sleep(chance.uniform(0, 0.1 if games else 1))
        started.update(descendants(night.pid))
        tables = table_processes(night.pid)
        if moment % 2 and tables:
            with contextlib.suppress(ProcessLookupError):
                os.kill(chance.choice(tables), signal.SIGKILL)
            assert night.wait(120) == 0
        else:
            night.kill()
    assert_ends_as_unbroken(league, unbroken)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=lambda stop: stop.name)
def test_a_night_that_is_told_to_stop_says_how_to_go_on(league, unbroken, stop):
    def heed_signals():  # a shell may have started the tests with them ignored
        signal.signal(stop, signal.SIG_DFL)

    with running_night(league, stderr=subprocess.PIPE, preexec_fn=heed_signals) as (night, started):
        wait_until(lambda: files(league, "*.partial"))
        started.update(descendants(night.pid))
        night.send_signal(stop)
        assert b"referee night --resume" in night.stderr.read()
    assert night.returncode == 128 + stop
    if stop is signal.SIGINT:
        assert_ends_as_unbroken(league, unbroken)


def test_a_night_whose_output_is_closed_can_be_resumed(league, unbroken):
    with running_night(league, stderr=subprocess.PIPE, stdout=subprocess.PIPE) as (night, started):
        night.stderr.readline()
        started.update(descendants(night.pid))
        night.stderr.close()
        night.stdout.close()
    assert night.returncode == 128 + signal.SIGPIPE
    assert_ends_as_unbroken(league, unbroken)


def test_a_game_that_was_cut_short_is_kept_as_void_and_blames_the_host(league):
    with pytest.raises(KeyboardInterrupt):
        play_night(league, on_progress=stop_after(1))
    (replay,) = files(league, "*.jsonl")
    lines = replay.read_bytes().splitlines(keepends=True)
    replay.with_suffix(".partial").write_bytes(b"".join(lines[:4]) + lines[4][:10])
    replay.unlink()

    abandon_night(league)
    kept = read_replay(replay)
    assert (len(kept.moves), kept.result.reason, kept.result.void.blame) == (3, "void", "host")
    assert_verifies(league.folder)


_DISK_FILLS = """
import errno, glob, os
fsync = os.fsync
def fail_in_the_end(descriptor):
    if len(glob.glob("league/nights/*/*/*.jsonl")) >= {room}:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    fsync(descriptor)
os.fsync = fail_in_the_end
"""


@pytest.mark.parametrize("room", [1, 4])
def test_a_full_disk_stops_the_night_with_a_clear_message(league, unbroken, room):
    prelude = _DISK_FILLS.format(room=room)
    outcome = referee("night", "--seed", "s", cwd=league.folder.parent, prelude=prelude)
    assert outcome.returncode == 3
    assert "the disk is full" in outcome.stderr
    assert "--resume" in outcome.stderr
    assert_ends_as_unbroken(league, unbroken)


STALLS_IN_ITS_SECOND_GAME = """import json, sys, time
print("durak ready", flush=True)
last = 0
for request in map(json.loads, sys.stdin):
    if last >= (last := request["move_number"]):
        time.sleep(25)
    print("thinking", file=sys.stderr, flush=True)
    print(request["legal_moves"][0], flush=True)
"""


@pytest.mark.parametrize(
    ("write", "error", "cause"),
    [
        (".log", OSError(errno.EDQUOT, "Disk quota exceeded"), "the host's disk is full"),
        (".jsonl", OSError(errno.ENOSPC, "No space left on device"), "the host's disk is full"),
        ("database", full_database_error(), "the host's disk is full"),
        (".jsonl", KeyboardInterrupt(), "the referee was stopped during the game"),
    ],
)
def test_a_game_that_was_cut_short_gives_the_true_cause(tmp_path, monkeypatch, write, error, cause):
    (tmp_path / "staller.py").write_text(STALLS_IN_ITS_SECOND_GAME)
    league, replace = make_league(tmp_path / "league", "bare", tmp_path / "staller.py"), Path.replace

    def fail():
        (partial,) = wait_until(lambda: files(league, "game-2.partial"))
        assert partial.stat().st_mode & 0o777 == 0o600
        raise error

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", lambda draft, to: fail() if to.suffix == write else replace(draft, to))
        if write == "database":
            patch.setattr(play, "_SECONDS_BETWEEN_INDEXING", 0)
            patch.setattr(play, "_MOST_TIME_ON_INDEXING", 1)
            patch.setattr(play, "index_progress", lambda _db, _night, games, *_: games and fail())
        with pytest.raises((HostError, KeyboardInterrupt)):
            play_night(league)
    logs = files(league, "*.log")
    abandon_night(league)
    first, second = replays_in(league.night_folder())
    assert (first.result.void, second.result.void.detail) == (None, cause)
    assert (files(league, "*.log"), len(logs), files(league, "*.partial")) == (logs, write != ".log", [])
    assert_verifies(league.folder)
