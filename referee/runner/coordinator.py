"""Hands out series to tables, checks each game that comes back, and has void games played again.

It also bounds what one bot's logs take of the disk in a night or a match.
"""

import contextlib
import hashlib
import itertools
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from msgspec.structs import replace

from referee.base.limits import KIB
from referee.base.text import without_places
from referee.base.units import format_size
from referee.records.formats import encode_line
from referee.records.layout import log_path
from referee.records.lines import Blame, Host, Replay, Result, Void
from referee.records.replay import parse_body
from referee.runner.tables import Ended, Executor, Played
from referee.table.game import DISK_FULL, PlayedGame, error_for
from referee.table.job import Job
from referee.verify.game import check_game

MAX_VOIDS_IN_A_ROW = 4
_INTERRUPTED = Void(Blame.HOST, "the referee was stopped during the game")
_CUT_BY_FULL_DISK = ".disk-full.partial"

# In multiples of `[limits] output`. The rest is saved for forfeits, whose logs an author needs most.
FULL_LOGS, FULL_LOGS_WITH_FORFEITS = 100, 200
END_KEPT = KIB  # of each later log: far less than its replay takes


def play_jobs(
    next_job: Callable[[], Job | None],
    tables: Executor,
    folder: Path | None = None,
    logs: "LogAllowance | None" = None,
) -> Iterator[PlayedGame]:
    """Every attempt at every game, once, and in order within its run.

    `next_job` is asked whenever a table is free, so a game may open further jobs. `folder` is where the
    tables write games in progress.
    """
    tickets, logs = itertools.count(), logs or LogAllowance()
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
            yield _fit_to_publish(logs.charge(game))
            job = job.after(game)
            _count_void(game, voids, tables)
        if goes_on:
            active[event.ticket] = job
        elif job.run.next_game():
            interrupted.append(job)


def _fit_to_publish(game: PlayedGame) -> PlayedGame:
    """An error may quote a path, and a Dask worker that was given no name goes by its address."""
    header, result = game.replay.header, game.replay.result
    header = replace(header, host=replace(header.host, worker=without_places(header.host.worker)))
    if result.void:
        result = replace(result, void=replace(result.void, detail=without_places(result.void.detail)))
    return game._replace(replay=replace(game.replay, header=header, result=result))


def _game_in(
    event: Played | Ended, job: Job, tables: Executor, folder: Path | None
) -> tuple[PlayedGame | None, bool]:
    """The game that an event settles, and whether its table still has the job."""
    if isinstance(event, Ended):
        partial = folder and job.partial(folder)
        return _salvaged(job, event.failure, event.worker, partial) if event.failure else None, False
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


def _salvaged(job: Job, void: Void, worker: str = "", partial: Path | None = None) -> PlayedGame | None:
    """The job's next game, after its table was lost. If it had ended it stands, and otherwise it is void."""
    header = job.header(Host(worker, (), {}))
    if header is None:
        return None
    result, no_logs = Result.voided(void, len(header.bots)), (b"",) * len(header.bots)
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
        fault = "a bug in the referee" if void.blame is Blame.REFEREE else "the host's fault"
        raise error_for(void)(f"{what}, through {fault}: {void.detail.rstrip('.')}.")


def blame_full_disk(folder: Path) -> None:
    """Leave word of why the games in progress were cut short. It goes in their names, which needs no room."""
    for partial in list(folder.glob("*/*.partial")):
        with contextlib.suppress(OSError):
            partial.rename(partial.with_suffix(_CUT_BY_FULL_DISK))


def interrupted_games(job: Job, folder: Path) -> Iterator[PlayedGame]:
    """What a table had written of this job when the night stopped."""
    while partial := job.partial(folder):
        if partial.exists():
            game = _salvaged(job, _INTERRUPTED, partial=partial)
        elif (marked := partial.with_suffix(_CUT_BY_FULL_DISK)).exists():
            game = _salvaged(job, DISK_FULL, partial=marked)
        else:
            return
        assert game
        yield _fit_to_publish(_with_saved_logs(game, partial))
        job = job.after(game)


def _with_saved_logs(game: PlayedGame, partial: Path) -> PlayedGame:
    """Logs are saved before their replay, so a night may stop between the two."""
    outputs = list(game.outputs)
    for seat, usage in enumerate(game.replay.result.usage or ()):
        log = log_path(partial, seat)
        if log.is_file() and hashlib.sha256(output := log.read_bytes()).hexdigest() == usage.output_sha256:
            outputs[seat] = output
    return game._replace(outputs=tuple(outputs))


class LogAllowance:
    def __init__(self, used: Mapping[str, int] | None = None) -> None:
        """`used` is the size of each bot's logs so far."""
        self._used = Counter(used)

    def charge(self, game: PlayedGame) -> PlayedGame:
        """The game as it is to be kept: its replay has the digests of its logs as they are then."""
        header, result = game.replay.header, game.replay.result
        if result.usage is None:
            return game
        outputs, usage = list(game.outputs), list(result.usage)
        for seat, name in enumerate(header.names):
            limit = header.limits.output * (FULL_LOGS_WITH_FORFEITS if result.faults[seat] else FULL_LOGS)
            if len(outputs[seat]) > END_KEPT and self._used[name] + len(outputs[seat]) > limit:
                outputs[seat] = _cut(outputs[seat], limit, "night" if header.night else "match")
                usage[seat] = replace(usage[seat], output_sha256=hashlib.sha256(outputs[seat]).hexdigest())
            self._used[name] += len(outputs[seat])
        return PlayedGame(replace(game.replay, result=replace(result, usage=tuple(usage))), tuple(outputs))


def _cut(output: bytes, limit: int, event: str) -> bytes:
    notice = (
        f"[... only the end is kept: this bot's logs have reached {format_size(limit)}, "
        f"the limit for a {event}. Print less ...]\n"
    ).encode()
    return notice + output[len(notice) - END_KEPT :]
