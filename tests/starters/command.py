"""Runs the real `referee` command."""

import json
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]


def referee(*arguments, cwd=None, prelude=""):
    script = f"{prelude}\nfrom referee.cli.main import main; main()"
    words = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.run(words, cwd=cwd, capture_output=True, text=True, check=False)


def referee_json(*arguments, **options):
    done = referee(*arguments, "--json", **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)
