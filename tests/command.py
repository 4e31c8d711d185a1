"""Runs the real `referee` command."""

import json
import os
import subprocess
import sys
import threading
from pathlib import Path

from tests.preloaded import Preloaded

CHECKOUT = Path(__file__).resolve().parents[1]
_PRELOADED = Preloaded()


def command_line(*arguments, prelude=""):
    """`prelude` is Python that runs first, to stage a failure of the host."""
    start = ["-c", f"{prelude}\nfrom referee.cli.main import main; main()"] if prelude else ["-m", "referee"]
    return [sys.executable, "-P", *start, *map(str, arguments)]


def referee(*arguments, cwd=None, prelude="", env=None, input=""):
    """With a prelude or an environment it starts a new Python, since both can bear on the imports."""
    if prelude or env or threading.current_thread() is not threading.main_thread():
        done = subprocess.run(
            command_line(*arguments, prelude=prelude),
            cwd=cwd,
            env=os.environ | (env or {}),
            input=input,
            capture_output=True,
            text=True,
            check=False,
        )
    else:
        done = _PRELOADED.run(list(map(str, arguments)), cwd, input)
    assert "a bug in the referee" not in done.stderr, done.stderr
    return done


def referee_json(*arguments, status=0, **options):
    done = referee(*arguments, "--json", **options)
    assert done.returncode == status, done.stdout + done.stderr
    return json.loads(done.stdout)


def refusal_of(*arguments, **options):
    """What a command says of a wrong call, or of a file that it cannot use."""
    done = referee(*arguments, **options)
    assert done.returncode == 2, done.stdout + done.stderr
    return done.stderr
