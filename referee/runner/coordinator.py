"""Hands out series to tables, checks each game that comes back, and has void games played again."""

import contextlib
import itertools
from collections import Counter, deque
from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec.structs import replace

from referee.base.errors import HostError, RefereeError
from referee.replay.codec import encode_line
from referee.replay.lines import Blame, Host, Replay, Result, Void
from referee.replay.reading import parse_body
from referee.replay.verify.game import check_game
from referee.runner.executor import Ended, Executor, Played
from referee.table.job import Job
from referee.table.play import PlayedGame

MAX_VOIDS_IN_A_ROW = 4
_INTERRUPTED = Void(Blame.HOST, "the referee was stopped during the game")


def play_jobs(
    next_job: Callable[[], Job | None], tables: Executor, folder: Path | None = None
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
            job = job.after(game)
            _count_void(game, voids, tables)
        if goes_on:
            active[event.ticket] = job
        elif job.run.next_game():
            interrupted.append(job)


def interrupted_games(job: Job, folder: Path) -> Iterator[PlayedGame]:
    """What a table had written of this job when the referee was stopped."""
    while (partial := job.partial(folder)) and partial.exists():
        game = _salvaged(job, _INTERRUPTED, folder=folder)
        assert game
        yield game
        job = job.after(game)


def _game_in(
    event: Played | Ended, job: Job, tables: Executor, folder: Path | None
) -> tuple[PlayedGame | None, bool]:
    """The game that an event settles, and whether its table still has the job."""
    if isinstance(event, Ended):
        return _salvaged(job, event.failure, event.worker, folder) if event.failure else None, False
    try:
        return PlayedGame(_accepted(job, event.body), event.outputs), True
    except ValueError as error:
        tables.cancel(event.ticket)
        return _salvaged(job, Void(Blame.REFEREE, f"a table's record was refused: {error}")), False


def _accepted(job: Job, body: bytes) -> Replay:
    """The replay in `body`, if it is the job's next game and verifies. Raises ValueError."""
    replay = parse_body(body)
    expected = job.header(replay.header.host)
    if expected is None or replay.header != replace(expected, started=replay.header.started):
        raise ValueError("it is not the game that was asked for")
    if findings := check_game(replay):
        raise ValueError(str(findings[0]))
    return replay


def _salvaged(job: Job, void: Void, worker: str = "", folder: Path | None = None) -> PlayedGame | None:
    """The job's next game, after its table was lost. If it had ended it stands, and otherwise it is void."""
    header = job.header(Host(worker, (), {}))
    if header is None:
        return None
    result, no_logs = Result.voided(void, len(header.bots)), (b"",) * len(header.bots)
    partial = folder and job.partial(folder)
    written = partial.read_bytes() if partial and partial.exists() else b""
    whole_lines = written[: written.rfind(b"\n") + 1]
    for body in (whole_lines, whole_lines + encode_line(result)):
        with contextlib.suppress(ValueError):
            return PlayedGame(_accepted(job, body), no_logs)
    return PlayedGame(Replay(header, (), result), no_logs)


def _count_void(game: PlayedGame, voids: Counter[str], tables: Executor) -> None:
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
