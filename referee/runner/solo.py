"""Runs bots from this process: on one core in the sandbox, as at a league's table."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from referee.base.limits import Limits
from referee.bots.player import ProcessPlayer
from referee.bots.store import Store
from referee.runner.capacity import claimed_core, shared_core
from referee.sandbox.isolation import Isolation
from referee.sandbox.program import Program
from referee.sandbox.sandbox import Sandbox


@contextmanager
def temporary_store() -> Iterator[Store]:
    with TemporaryDirectory(prefix="referee-bots-") as folder:
        yield Store(Path(folder))


@contextmanager
def local_players(
    programs: Sequence[Program], limits: Limits, isolation: Isolation, core: int | None = None
) -> Iterator[tuple[list[ProcessPlayer], tuple[str, ...]]]:
    """The players, and the protections in force. Without a `core`, they take a free one if there is one."""
    with ExitStack() as cleanup:
        if core is None:
            core = cleanup.enter_context(claimed_core())
        sandbox = cleanup.enter_context(Sandbox(isolation, shared_core(0) if core is None else core))
        players = [ProcessPlayer(sandbox, program, limits) for program in programs]
        for player in players:
            cleanup.callback(player.stop)
        yield players, sandbox.protections


@contextmanager
def solo_player(
    program: Program, limits: Limits, isolation: Isolation, core: int | None = None
) -> Iterator[tuple[ProcessPlayer, tuple[str, ...]]]:
    with local_players([program], limits, isolation, core) as ((player,), protections):
        yield player, protections
