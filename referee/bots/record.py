"""What the store knows of a bot besides its files, and the digest of both."""

import hashlib
import json
import os
from pathlib import Path

import msgspec

from referee.base.errors import HostError
from referee.base.text import printable
from referee.bots.policy import LockedWheel

NEWEST_FORMAT = 2

CACHE = "cache"  # in a store, beside the bots' homes

# What a stored bot's home holds.
RECORD, FILES, WHEELS, SOURCE = "bot.json", "files", "wheels", "source"


class Record(msgspec.Struct, frozen=True, omit_defaults=True):
    format: int  # the lowest that has all that it uses
    name: str
    command: tuple[str, ...]
    lock: tuple[LockedWheel, ...]
    # Since format 2, for a bot that was built here:
    build: tuple[str, ...] = ()
    source_digest: str | None = None
    reading: tuple[str, ...] = ()  # how it was built, for its author. No part of the digest


def write_record(record: Record, home: Path) -> None:
    (home / RECORD).write_bytes(msgspec.json.format(msgspec.json.encode(record)) + b"\n")


def read_record(home: Path) -> Record:
    path = home / RECORD
    try:
        record = msgspec.json.decode(path.read_bytes(), type=Record)
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise HostError(f"{printable(str(path))} is missing or damaged. Submit that bot again.") from error
    if not 1 <= record.format <= NEWEST_FORMAT:
        raise HostError(f"{printable(str(path))} has format {record.format}. Upgrade the referee to use it.")
    return record


def digest_of(record: Record, files: Path) -> str:
    """SHA-256 of one JSON line for each thing that decides how the bot plays.

    Times, owners, modes and empty folders are left out, since archivers do not agree on them.
    """
    return _digest(
        ["durak-bot", str(record.format)],
        ["command", *record.command],
        *([["build", *record.build], ["source", record.source_digest]] if record.source_digest else []),
        *(["wheel", wheel.file, wheel.sha256] for wheel in record.lock),
        *_content(files),
    )


def source_digest_of(source: Path) -> str:
    """Of the files alone, so that anyone who has them can work it out, without a compiler."""
    return _digest(["durak-source", "2"], *_content(source))


def _content(folder: Path) -> list[list[str]]:
    return [
        ["link", name, os.readlink(path)] if path.is_symlink() else ["file", name, sha256_of(path)]
        for name, path in stored_files(folder)
    ]


def _digest(*lines: list[str]) -> str:
    text = "".join(json.dumps(line, ensure_ascii=False, separators=(",", ":")) + "\n" for line in lines)
    return hashlib.sha256(text.encode()).hexdigest()


def stored_files(folder: Path) -> list[tuple[str, Path]]:
    """The files and links beneath `folder`, in the order of their relative paths."""
    paths = (Path(above, name) for above, folders, files in os.walk(folder) for name in (*folders, *files))
    return sorted(
        (path.relative_to(folder).as_posix(), path) for path in paths if path.is_symlink() or path.is_file()
    )


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
