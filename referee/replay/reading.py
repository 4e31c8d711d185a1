"""Reads a replay into values. Whether it is true is for `verify` to say."""

import re
from os import PathLike
from pathlib import Path
from typing import TypeVar

from referee.base.limits import MIB
from referee.replay.codec import decode
from referee.replay.findings import FindingError, Kind, reading
from referee.replay.formats import require_honest_format, require_known_settings
from referee.replay.lines import MAX_COUNT, SETTINGS, Conditions, Header, MoveLine, Replay, Result
from referee.replay.seal import Seal
from referee.replay.unsealing import SealedFile, read_sealed
from referee.replay.writing import seated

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
    if not all(_SEED.fullmatch(seed) for seed in _seeds_in(header)):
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


def _seeds_in(header: Header) -> tuple[str, ...]:
    seeds = header.seeds
    return (seeds.deal, *seeds.bots) if seeds.cut is None else (seeds.deal, seeds.cut, *seeds.bots)


def _parse_line(text: bytes, number: int, kind: type[_T]) -> _T:
    try:
        return decode(text, kind)
    except ValueError as error:
        raise FindingError(Kind.MALFORMED, number, f"this is not {_LINE_NAMES[kind]}: {error}") from error
