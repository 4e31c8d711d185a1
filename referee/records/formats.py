"""What can be wrong with a replay or a record, its values to and from JSON, and how the formats grow.

docs/specification/formats.md lists what each format has. A file is written in the lowest format that can say
what happened, so an older referee reads all that it could have written itself. To give a stored value a
field, mark it as in base/since.py. At its default it is left out, and otherwise the file has the mark's
format. A new kind of record has that as `format`'s default. A replay's format is settled by its first line.
"""

import dataclasses
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from enum import StrEnum
from functools import cache
from pathlib import Path, PurePath
from typing import Any, NamedTuple, TypeVar, get_args, get_type_hints

import msgspec
from msgspec import Raw, Struct

from referee.base.errors import InputError
from referee.base.since import Since
from referee.base.text import printable, quoted
from referee.durak import Card

NEWEST_FORMAT = 5
UPGRADE = "Upgrade durak-referee"

_S = TypeVar("_S", bound=Struct)
_T = TypeVar("_T")
_Place = tuple[str | int, ...]

_MAX_MESSAGE = 200  # a message may cite a value of any length


class Kind(StrEnum):
    UNREADABLE = "unreadable"  # not a file of ours at all, or past a limit
    NEWER_FORMAT = "newer-format"
    CUT_OFF = "cut-off"
    EDITED = "edited"  # changed since it was sealed
    WRONG_SIGNER = "wrong-signer"
    MALFORMED = "malformed"  # sealed as it is, but not in the format
    WRONG_DEAL = "wrong-deal"
    WRONG_VERDICT = "wrong-verdict"  # a move, a time, a result or a score that the rules do not give
    UNFINISHED = "unfinished"  # a night that has no record yet
    MISSING = "missing"
    ADDED = "added"
    SWAPPED = "swapped"
    BROKEN_CHAIN = "broken-chain"  # records, commitments and receipts that do not fit each other


class Finding(NamedTuple):
    kind: Kind
    line: int | None  # from 1, if one line is to blame
    sentence: str

    def __str__(self) -> str:
        return self.sentence

    def at(self, path: PurePath | str) -> str:
        """One line that says where and what, in the form that editors can follow."""
        line = f":{self.line}" if self.line else ""
        return printable(f"{path}{line}: {self.kind}: {self.sentence}.")


class FindingError(ValueError):
    """A finding after which nothing more can be checked."""

    def __init__(self, kind: Kind, line: int | None, sentence: str) -> None:
        super().__init__(kind, line, sentence)
        self.finding = Finding(kind, line, sentence)

    def __str__(self) -> str:
        return self.finding.sentence


class FileError(FindingError, InputError):
    """A finding about one file. Uncaught, it ends the command that needed the file."""

    def __init__(self, path: Path, finding: Finding) -> None:
        self.args = self.path, self.finding = path, finding

    def __str__(self) -> str:
        return f"Cannot use {self.finding.at(self.path)}"


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """What is found meanwhile is about this file."""
    try:
        yield
    except FindingError as error:
        raise FileError(path, error.finding) from error


def _to_json(value: object) -> object:
    if isinstance(value, Card):
        return value.code
    if isinstance(value, Iterator):  # a long list that is made only if it is asked for
        return list(value)
    if isinstance(value, PurePath):
        return str(value).encode(errors="backslashreplace").decode()  # a file's name need not be UTF-8
    raise NotImplementedError(type(value))


_encode = msgspec.json.Encoder(enc_hook=_to_json).encode


def encode_line(value: object) -> bytes:
    return _encode(value) + b"\n"


def plain(value: object) -> Any:
    """`value` as the dicts, lists, strings and numbers that its JSON holds."""
    return msgspec.json.decode(_encode(value))


@cache
def _decoder(kind: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(kind, dec_hook=lambda _type, code: Card(code))


def decode(data: bytes | Raw, kind: type[_T]) -> _T:
    """Raises ValueError, whose text names the field that is wrong."""
    try:
        value: _T = _decoder(kind).decode(data)  # type: ignore[arg-type]
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise ValueError(printable(str(error)[:_MAX_MESSAGE])) from error
    except RecursionError:
        raise ValueError("JSON is nested too deeply") from None
    return value


# How the formats grow.


class _Field(NamedTuple):
    name: str
    format: int
    default: object
    hint: object


def with_format(file: _S) -> _S:
    """A replay's first line or a record, with the lowest `format` that has all that it uses."""
    needed = max((field.format for _, field, is_used in _later_fields(file) if is_used), default=1)
    return msgspec.structs.replace(file, format=needed) if needed > file.format else file  # type: ignore[attr-defined]


def as_stored(value: object) -> object:
    """`value` without the later fields that it does not use, ready to be encoded."""
    unused = [(place, field.name) for place, field, is_used in _later_fields(value) if not is_used]
    stored = plain(value) if unused else value
    for place, name in unused:
        holder: Any = stored
        for step in place:
            holder = holder[step]
        holder.pop(name, None)
    return stored


def unused_members(file: Struct) -> set[str]:
    """What `as_stored` would leave out at the top, for a file that is too large to encode in one piece."""
    later = (field for field in _fields_of(type(file)) if field.format > 1)
    return {field.name for field in later if getattr(file, field.name) == field.default}


def require_honest_format(file: Struct, line: int | None) -> None:
    """An older referee would pass over what the file's format does not have, and so misjudge it."""
    claimed: int = file.format  # type: ignore[attr-defined]
    for _, field, is_used in _later_fields(file):
        if is_used and field.format > claimed:
            raise FindingError(Kind.MALFORMED, line, f"it is in format {claimed}, which has no {field.name}")


def require_known_settings(data: bytes, settings: Mapping[str, Any], line: int | None) -> None:
    """Other fields that a reader does not know are remarks. A setting decides games, and is never skipped.

    `settings` maps a member of the JSON object in `data` to its type, or to another such mapping.
    """
    members = _members(data)
    for name, kind in settings.items():
        if name not in members:
            continue
        if isinstance(kind, Mapping):
            require_known_settings(bytes(members[name]), kind, line)
            continue
        known = {field.name for field in _fields_of(kind)}
        for unknown in sorted(_members(members[name]).keys() - known):
            sentence = (
                f"{quoted(unknown)} in its {name} is a setting that this referee does not know. {UPGRADE}"
            )
            raise FindingError(Kind.NEWER_FORMAT, line, sentence)


def _members(data: bytes | Raw) -> dict[str, Raw]:
    """Empty if it is no object, for which decoding the file has the better words."""
    try:
        return decode(data, dict[str, Raw])
    except ValueError:
        return {}


def _later_fields(value: object, place: _Place = ()) -> Iterator[tuple[_Place, _Field, bool]]:
    """Each marked field within `value`: where its holder lies, and whether it differs from its default."""
    kind: type = type(value)
    if isinstance(value, tuple):
        for index, item in enumerate(value):
            yield from _later_fields(item, (*place, index))
        return
    for field in _fields_to_walk(kind):
        member = getattr(value, field.name)
        if field.format > 1:
            yield place, field, member != field.default
        else:
            yield from _later_fields(member, (*place, field.name))


@cache
def _fields_to_walk(kind: type) -> tuple[_Field, ...]:
    return tuple(field for field in _fields_of(kind) if field.format > 1 or _holds_marks(field.hint))


def _holds_marks(hint: object) -> bool:
    return bool(_fields_to_walk(hint)) if isinstance(hint, type) else any(map(_holds_marks, get_args(hint)))


@cache
def _fields_of(kind: type) -> tuple[_Field, ...]:
    if issubclass(kind, Struct):
        defaults = {field.name: field.default for field in msgspec.structs.fields(kind)}
    elif dataclasses.is_dataclass(kind):
        defaults = {field.name: field.default for field in dataclasses.fields(kind)}
    else:
        return ()
    hints = get_type_hints(kind, include_extras=True)
    return tuple(
        _Field(name, _format_of(hints[name]), default, hints[name]) for name, default in defaults.items()
    )


def _format_of(hint: object) -> int:
    marks = getattr(hint, "__metadata__", ())
    return next((mark.format for mark in marks if isinstance(mark, Since)), 1)
