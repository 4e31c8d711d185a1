"""One table: a core and a sandbox, on which jobs are played one after another."""

import platform
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Self

import grpc

from referee import __version__
from referee.bots.player import ProcessPlayer
from referee.bots.store import Store
from referee.replay.lines import Host
from referee.replay.writing import encode_body
from referee.runner.tables import Ended, Played
from referee.sandbox.isolation import Isolation
from referee.sandbox.sandbox import Sandbox
from referee.table.job import Job, play_job
from referee.table.play import void_for

_VERSIONS = {
    "referee": __version__,
    "python": platform.python_version(),
    "grpc": grpc.__version__,
    "system": f"{platform.system()} {platform.release()} {platform.machine()}",
}


class Table:
    def __init__(self, name: str, store: Store, isolation: Isolation, core: int | None) -> None:
        self._name = name
        self._store = store
        self._isolation = isolation
        self._core = core
        self._sandbox: Sandbox | None = None
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self._close_sandbox()

    def play(self, ticket: int, job: Job, folder: Path | None = None) -> Iterator[Played | Ended]:
        """Each game as it ends, and then `Ended`. A failure is reported, not raised."""
        failure = None
        try:
            if self._sandbox is None:
                self._sandbox = self._cleanup.enter_context(Sandbox(self._isolation, self._core))
            limits = job.conditions.limits
            programs = [self._store.program(bot.digest, limits) for bot in job.bots]
            players = [ProcessPlayer(self._sandbox, program, limits) for program in programs]
            host = Host(self._name, self._sandbox.protections, _VERSIONS)
            for game in play_job(job, players, host, folder):
                failure = game.replay.result.void
                yield Played(ticket, encode_body(game.replay), game.outputs)
            if failure:
                self._close_sandbox()  # it may be what failed
            yield Ended(ticket, self._name)
        except Exception as error:
            self._close_sandbox()
            yield Ended(ticket, self._name, void_for(error))

    def _close_sandbox(self) -> None:
        self._sandbox = None
        self._cleanup.close()
