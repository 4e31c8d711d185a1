"""Puts a finished game on the disk."""

from collections.abc import Sequence
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from referee.base.files import make_folder, sync, write_atomically
from referee.replay.codec import encode_line
from referee.replay.layout import log_path, partial_path, replay_name
from referee.replay.lines import Replay
from referee.replay.seal import Seal, make_seal
from referee.replay.writing import encode_body


def save_game(
    replay: Replay, outputs: Sequence[bytes], folder: Path, key: Ed25519PrivateKey | None
) -> tuple[Path, Seal]:
    """Write the sealed replay and each seat's log. Only a signed one is worth a wait for the disk."""
    header = replay.header
    path = folder / replay_name(header.series, header.game, header.attempt)
    if key:
        make_folder(path.parent)
    else:
        path.parent.mkdir(exist_ok=True)
    for seat, output in enumerate(outputs):
        log = log_path(path, seat)
        if not output:
            log.unlink(missing_ok=True)  # of a try that never got its replay
            continue
        write_atomically(log, output, private=True, durable=False)
        if key:
            sync(log)  # before the replay that vouches for it, whose own sync then keeps the names of both
    body = encode_body(replay)
    seal = make_seal("replay", body, key)
    write_atomically(path, body + encode_line(seal), durable=key is not None)
    partial_path(path).unlink(missing_ok=True)
    return path, seal
