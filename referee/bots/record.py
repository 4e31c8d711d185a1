"""What the store knows of a bot besides its files, and the digest of both."""

import hashlib
import json
import os
from pathlib import Path

import msgspec

from referee.bots.dependencies import LockedWheel

FORMAT = 1


class Record(msgspec.Struct, frozen=True):
    """`bot.json` in a stored bot's folder."""

    format: int
    name: str
    command: tuple[str, ...]
    lock: tuple[LockedWheel, ...]


def digest_of(record: Record, files: Path) -> str:
    """SHA-256 of one JSON line for each thing that decides how the bot plays.

    Times, owners, modes and empty folders are left out, since archivers do not agree on them.
    """
    lines = [
        ["durak-bot", str(record.format)],
        ["command", *record.command],
        *(["wheel", wheel.file, wheel.sha256] for wheel in record.lock),
    ]
    for name, path in sorted((path.relative_to(files).as_posix(), path) for path in files.rglob("*")):
        if path.is_symlink():
            lines.append(["link", name, os.readlink(path)])
        elif path.is_file():
            lines.append(["file", name, sha256_of(path)])
    text = "".join(json.dumps(line, ensure_ascii=False, separators=(",", ":")) + "\n" for line in lines)
    return hashlib.sha256(text.encode()).hexdigest()


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
