"""Records to and from their files.

A file is one JSON object whose last member, on the last line, is the seal of the lines before it.
"""

import io
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from referee.base.errors import InputError
from referee.base.limits import MIB
from referee.replay.codec import decode, encode_line
from referee.replay.findings import Finding, FindingError, Kind
from referee.replay.formats import (
    as_stored,
    require_honest_format,
    require_known_settings,
    unused_members,
    with_format,
)
from referee.replay.records import RECORD_SETTINGS, Record
from referee.replay.seal import Seal, make_seal
from referee.replay.unsealing import file_content, seal_line, unseal

MAX_RECORD_SIZE = 1024 * MIB  # a round robin of 1,000 bots needs about half of this

_R = TypeVar("_R", bound=Record)


class Sealed(NamedTuple, Generic[_R]):
    record: _R
    seal: Seal


def sealed_record(record: Record, key: Ed25519PrivateKey) -> tuple[bytes, Seal]:
    """The file's bytes. Each member has a line, and so has each item of a list, so that it reads well."""
    text = io.BytesIO()  # a large night's record is built in one piece, and never copied
    text.write(b'{"type":%s,\n' % _json(record.__struct_config__.tag))
    left_out = unused_members(record)
    for name, value in msgspec.structs.asdict(with_format(record)).items():
        if name in left_out:
            continue
        text.write(b'"%s":' % name.encode())
        if isinstance(value, tuple) and value:
            for index, item in enumerate(value):
                text.write((b",\n " if index else b"[\n ") + _json(item))
            text.write(b"],\n")
        else:
            text.write(_json(value) + b",\n")
    seal = make_seal("record", text.getvalue(), key)
    text.write(seal_line("record", seal))
    return text.getvalue(), seal


def _json(value: object) -> bytes:
    return encode_line(as_stored(value)).removesuffix(b"\n")


def load_record(path: Path) -> Sealed[Record]:
    """Raises FindingError unless the file is a record with a good signature, whoever made it."""
    data = file_content(path, MAX_RECORD_SIZE)
    seal = unseal(data, "record")[1]
    if isinstance(seal, Finding):
        raise FindingError(*seal)
    if not seal.signed:
        raise FindingError(Kind.EDITED, None, "a record is always signed, and its signature has been removed")
    require_known_settings(data, RECORD_SETTINGS, None)
    try:
        record: Record = decode(data, Record)  # type: ignore[arg-type]
    except ValueError as error:
        raise FindingError(Kind.MALFORMED, None, str(error)) from error
    require_honest_format(record, None)
    return Sealed(record, seal)


def load_as(path: Path, kind: type[_R]) -> Sealed[_R]:
    """As `load_record`, where only one kind of record will do."""
    record, seal = load_record(path)
    if not isinstance(record, kind):
        found = record.__struct_config__.tag
        raise FindingError(Kind.SWAPPED, None, f"it is the record of a {found}, where another kind belongs")
    return Sealed(record, seal)


def read_record(path: Path, kind: type[_R]) -> Sealed[_R]:
    """As `load_as`, for a command that cannot go on without the record. Raises InputError."""
    try:
        return load_as(path, kind)
    except FindingError as error:
        raise InputError(f"Cannot use {error.finding.at(path)}") from error
