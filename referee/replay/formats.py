"""Lets the stored formats grow. docs/specification/formats.md lists what each one has.

A file is written in the lowest format that can say what happened, so an older referee reads all that it
could have written itself. To give a stored value a field, mark it as in base/since.py. At its default it is
left out, and otherwise the file has the mark's format. A new kind of record has that as `format`'s default.
A replay's format is settled by its first line.
"""

import dataclasses
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple, TypeVar, get_args, get_type_hints

import msgspec
from msgspec import Raw, Struct

from referee.base.since import Since
from referee.base.text import quoted
from referee.replay.codec import decode, plain
from referee.replay.findings import FindingError, Kind

NEWEST_FORMAT = 4
UPGRADE = "Upgrade durak-referee"

_S = TypeVar("_S", bound=Struct)
_Place = tuple[str | int, ...]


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
