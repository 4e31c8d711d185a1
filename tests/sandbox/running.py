"""Runs small programs in a sandbox, on each kind of host that this one can imitate."""

import subprocess
import sys
import textwrap
from pathlib import Path

from referee.base.limits import Limits
from referee.sandbox.isolation import Isolation, OlderKernel, Program
from referee.sandbox.probes.trials import python_program
from tests.processes import SLOWNESS

PATIENCE = 60 * SLOWNESS

NO_SANDBOX = Isolation(enabled=False)
BASE = Isolation(cgroup=False)
OLDEST = OlderKernel(cgroup=False, landlock_cap=1)
CONFINED = {"default": Isolation(), "oldest Landlock": OLDEST}
HOSTS = {**CONFINED, "no sandbox": NO_SANDBOX}


def python(folder, script, *arguments):
    return python_program(folder, "-u", "-c", textwrap.dedent(script), *map(str, arguments))


def shell(folder, script):
    return Program(("/bin/sh", "-c", script), folder)


def output_of(sandbox, program, limits=None):
    """What a program prints. It must succeed."""
    with sandbox.start(program, limits or Limits()) as tree:
        ending = tree.ending(PATIENCE)
        output = tree.take_output().decode()
    assert ending is not None, output
    assert ending.exit_status == 0, (ending, output)
    return output.strip()


def state_of(pid):
    """R, S, T and so on; None for a process that has ended."""
    try:
        state = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except OSError:
        return None
    return None if state in "ZX" else state


def parent_of(pid):
    """None once the process has been reaped."""
    try:
        return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])
    except OSError:
        return None


def start_referee(script, *arguments, **options):
    """A process that stands for a referee, with the sandbox's names at hand."""
    preamble = (
        "import os, sys\nfrom tests.sandbox.running import *\nfrom tests.processes import wait_until\n"
        "from referee.sandbox.sandbox import Sandbox\n"
    )
    return subprocess.Popen(
        [sys.executable, "-u", "-c", preamble + textwrap.dedent(script), *map(str, arguments)],
        cwd=Path(__file__).parents[2],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
        **options,
    )
