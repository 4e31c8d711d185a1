"""Plays against a bot that its author has started, as in a debugger: at one table, with no clock."""

import dataclasses
import os
import re
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from msgspec.structs import replace

from referee import __version__
from referee.base.errors import HostError
from referee.bots.player import AttachedPlayer, ProcessPlayer
from referee.bots.store import Store
from referee.replay.lines import Conditions, Entrant, Host
from referee.runner.log_allowance import LogAllowance
from referee.sandbox.isolation import Isolation
from referee.sandbox.sandbox import Sandbox
from referee.table.job import Job, play_job
from referee.table.play import PlayedGame
from referee.table.player import Player

_LOOPBACK = re.compile(r"(localhost|127\.0\.0\.1|\[::1\]):[0-9]{1,5}")


def address_in(bot: str) -> str | None:
    """The gRPC address, if `bot` is `unix:PATH`, the path of a socket, or `localhost:PORT`."""
    if bot.startswith("unix:") or _LOOPBACK.fullmatch(bot):
        return bot
    return f"unix:{os.path.abspath(bot)}" if os.path.exists(bot) and Path(bot).is_socket() else None


def without_clock(conditions: Conditions) -> Conditions:
    return replace(conditions, clock=dataclasses.replace(conditions.clock, move_time_us=0, bank_us=0))


@contextmanager
def play_attached(
    jobs: Iterable[Job], addresses: Mapping[str, str], store: Store, isolation: Isolation
) -> Iterator[Iterator[PlayedGame]]:
    """The games of `jobs`. A bot whose name is not in `addresses` is started as usual."""
    # One of the bots is not confined, so the replays claim no protection.
    host = Host("attached", (), {"referee": __version__})

    def player(bot: Entrant, conditions: Conditions) -> Player:
        if bot.name in addresses:
            return AttachedPlayer(addresses[bot.name])
        return ProcessPlayer(sandbox, store.program(bot.digest, conditions.limits), conditions.limits)

    def games() -> Generator[PlayedGame, None, None]:
        logs = LogAllowance()
        for job in jobs:
            for game in play_job(job, [player(bot, job.conditions) for bot in job.seated], host):
                if void := game.replay.result.void:
                    raise HostError(f"Game {game.replay.header.game} is void: {void.detail.rstrip('.')}.")
                yield logs.charge(game)

    with Sandbox(isolation) as sandbox, closing(games()) as played:
        yield played
