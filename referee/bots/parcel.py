"""A stored bot as bytes, for a worker that shares no disk with the league."""

import io
import os
from pathlib import Path

import msgspec

from referee.base.errors import RefusalError
from referee.bots.record import FILES, WHEELS, Record, digest_of, sha256_of, stored_entries, write_record
from referee.bots.submission.tree import TreeWriter, path_parts


class _Parcel(msgspec.Struct):
    record: Record
    files: dict[str, bytes]
    links: dict[str, str]
    wheels: dict[str, bytes]


def make_parcel(record: Record, home: Path) -> bytes:
    parcel = _Parcel(
        record, {}, {}, {each.file: (home / WHEELS / each.file).read_bytes() for each in record.lock}
    )
    for name, path in stored_entries(home / FILES):
        if path.is_symlink():
            parcel.links[name] = os.readlink(path)
        else:
            parcel.files[name] = path.read_bytes()
    return msgspec.msgpack.encode(parcel)


def open_parcel(data: bytes, digest: str, home: Path) -> None:
    """Write the bot into the empty folder `home`. Raises ValueError unless it is the one with `digest`."""
    try:
        parcel = msgspec.msgpack.decode(data, type=_Parcel)
        _write(home / FILES, parcel.files, parcel.links, len(data))
        _write(home / WHEELS, parcel.wheels, {}, len(data))
    except (msgspec.DecodeError, RefusalError, RecursionError) as error:
        raise ValueError("it cannot be read") from error
    wheels = {name: sha256_of(path) for name, path in stored_entries(home / WHEELS)}
    if wheels != {each.file: each.sha256 for each in parcel.record.lock}:
        raise ValueError("its wheels are not those of its lock")
    if digest_of(parcel.record, home / FILES) != digest:
        raise ValueError("its content has another digest")
    write_record(parcel.record, home)


def _write(folder: Path, files: dict[str, bytes], links: dict[str, str], max_size: int) -> None:
    writer = TreeWriter(folder, max_size)
    for name, content in files.items():
        writer.add_file(path_parts(name), io.BytesIO(content))
    for name, target in links.items():
        writer.add_link(path_parts(name), target)
    writer.finish()
