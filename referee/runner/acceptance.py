"""What the coordinator does with a game: check it, make the best of a broken one, and seal it."""

import contextlib
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from msgspec.structs import replace

from referee.base.files import write_atomically
from referee.replay.codec import encode_line
from referee.replay.layout import log_path, partial_path, replay_name
from referee.replay.lines import Host, Replay, Result, Void
from referee.replay.reading import parse_body
from referee.replay.seal import Seal, make_seal
from referee.replay.verify.game import check_game
from referee.replay.writing import encode_body
from referee.scoring.results import Reason
from referee.scoring.series import Run
from referee.table.job import Job
from referee.table.play import PlayedGame


def accepted(job: Job, body: bytes) -> Replay:
    """The replay in `body`, if it is the job's next game and verifies. Raises ValueError."""
    replay = parse_body(body)
    expected = job.header(job.run, replay.header.host)
    if expected is None or replay.header != replace(expected, started=replay.header.started):
        raise ValueError("it is not the game that was asked for")
    if findings := check_game(replay):
        raise ValueError(str(findings[0]))
    return replay


def salvaged(job: Job, void: Void, worker: str = "", folder: Path | None = None) -> PlayedGame | None:
    """The job's next game, after its table was lost. If it had ended it stands, and otherwise it is void."""
    header = job.header(job.run, Host(worker, (), {}))
    if header is None:
        return None
    result = Result(None, Reason.VOID, void=void)
    partial = partial_of(job.run, folder) if folder else None
    written = partial.read_bytes() if partial else b""
    whole_lines = written[: written.rfind(b"\n") + 1]
    for body in (whole_lines, whole_lines + encode_line(result)):
        with contextlib.suppress(ValueError):
            return PlayedGame(accepted(job, body))
    return PlayedGame(Replay(header, (), result))


def partial_of(run: Run, folder: Path) -> Path | None:
    """What a table has written of the run's next game, if it has begun it."""
    game = run.next_game()
    path = game and partial_path(folder / replay_name(run.id, game.number, game.attempt))
    return path if path and path.exists() else None


def save_game(game: PlayedGame, folder: Path, key: Ed25519PrivateKey | None) -> tuple[Path, Seal]:
    """Write the sealed replay and the bots' logs. Only a signed one is worth a wait for the disk."""
    header = game.replay.header
    path = folder / replay_name(header.series, header.game, header.attempt)
    path.parent.mkdir(exist_ok=True)
    for seat, output in enumerate(game.outputs):
        if output:
            write_atomically(log_path(path, seat), output, private=True, durable=False)
        else:
            log_path(path, seat).unlink(missing_ok=True)
    body = encode_body(game.replay)
    seal = make_seal("replay", body, key)
    write_atomically(path, body + encode_line(seal), durable=key is not None)
    partial_path(path).unlink(missing_ok=True)
    return path, seal
