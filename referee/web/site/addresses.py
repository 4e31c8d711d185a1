"""Where each thing lies in a site, from its top. A night's folder is laid out as it is in the league.

A static host lists no folder, so a catalogue tells a program what has been published. See
docs/reference/site.md.
"""

import hashlib
import re
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from referee.records.documents import FolderName
from referee.records.layout import replay_name

NOT_FOUND = "404.html"  # as static hosts expect it

_MOST_FILES = 20_000

# Whoever reads the catalogue makes paths of these.
_RecordAddress = Annotated[str, Meta(pattern=r"\Anights/([a-z0-9][a-z0-9-]{0,99}/)?[a-z0-9-]{1,99}\.json\Z")]


def bot(name: str) -> str:
    return f"bots/{_slug(name)}.html"


def season(name: str) -> str:
    return f"seasons/{_slug(name)}.html"


def night(night_id: str) -> str:
    return f"nights/{night_id}/index.html"


def record(night_id: str, name: str) -> str:
    return f"nights/{night_id}/{name}"


def archive(night_id: str) -> str:
    return f"nights/{night_id}/{night_id}.zip"


def series(night_id: str, series_id: str) -> str:
    return f"nights/{night_id}/{series_id}/index.html"


def rulings(night_id: str, series_id: str) -> str:
    return f"nights/{night_id}/{series_id}/rulings.js"


def game(replay: Path, move: int = 0) -> str:
    """The one viewer, told which game to load."""
    night_id, series_id = replay.parts[-3:-1]
    return f"game.html?{night_id}/{series_id}/{replay.stem}{f'#move={move}' if move else ''}"


def replay(night_id: str, series_id: str, number: int, attempt: int) -> str:
    return f"nights/{night_id}/{replay_name(series_id, number, attempt)}"


def _slug(name: str) -> str:
    """Safe on any file system. The letters are for people, and the hash tells names apart."""
    words = re.findall("[a-z0-9]{1,20}", name.lower())
    return "-".join([*words[:4], hashlib.sha256(name.encode()).hexdigest()[:12]])


class Catalogue(Struct, frozen=True, kw_only=True):
    format: Annotated[int, Meta(ge=1, le=1)] = 1
    nights: Annotated[tuple[FolderName, ...], Meta(max_length=_MOST_FILES)]  # that have a record and a zip
    unfinished: Annotated[tuple[FolderName, ...], Meta(max_length=_MOST_FILES)]  # that have neither yet
    records: Annotated[tuple[_RecordAddress, ...], Meta(max_length=_MOST_FILES)]  # notices included
