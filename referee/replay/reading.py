"""Reads a replay into values. Whether it is true is for `verify` to say."""

from pathlib import Path

from referee.base.errors import InputError
from referee.base.files import read_bytes
from referee.base.limits import MIB
from referee.replay.codec import decode
from referee.replay.lines import Header, MoveLine, Replay, Result
from referee.replay.seal import as_written

MAX_REPLAY_SIZE = 4 * MIB


def parse_body(body: bytes) -> Replay:
    """The lines of a replay up to its result, as a table produces them. Raises ValueError."""
    first, *moves, last = body.splitlines()
    return Replay(
        decode(first, Header), tuple(decode(line, MoveLine) for line in moves), decode(last, Result)
    )


def read_replay(path: Path) -> Replay:
    body, _, _ = as_written(read_bytes(path, MAX_REPLAY_SIZE)).rstrip().rpartition(b"\n")
    try:
        return parse_body(body)
    except ValueError as error:
        raise InputError(f"{path} is not a replay: {error}.") from error
