"""Plays series: the process behind one table. It takes jobs over its connection, and sends back games."""

import os
import platform
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from multiprocessing.connection import Connection

import grpc

from referee import __version__
from referee.bots.player import AttachedPlayer, ProcessPlayer
from referee.bots.wasm.program import WASMTIME, WasmProgram, wasmtime_version
from referee.records.lines import Entrant, Host, encode_body
from referee.runner.tables import Ended, Played, TableSetup, pin_to
from referee.sandbox.sandbox import Sandbox
from referee.table.game import PlayedGame, void_for
from referee.table.job import Job, play_job
from referee.table.player import Player

_VERSIONS = {
    "referee": __version__,
    "python": platform.python_version(),
    "grpc": grpc.__version__,
    "system": f"{platform.system()} {platform.release()} {platform.machine()}",
}


def main(connection: Connection, lifeline: int) -> None:
    """A failure is reported, not raised. The next job then gets a new sandbox, as that may be what failed."""
    setup: TableSetup = connection.recv()
    pin_to(setup.core)  # before any thread starts, so that gRPC's all inherit it
    threading.Thread(target=_exit_with_coordinator, args=(lifeline,), daemon=True).start()
    sandbox = None
    with ExitStack() as cleanup:
        while order := connection.recv():
            if callable(order):
                connection.send(_run(order))
                continue
            ticket, job = order
            failure = void = None
            try:
                sandbox = sandbox or cleanup.enter_context(Sandbox(setup.isolation, setup.core))
                for replay, outputs in _games(job, sandbox, setup):
                    void = replay.result.void
                    connection.send(Played(ticket, encode_body(replay), outputs))
            except Exception as error:
                failure = void_for(error)
            if failure or void:
                sandbox = None
                cleanup.close()
            connection.send(Ended(ticket, setup.name, failure))


def _games(job: Job, sandbox: Sandbox, setup: TableSetup) -> Iterator[PlayedGame]:
    limits, versions = job.conditions.limits, dict(_VERSIONS)

    def player(bot: Entrant) -> Player:
        if address := job.attached.get(bot.name):
            return AttachedPlayer(address)
        program = setup.store.program(bot.digest, limits, setup.isolation)
        if isinstance(program, WasmProgram):
            versions[WASMTIME] = wasmtime_version()
        return ProcessPlayer(sandbox, program, limits)

    players = list(map(player, job.seated))
    # A bot that its author has started is not confined, so the replays then claim no protection.
    name, protections = ("attached", ()) if job.attached else (setup.name, sandbox.protections)
    return play_job(job, players, Host(name, protections, versions), setup.folder)


def _run(errand: Callable[[], object]) -> object:
    try:  # on this table's core, the only one that its process may use
        return errand()
    except Exception as error:
        return void_for(error)


def _exit_with_coordinator(lifeline: int) -> None:
    """Nothing is ever written to this pipe, so the read ends when the coordinator does, however it dies."""
    os.read(lifeline, 1)
    # The group that this process leads may hold an installer of packages. The sandbox then ends the bots.
    os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    try:
        main(Connection(int(sys.argv[1])), int(sys.argv[2]))
    except (EOFError, ConnectionError):
        sys.exit(1)
