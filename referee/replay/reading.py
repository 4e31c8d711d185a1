"""Reads a replay into values. Whether it is true is for `verify` to say."""

import re
from pathlib import Path
from typing import TypeVar

from referee.base.errors import InputError
from referee.base.limits import MIB
from referee.replay.codec import decode
from referee.replay.findings import Finding, FindingError, Kind
from referee.replay.lines import MAX_COUNT, Conditions, Header, MoveLine, Replay, Result
from referee.replay.seal import Seal
from referee.replay.unsealing import file_content, unseal

MAX_REPLAY_SIZE = 4 * MIB
MAX_LINES = 5_000  # no game comes near it: the usual rules allow 622 moves

_T = TypeVar("_T")
_LINE_NAMES: dict[type, str] = {Header: "a game's first line", MoveLine: "a move", Result: "a result"}
_SEED = re.compile("[0-9a-f]{64}")


def parse_body(body: bytes) -> Replay:
    """The lines of a replay up to its result, as a table produces them. Raises FindingError, a ValueError."""
    lines = body.removesuffix(b"\n").split(b"\n", MAX_LINES)
    if len(lines) > MAX_LINES:
        raise FindingError(Kind.UNREADABLE, None, f"it has more than {MAX_LINES:,} lines")
    header = _parse_line(lines[0], 1, Header)
    if not all(_SEED.fullmatch(seed) for seed in _seeds_in(header)):
        raise FindingError(Kind.MALFORMED, 1, "a seed is 64 hexadecimal digits")
    check_ranges(header.conditions, 1)
    moves = tuple(_parse_line(line, number, MoveLine) for number, line in enumerate(lines[1:-1], 2))
    return Replay(header, moves, _parse_line(lines[-1], len(lines), Result))


def load_replay(path: Path) -> tuple[Replay, Seal]:
    """A replay whose seal is whole, whoever signed it. Raises InputError."""
    try:
        body, seal = unseal(file_content(path, MAX_REPLAY_SIZE), "replay")
        if isinstance(seal, Finding):
            raise FindingError(*seal)
        return parse_body(body), seal
    except FindingError as error:
        raise InputError(f"Cannot use {error.finding.at(path)}") from error


def read_replay(path: Path) -> Replay:
    return load_replay(path)[0]


def check_ranges(conditions: Conditions, line: int | None) -> None:
    """The settings' own types leave their numbers unbounded."""
    for name, number in (vars(conditions.clock) | vars(conditions.limits)).items():
        if not 0 <= number <= MAX_COUNT:
            raise FindingError(Kind.MALFORMED, line, f"{name} must be from 0 to {MAX_COUNT:,}")


def _seeds_in(header: Header) -> tuple[str, ...]:
    seeds = header.seeds
    return (seeds.deal, *seeds.bots) if seeds.cut is None else (seeds.deal, seeds.cut, *seeds.bots)


def _parse_line(text: bytes, number: int, kind: type[_T]) -> _T:
    try:
        return decode(text, kind)
    except ValueError as error:
        raise FindingError(Kind.MALFORMED, number, f"this is not {_LINE_NAMES[kind]}: {error}") from error
