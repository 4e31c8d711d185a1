"""Records to and from their files.

A file is one JSON object whose last member, on the last line, is the seal of the lines before it.
"""

import io
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from referee.base.limits import MIB
from referee.replay.codec import decode, encode_line
from referee.replay.findings import FindingError, Kind, reading
from referee.replay.formats import (
    as_stored,
    require_honest_format,
    require_known_settings,
    unused_members,
    with_format,
)
from referee.replay.records import RECORD_SETTINGS, Record
from referee.replay.seal import Seal, make_seal
from referee.replay.unsealing import read_sealed, seal_line

MAX_RECORD_SIZE = 1024 * MIB  # a round robin of 1,000 bots needs about half of this

_STRIPPED = "a record is always signed, and its signature has been removed"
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


def read_record(path: Path, kind: type[_R]) -> Sealed[_R]:
    """Raises FileError unless the file is such a record with a good signature, whoever made it."""
    with reading(path):
        file = read_sealed(path, "record", MAX_RECORD_SIZE)
        if not (seal := file.whole_seal()).signed:
            raise FindingError(Kind.EDITED, None, _STRIPPED)
        require_known_settings(file.content, RECORD_SETTINGS, None)
        try:
            record: Record = decode(file.content, Record)  # type: ignore[arg-type]
        except ValueError as error:
            raise FindingError(Kind.MALFORMED, None, str(error)) from error
        require_honest_format(record, None)
        if not isinstance(record, kind):
            tag = record.__struct_config__.tag
            raise FindingError(Kind.SWAPPED, None, f"it is the record of a {tag}, where another kind belongs")
    return Sealed(record, seal)
