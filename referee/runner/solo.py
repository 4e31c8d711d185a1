"""Runs bots from this process: on one core in the sandbox, as at a league's table."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from referee.base.limits import Limits
from referee.bots.player import ProcessPlayer
from referee.bots.store import Store
from referee.runner.capacity import core_for_table
from referee.sandbox.isolation import Isolation
from referee.sandbox.program import Program
from referee.sandbox.sandbox import Sandbox


@contextmanager
def temporary_store() -> Iterator[Store]:
    with TemporaryDirectory(prefix="referee-bots-") as folder:
        yield Store(Path(folder))


@contextmanager
def local_players(
    programs: Sequence[Program], limits: Limits, isolation: Isolation
) -> Iterator[tuple[list[ProcessPlayer], tuple[str, ...]]]:
    """The players, and the protections in force."""
    with ExitStack() as cleanup:
        sandbox = cleanup.enter_context(Sandbox(isolation, cleanup.enter_context(core_for_table())))
        players = [ProcessPlayer(sandbox, program, limits) for program in programs]
        for player in players:
            cleanup.callback(player.stop)
        yield players, sandbox.protections


@contextmanager
def solo_player(
    program: Program, limits: Limits, isolation: Isolation
) -> Iterator[tuple[ProcessPlayer, tuple[str, ...]]]:
    with local_players([program], limits, isolation) as ((player,), protections):
        yield player, protections
