"""Hands jobs to tables, checks each game that comes back, and has void games played again."""

import itertools
from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from referee.base.errors import HostError, RefereeError
from referee.replay.lines import Blame, Void
from referee.runner.acceptance import accepted, salvaged
from referee.runner.tables import Ended, Played, Tables
from referee.table.job import Job
from referee.table.play import PlayedGame

MAX_VOIDS_IN_A_ROW = 4


def play_jobs(
    next_job: Callable[[], Job | None], tables: Tables, folder: Path | None = None
) -> Iterator[PlayedGame]:
    """Every attempt at every game, once, and in order within its run.

    `next_job` is asked whenever a table is free, so a game may open further jobs. `folder` is where the
    tables write games in progress.
    """
    tickets = itertools.count()
    active: dict[int, Job] = {}  # each with its run as it stands now
    interrupted: deque[Job] = deque()
    voids: Counter[str] = Counter()
    while True:
        while tables.has_room() and (job := interrupted.popleft() if interrupted else next_job()):
            ticket = next(tickets)
            active[ticket] = job
            tables.submit(ticket, job)
        if not active and tables.has_room():
            return
        event = tables.next_event()
        if event is None or event.ticket not in active:
            continue
        job = active.pop(event.ticket)
        game, goes_on = _game_in(event, job, tables, folder)
        if game:
            yield game
            job = replace(job, run=job.run.after(game.replay.game_result))
            _count_void(game, voids, tables)
        if goes_on:
            active[event.ticket] = job
        elif job.run.next_game():
            interrupted.append(job)


def _game_in(
    event: Played | Ended, job: Job, tables: Tables, folder: Path | None
) -> tuple[PlayedGame | None, bool]:
    """The game that an event settles, and whether its table still has the job."""
    if isinstance(event, Ended):
        return salvaged(job, event.failure, event.worker, folder) if event.failure else None, False
    try:
        return PlayedGame(accepted(job, event.body), event.outputs), True
    except ValueError as error:
        tables.cancel(event.ticket)
        return salvaged(job, Void(Blame.REFEREE, f"a table's record was refused: {error}")), False


def _count_void(game: PlayedGame, voids: Counter[str], tables: Tables) -> None:
    header, void = game.replay.header, game.replay.result.void
    if void is None:
        del voids[header.series]
        return
    if void.blame is Blame.HOST_MEMORY:
        tables.shrink()
    voids[header.series] += 1
    if voids[header.series] >= MAX_VOIDS_IN_A_ROW:
        what = (
            f"Game {header.game} of {' v '.join(header.names)} was void {MAX_VOIDS_IN_A_ROW} times in a row"
        )
        if void.blame is Blame.REFEREE:
            raise RefereeError(f"{what}, through a bug in the referee: {void.detail.rstrip('.')}.")
        raise HostError(f"{what}, through the host's fault: {void.detail.rstrip('.')}.")
