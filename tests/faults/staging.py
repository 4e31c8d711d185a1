"""Seats the unruly bot at a real table. See unruly_bot.py for what a script can make it do."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from referee.base.limits import Limits
from referee.base.units import MILLISECOND, SECOND
from referee.bots.player import ProcessPlayer
from referee.bots.runtime.host import python_runtime
from referee.bots.runtime.launch import program_for
from referee.records.lines import Conditions, Entrant, Host
from referee.scoring.clock import Timing
from referee.scoring.seeds import match_seeds, secret_from_text
from referee.scoring.series import Batch
from referee.sdk.practice import Clock
from referee.table.job import Job, play_job
from referee.table.player import Answer, Footprint
from referee.verify.game import check_game

UNRULY_BOT = Path(__file__).with_name("unruly_bot.py")
AMPLE = Clock(move_time_us=20 * SECOND, bank_us=0, start_time_us=60 * SECOND)
# Last in a script, where the transport does not matter: without gRPC the bot starts much sooner.
LINES = "launch speak_lines"
HOST = Host("test", (), {})
ENTRANTS = (Entrant("first", "1" * 64), Entrant("second", "2" * 64))

_SPIN = "import sys, time\nend = time.monotonic() + float(sys.argv[1])\nwhile time.monotonic() < end: pass"


def write_unruly_bot(folder, *script, name="unruly"):
    """A folder that can be submitted, as in `write_unruly_bot(path, "play-2 exit_with 3")`."""
    folder.mkdir(parents=True)
    shutil.copyfile(UNRULY_BOT, folder / "bot.py")
    run = json.dumps(["python3", "bot.py", *script])
    (folder / "bot.toml").write_text(f"name = {json.dumps(name)}\nrun = {run}\n")
    return folder


class Stage:
    """Makes players in one sandbox. `folder` is for their runtime."""

    def __init__(self, sandbox, folder):
        self.sandbox = sandbox
        self._runtime = python_runtime(folder)

    def program(self, *script):
        command = ["python3", UNRULY_BOT.name, *script]
        return program_for(command, UNRULY_BOT.parent, lambda: self._runtime, Limits())

    def player(self, *script, limits=None):
        return ProcessPlayer(self.sandbox, self.program(*script), limits or Limits())

    def play(self, *script, clock=AMPLE, limits=None, games=1, opponent=None):
        """The games of a bot in seat 0 against one that does nothing wrong."""
        players = [self.player(*script, limits=limits), opponent or Bystander()]
        return play(players, clock=clock, limits=limits, games=games)


class Bystander:
    """An opponent that needs no process. Before each of its moves it calls `meanwhile` with their count."""

    def __init__(self, meanwhile=lambda count: None):
        self._meanwhile = meanwhile
        self._count = 0

    def start(self, rules, clock, seed=0):
        pass

    def play(self, request, allowed_us):
        self._count += 1
        self._meanwhile(self._count)
        return Answer(request.legal_moves[0], "", Timing(0, 0))

    def end_game(self, news):
        return Footprint()

    def stop(self):
        pass


def job(clock=AMPLE, limits=None, games=1, run=None):
    numbers = range(1, games + 1)
    seeds = {number: match_seeds(secret_from_text("faults"), number) for number in numbers}
    return Job(
        run or Batch("match", numbers), ENTRANTS, Conditions(clock=clock, limits=limits or Limits()), seeds
    )


def play(players, **settings):
    """Every game must also convince the verifier."""
    games = list(play_job(job(**settings), players, HOST))
    for game in games:
        assert check_game(game.replay) == []
    return games


def forfeit_in(game, reason):
    """The evidence against seat 0, which must have lost for this reason."""
    result = game.replay.result
    assert (result.reason, result.winner) == (reason, 1), result
    return result.faults[0]


def was_played_out(game):
    return game.replay.result.reason == "played-out"


def move_time(milliseconds, bank=0):
    return Clock(milliseconds * MILLISECOND, bank * MILLISECOND, AMPLE.start_time_us)


def moves_of(game, seat=0):
    return [line for line in game.replay.moves if line.seat == seat]


@contextlib.contextmanager
def pinned(core):
    """This thread, and the threads and processes that it starts."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {core})
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


@contextlib.contextmanager
def busy_processes(cores, seconds):
    """One on each of `cores`. They end by themselves after `seconds`, whatever becomes of this process."""
    with contextlib.ExitStack() as cleanup:
        for core in cores:
            # In a session of its own, as the scheduler may share a core out by session.
            command = [sys.executable, "-I", "-S", "-c", _SPIN, str(seconds)]
            process = cleanup.enter_context(subprocess.Popen(command, start_new_session=True))
            cleanup.callback(process.kill)
            os.sched_setaffinity(process.pid, {core})
        yield
