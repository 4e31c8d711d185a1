"""Writes a site to a folder. A second run there writes only what is new."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from referee import __version__
from referee.base.errors import InputError
from referee.base.files import write_atomically
from referee.league.damage import sound_chain
from referee.league.folder import League
from referee.league.results.matches import MatchFolder
from referee.replay.codec import decode, encode_line
from referee.replay.findings import FindingError
from referee.replay.history import DamageError, lost_files, read_notices
from referee.replay.layout import ANNOUNCEMENT, NIGHT_RECORD
from referee.replay.record_files import load_as
from referee.replay.records import NightRecord
from referee.web.site.contents import Contents, DamagedReplayError, Item
from referee.web.site.league_view import LeagueView
from referee.web.site.match_contents import match_contents

MARK = ".referee-site.json"

_OUR_FOLDERS = ("assets", "bots", "nights", "seasons")


class _Mark(Struct, frozen=True):
    """Says that the folder is a site, so that files in it may be replaced."""

    format: int  # of the games' scripts, which are otherwise never written again
    key: str  # the league's fingerprint
    referee: str  # the version that last finished writing it


class WrittenSite(NamedTuple):
    front_page: Path
    pages: int
    games: int
    size: int
    damaged_replays: list[str]  # and not on record as lost. The site keeps any copy that it had


def write_site(league: League, folder: Path) -> WrittenSite:
    if isinstance(league, MatchFolder):
        return _write_match(league, folder)
    with league.database() as db:
        sound_chain(league, db)
    contents = Contents(LeagueView(league), live=False)
    mark = _Mark(2, league.vault.fingerprint(), __version__)
    own = (league.nights_folder, league.private_folder, league.store.root, league.receipts_folder)
    is_current = _claim(folder, league.folder, own, mark) == mark
    _refuse_published_secret(league, _files_in(folder))
    return _write_all(contents, folder, mark, is_current=is_current)


def _write_match(match: MatchFolder, folder: Path) -> WrittenSite:
    mark = _Mark(2, "", __version__)
    before = _claim(folder, match.folder, list(match.folder.glob("batch-*")), mark)
    if before and before.key:
        raise InputError(f"{folder} holds a league's site. Name another folder for the match's.")
    return _write_all(match_contents(match), folder, mark, is_current=False)


def _write_all(
    contents: Iterable[tuple[str, Item]], folder: Path, mark: _Mark, *, is_current: bool
) -> WrittenSite:
    before = _files_in(folder)
    written: set[Path] = set()
    damaged: dict[Path | None, str] = {}
    for address, item in contents:
        path = folder / address
        try:
            if not (is_current and _is_up_to_date(path, item)):
                _write(path, item)
        except DamagedReplayError as error:
            damaged[item.source] = str(error)
        except DamageError:
            if path.suffix != ".zip":  # which lacks a replay, and that is told of by itself
                raise
        if path.exists():
            written.add(path)
    for path in before - written:
        path.unlink(missing_ok=True)
    write_atomically(folder / MARK, encode_line(mark))
    suffixes = [path.suffix for path in written]
    size = sum(path.stat().st_size for path in written)
    unrecorded = [problem for path, problem in damaged.items() if path and not _is_given_up(path)]
    return WrittenSite(
        folder / "index.html", suffixes.count(".html"), suffixes.count(".jsonl"), size, unrecorded
    )


def _files_in(folder: Path) -> set[Path]:
    """Those that are the site's to replace or delete. A link among them could lead anywhere."""
    found = set()
    for name in _OUR_FOLDERS:
        for path in chain([folder / name], (folder / name).rglob("*")):
            if path.is_symlink():
                raise InputError(f"{path} is a link, and the site writes through none. Remove the link.")
            if path.is_file():
                found.add(path)
    return found


def _refuse_published_secret(league: League, published: set[Path]) -> None:
    """A site can be newer than a league that was put back from a copy, and then it must not be wiped."""
    for path in published:
        if path.name == ANNOUNCEMENT and not (league.nights_folder / path.parent.name).exists():
            raise InputError(
                f"{path} announces a night that this league knows nothing of. If the league was restored, "
                "restore it again with --site. An announced night can only be played or abandoned."
            )
        if path.name == NIGHT_RECORD and not (league.nights_folder / path.parent.name / path.name).exists():
            with suppress(FindingError), league.locks.entries():
                if load_as(path, NightRecord).record.plan.commitment == league.next_commitment():
                    raise InputError(
                        f"{path} publishes the secret that this league holds for its next night. Was the "
                        f"league put back from a copy? Copy {path.parent} into {league.nights_folder} to "
                        "keep that night, and then run `referee retire-secret`."
                    )


def _is_given_up(replay: Path) -> bool:
    lost = lost_files(notice for notice, _ in read_notices(replay.parents[1]).values())
    return not replay.exists() and any(name == f"{replay.parent.name}/{replay.name}" for name, _ in lost)


def _claim(folder: Path, source: Path, own: Sequence[Path], mark: _Mark) -> _Mark | None:
    """Returns the mark that the folder had. Hidden files, such as .git, are no obstacle."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder for the site.")
    if source.resolve().is_relative_to(folder.resolve()) or any(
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
    source = item.source
    return source is not None and source.exists() and path.exists() and _modified(path) == _modified(source)


def _write(path: Path, item: Item) -> None:
    content = item.content()
    if not path.exists() or path.read_bytes() != content:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, content, durable=False)
    if item.source:
        os.utime(path, ns=(_modified(item.source),) * 2)


def _modified(path: Path) -> int:
    return path.stat().st_mtime_ns
