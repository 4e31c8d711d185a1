"""A replay's file: read into values, and put on the disk. Whether it is true is for `verify` to say."""

import re
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TypeVar

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from referee.base.files import make_folder, sync, write_atomically
from referee.base.limits import MIB
from referee.records.formats import (
    FindingError,
    Kind,
    decode,
    encode_line,
    reading,
    require_honest_format,
    require_known_settings,
)
from referee.records.layout import log_path, partial_path, replay_name
from referee.records.lines import (
    MAX_COUNT,
    SETTINGS,
    Conditions,
    Header,
    MoveLine,
    Replay,
    Result,
    encode_body,
    seated,
)
from referee.records.seal import Seal, SealedFile, make_seal, read_sealed

MAX_REPLAY_SIZE = 4 * MIB
MAX_LINES = 20_000  # two players make at most 622 moves, and five who stall on purpose some thousands

_T = TypeVar("_T")
_LINE_NAMES: dict[type, str] = {Header: "a game's first line", MoveLine: "a move", Result: "a result"}
_SEED = re.compile("[0-9a-f]{64}")


def parse_body(body: bytes) -> Replay:
    """The lines of a replay up to its result, as a table produces them. Raises FindingError, a ValueError."""
    lines = body.removesuffix(b"\n").split(b"\n", MAX_LINES)
    if len(lines) > MAX_LINES:
        raise FindingError(Kind.UNREADABLE, None, f"it has more than {MAX_LINES:,} lines")
    require_known_settings(lines[0], SETTINGS, 1)
    header = _parse_line(lines[0], 1, Header)
    require_honest_format(header, 1)
    seeds = (header.seeds.deal, header.seeds.cut, *header.seeds.bots)
    if not all(seed is None or _SEED.fullmatch(seed) for seed in seeds):
        raise FindingError(Kind.MALFORMED, 1, "a seed is 64 hexadecimal digits")
    check_ranges(header.conditions, 1)
    moves = tuple(_parse_line(line, number, MoveLine) for number, line in enumerate(lines[1:-1], 2))
    result = _parse_line(lines[-1], len(lines), Result)
    _check_seats(header, result, len(lines))
    return Replay(header, moves, result)


def replay_file(path: Path) -> SealedFile:
    """Raises FindingError."""
    return read_sealed(path, "replay", MAX_REPLAY_SIZE)


def sealed_replay(path: Path) -> tuple[Replay, Seal]:
    """A replay whose seal is whole, whoever signed it. Raises FileError."""
    with reading(path):
        file = replay_file(path)
        seal = file.whole_seal()
        return parse_body(file.body), seal


def read_replay(path: str | PathLike[str]) -> Replay:
    return sealed_replay(Path(path))[0]


def listed_replay(path: Path, sha256: str | None) -> SealedFile:
    """If it is whole, and the one that a record lists by `sha256`. Raises FindingError."""
    if not path.exists():
        raise FindingError(Kind.MISSING, None, "it is not there")
    file = replay_file(path)
    if not (seal := file.whole_seal()).signed or sha256 not in (None, seal.sha256):
        raise FindingError(Kind.SWAPPED, None, "it is not the replay that the record lists")
    return file


def check_ranges(conditions: Conditions, line: int | None) -> None:
    """The settings' own types leave their numbers unbounded."""
    for name, number in (vars(conditions.clock) | vars(conditions.limits)).items():
        if isinstance(number, int) and not 0 <= number <= MAX_COUNT:
            raise FindingError(Kind.MALFORMED, line, f"{name} must be from 0 to {MAX_COUNT:,}")


def _check_seats(header: Header, result: Result, last_line: int) -> None:
    seats, sides = header.rules.players, header.rules.sides
    for line, name, fits in (
        (1, "bots", len(header.bots) == seats and header.bots == seated(header.bots[:sides], header.rules)),
        (1, "seeds", len(header.seeds.bots) == seats),
        (1, "score", len(header.score) == sides),
        (1, "dealer", header.dealer < seats),
        (last_line, "winner", (result.winner or 0) < sides),
        (last_line, "faults", len(result.faults) == seats),
        (last_line, "usage", result.usage is None or len(result.usage) == seats),
    ):
        if not fits:
            raise FindingError(Kind.MALFORMED, line, f"`{name}` does not fit a table of {seats}")


def _parse_line(text: bytes, number: int, kind: type[_T]) -> _T:
    try:
        return decode(text, kind)
    except ValueError as error:
        raise FindingError(Kind.MALFORMED, number, f"this is not {_LINE_NAMES[kind]}: {error}") from error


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
