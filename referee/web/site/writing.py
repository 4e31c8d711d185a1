"""Writes a site to a folder. A second run there writes only what is new."""

import os
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from referee import __version__
from referee.base.errors import InputError
from referee.base.files import write_atomically
from referee.league.folder import League
from referee.replay.codec import decode, encode_line
from referee.web.site.contents import Contents, Item
from referee.web.site.edition import Edition

MARK = ".referee-site.json"

_OUR_FOLDERS = ("assets", "bots", "nights", "seasons")


class _Mark(Struct, frozen=True):
    """Says that the folder is a site, so that files in it may be replaced."""

    format: int
    key: str  # the league's fingerprint
    referee: str  # the version that last finished writing it


class WrittenSite(NamedTuple):
    front_page: Path
    pages: int
    games: int
    size: int


def write_site(league: League, folder: Path) -> WrittenSite:
    contents = Contents(Edition(league), live=False)
    mark = _Mark(1, league.vault.fingerprint(), __version__)
    is_current = _claim(folder, league, mark) == mark
    written: set[Path] = set()
    for address, item in contents:
        path = folder / address
        if not (is_current and _is_up_to_date(path, item)):
            _write(path, item)
        written.add(path)
    for name in _OUR_FOLDERS:
        for path in list((folder / name).rglob("*")):
            if path not in written and path.is_file():
                path.unlink()
    write_atomically(folder / MARK, encode_line(mark))
    suffixes = [path.suffix for path in written]
    size = sum(path.stat().st_size for path in written)
    return WrittenSite(folder / "index.html", suffixes.count(".html"), suffixes.count(".jsonl"), size)


def _claim(folder: Path, league: League, mark: _Mark) -> _Mark | None:
    """Returns the mark that the folder had. Hidden files, such as .git, are no obstacle."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder for the site.")
    own = (league.nights_folder, league.private_folder, league.store.root, league.receipts_folder)
    if league.folder.resolve().is_relative_to(folder.resolve()) or any(
        folder.resolve().is_relative_to(part.resolve()) for part in own
    ):
        raise InputError(f"{folder} would mix the site with the league's private files. Name another folder.")
    try:
        return decode((folder / MARK).read_bytes(), _Mark)
    except (FileNotFoundError, NotADirectoryError, ValueError):
        if not (folder / MARK).exists() and any(folder.glob("[!.]*")):
            raise InputError(f"{folder} holds other files than a site. Name a new or empty folder.") from None
    folder.mkdir(parents=True, exist_ok=True)
    write_atomically(folder / MARK, encode_line(_Mark(mark.format, mark.key, referee="")))
    return None


def _is_up_to_date(path: Path, item: Item) -> bool:
    return item.source is not None and path.exists() and _modified(path) == _modified(item.source)


def _write(path: Path, item: Item) -> None:
    content = item.content()
    if not path.exists() or path.read_bytes() != content:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, content, durable=False)
    if item.source:
        os.utime(path, ns=(_modified(item.source),) * 2)


def _modified(path: Path) -> int:
    return path.stat().st_mtime_ns
