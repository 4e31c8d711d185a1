"""Runs `referee` commands as forks of one Python that has done their imports, most of a short command's time.

Each command is still a process of its own, with its own folder, environment, streams and exit status.
"""

import atexit
import gc
import importlib
import json
import os
import runpy
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

# None of these may start a thread, which a fork would lose.
_IMPORTS = ("referee.cli.main", "referee.api", "referee.scoring.bradley_terry", "jinja2", "rich.cells")
_STREAMS = ("stdin", "stdout", "stderr")


class Preloaded:
    """Runs one command at a time."""

    def __init__(self):
        self._parent = None
        atexit.register(self._stop)

    def run(self, arguments, cwd, input):
        sys.audit("os.fork")  # as the other Python is about to, which `pytest --quick` should know
        with tempfile.TemporaryDirectory() as folder:
            stdin, stdout, stderr = streams = [Path(folder, name) for name in _STREAMS]
            stdin.write_text(input)
            order = [arguments, os.path.abspath(cwd or "."), dict(os.environ), list(map(str, streams))]
            status = self._ask(order)
            printed = stdout.read_text("utf-8-sig")  # it stands for a pipe, which gets no byte-order mark
            return subprocess.CompletedProcess(arguments, status, printed, stderr.read_text())

    def _ask(self, order):
        self._parent = self._parent or subprocess.Popen(
            [sys.executable, "-P", __file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd="/",
            text=True,
            process_group=0,
        )
        try:
            print(json.dumps(order), file=self._parent.stdin, flush=True)
            return int(self._parent.stdout.readline())
        except BaseException:
            # The test has timed out, or was interrupted. The parent is not yet reaped, so this is its group.
            os.killpg(self._parent.pid, signal.SIGKILL)
            self._stop()
            raise

    def _stop(self):
        parent, self._parent = self._parent, None
        if parent:
            parent.communicate()


def _fork_for_each_order():
    """Returns only in a fork, with its order."""
    for module in _IMPORTS:
        importlib.import_module(module)
    for _, module, _ in sys.modules["referee.cli.main"].COMMANDS.values():
        importlib.import_module(f"referee.cli.{module}")
    gc.freeze()
    with open(os.dup(0)) as orders, open(os.dup(1), "w") as statuses:
        for line in orders:
            if not (pid := os.fork()):
                return json.loads(line)
            print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), file=statuses, flush=True)
    sys.exit()


def _become_command(arguments, cwd, environment, streams):
    for number, path in enumerate(streams):
        with open(path, "w" if number else "r") as file:
            os.dup2(file.fileno(), number)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv[1:] = arguments
    runpy.run_module("referee", run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    _become_command(*_fork_for_each_order())
