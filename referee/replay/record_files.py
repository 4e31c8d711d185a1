"""Records to and from their files.

A file is one JSON object whose last member, on the last line, is the seal of the lines before it.
"""

from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from referee.base.errors import InputError
from referee.base.files import read_bytes
from referee.base.limits import MIB
from referee.replay.codec import decode, encode_line
from referee.replay.records import Record
from referee.replay.seal import Seal, as_written, make_seal

MAX_RECORD_SIZE = 1024 * MIB  # a round robin of 1,000 bots needs about half of this

_R = TypeVar("_R", bound=Record)
_SEAL_OPENS, _SEAL_CLOSES = b'"seal":', b"}\n"


class Sealed(NamedTuple, Generic[_R]):
    record: _R
    seal: Seal


def sealed_record(record: Record, key: Ed25519PrivateKey) -> tuple[bytes, Seal]:
    """The file's bytes. Each member has a line, and so has each item of a list, so that it reads well."""
    lines = [b'{"type":' + encode_line(record.__struct_config__.tag)[:-1]]
    for name, value in msgspec.structs.asdict(record).items():
        if isinstance(value, tuple) and value:
            text = b"[\n" + b",\n".join(b" " + encode_line(item)[:-1] for item in value) + b"]"
        else:
            text = encode_line(value)[:-1]
        lines.append(b'"%s":%s' % (name.encode(), text))
    body = b",\n".join(lines) + b",\n"
    seal = make_seal("record", body, key)
    return body + _SEAL_OPENS + encode_line(seal)[:-1] + _SEAL_CLOSES, seal


def read_record(path: Path, kind: type[_R]) -> Sealed[_R]:
    """Raises InputError unless the file is a record of this kind with a good seal, whoever signed it."""
    data = as_written(read_bytes(path, MAX_RECORD_SIZE))
    start = data.rfind(b"\n", 0, -1) + 1
    try:
        seal = decode(data[start:].removeprefix(_SEAL_OPENS).removesuffix(_SEAL_CLOSES), Seal)
        if problem := seal.problem("record", data[:start]):
            raise ValueError(problem)
        return Sealed(decode(data, kind), seal)
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}.") from error
