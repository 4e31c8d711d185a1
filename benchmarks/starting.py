"""What does it cost to start: a series, and the command itself?

python -m benchmarks.starting
"""

import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

import grpc

from referee.base.limits import Limits
from referee.bots.player import ProcessPlayer
from referee.bots.starters import sample_path
from referee.bots.store import Store
from referee.durak import Rules
from referee.protocol.messages import SERVICE, SOCKET_VARIABLE
from referee.runner.tables import core_for_table
from referee.sandbox.isolation import Isolation, Program
from referee.sandbox.sandbox import Sandbox
from referee.scoring.clock import Clock
from tests.faults.staging import pinned


def medians(tasks: Sequence[Callable[[], object]], rounds: int) -> list[float]:
    """In seconds. The tasks take turns, so that noise falls on all alike."""
    times: list[list[float]] = [[] for _ in tasks]
    for _ in range(rounds):
        for task, taken in zip(tasks, times, strict=True):
            began = time.perf_counter()
            task()
            taken.append(time.perf_counter() - began)
    return list(map(statistics.median, times))


def start_two_bare(program: Program, greets: bool) -> None:
    """The least that any referee must do: start each bot, hear or call it once, and end it."""
    with ExitStack() as cleanup:
        for _ in range(2):
            scratch = cleanup.enter_context(tempfile.TemporaryDirectory())
            env = {name: value.replace("{scratch}", scratch) for name, value in program.env.items()}
            streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE} if greets else {}
            bot = cleanup.enter_context(
                subprocess.Popen(program.argv, cwd=program.folder, env=env, **streams)
            )
            cleanup.callback(bot.kill)
            if greets:
                next(line for line in bot.stdout if line.strip())
                continue
            _wait_for(env[SOCKET_VARIABLE])
            channel = cleanup.enter_context(grpc.insecure_channel(f"unix:{env[SOCKET_VARIABLE]}"))
            with suppress(grpc.RpcError):  # UNIMPLEMENTED
                channel.unary_unary(f"/{SERVICE}/Greet")(b"")


def _wait_for(path: str) -> None:
    with socket.socket(socket.AF_UNIX) as probe:
        while probe.connect_ex(path):
            time.sleep(0.001)


def start_two_confined(sandbox: Sandbox, program: Program) -> None:
    with ExitStack() as cleanup:
        for _ in range(2):
            player = ProcessPlayer(sandbox, program, Limits())
            cleanup.callback(player.stop)
            player.start(Rules(), Clock())


def series_seconds(sample: str, greets: bool, rounds: int) -> list[float]:
    """Bare, and in the sandbox."""
    with (
        core_for_table() as core,
        tempfile.TemporaryDirectory() as folder,
        pinned(core),
        Sandbox(Isolation(), core) as sandbox,
    ):
        store = Store(Path(folder))
        program = store.program(store.add(sample_path(sample)).digest)
        return medians(
            [partial(start_two_bare, program, greets), partial(start_two_confined, sandbox, program)], rounds
        )


def help_seconds() -> list[float]:
    commands = [[sys.executable, "-c", "import typer"], [Path(sys.executable).with_name("referee"), "--help"]]
    return medians(
        [partial(subprocess.run, words, stdout=subprocess.DEVNULL, check=True) for words in commands], 15
    )


def main() -> None:
    os.environ.setdefault("GRPC_VERBOSITY", "ERROR")
    for sample, greets, rounds in (("cpp", False, 60), ("python", False, 15), ("greedy", True, 15)):
        bare, confined = series_seconds(sample, greets, rounds)
        print(
            f"Starting and ending a series of {sample}: {confined / bare:.2f}× (target: at most 1.3×); "
            f"{confined * 1000:.1f} ms against {bare * 1000:.1f} ms, "
            f"{(confined - bare) * 500:.1f} ms more a bot",
            flush=True,
        )
    importing, helping = help_seconds()
    print(f"referee --help against importing typer: {helping / importing:.2f}× (target: at most 2×)")


if __name__ == "__main__":
    main()
