"""A stored bot as bytes, for a worker that shares no disk with the league."""

import io
import os
from pathlib import Path

import msgspec

from referee.base.errors import RefusalError
from referee.bots.record import FILES, WHEELS, Record, digest_of, sha256_of, stored_files, write_record
from referee.bots.submission.tree import TreeWriter, path_parts


class _PackedBot(msgspec.Struct):
    record: Record
    files: dict[str, bytes]
    links: dict[str, str]
    wheels: dict[str, bytes]


def pack_bot(record: Record, home: Path) -> bytes:
    packed = _PackedBot(
        record, {}, {}, {each.file: (home / WHEELS / each.file).read_bytes() for each in record.lock}
    )
    for name, path in stored_files(home / FILES):
        if path.is_symlink():
            packed.links[name] = os.readlink(path)
        else:
            packed.files[name] = path.read_bytes()
    return msgspec.msgpack.encode(packed)


def unpack_bot(data: bytes, digest: str, home: Path) -> None:
    """Write the bot into the empty folder `home`. Raises ValueError unless it is the one with `digest`."""
    try:
        packed = msgspec.msgpack.decode(data, type=_PackedBot)
        _write(home / FILES, packed.files, packed.links, len(data))
        _write(home / WHEELS, packed.wheels, {}, len(data))
    except (msgspec.DecodeError, RefusalError, RecursionError) as error:
        raise ValueError("it cannot be read") from error
    wheels = {name: sha256_of(path) for name, path in stored_files(home / WHEELS)}
    if wheels != {each.file: each.sha256 for each in packed.record.lock}:
        raise ValueError("its wheels are not those of its lock")
    if digest_of(packed.record, home / FILES) != digest:
        raise ValueError("its content has another digest")
    write_record(packed.record, home)


def _write(folder: Path, files: dict[str, bytes], links: dict[str, str], max_size: int) -> None:
    writer = TreeWriter(folder, max_size)
    for name, content in files.items():
        writer.add_file(path_parts(name), io.BytesIO(content))
    for name, target in links.items():
        writer.add_link(path_parts(name), target)
    writer.finish()
