"""Writes a site to a folder. A second run there writes only what is new.

A site may hold the only copy of a record or a replay, so none is ever deleted or written over.
"""

import io
import os
import re
import shlex
import zipfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from referee import __version__
from referee.base.errors import InputError
from referee.base.files import read_bytes, write_atomically
from referee.base.folder_lock import alone_in
from referee.base.limits import MIB
from referee.base.text import counted
from referee.league.league import League
from referee.league.nights.integrity import require_sound
from referee.league.results.index import Results
from referee.league.upkeep.copies import Losses, record_names, replay_seal, set_aside, sound_record
from referee.records.formats import decode, encode_line
from referee.records.history import DamageError, lost_files, read_notices
from referee.records.layout import NIGHTS, SET_ASIDE
from referee.web.site.addresses import NOT_FOUND
from referee.web.site.contents import Contents, DamagedReplayError, Item, match_contents
from referee.web.site.starters import is_starter
from referee.web.site.views import LeagueView

MARK = ".referee-site.json"

_OUR_FOLDERS = ("assets", "bots", NIGHTS, "seasons", "starters", SET_ASIDE)
_NIGHT = r"nights/([0-9]+(-[0-9]+){3}|match)"
_PAGE = re.compile(rf"(bots|seasons)/([a-z0-9]+-)*[0-9a-f]{{12}}\.html|{_NIGHT}/([a-z0-9-]+/)?index\.html")
_SCRIPT = re.compile(rf"{_NIGHT}/[a-z0-9-]+/(rulings|game-[0-9]+(-attempt-[0-9]+)?)\.js")
_DRAFT = re.compile(r"(.*/)?\.[0-9a-f]{16}\.draft")
_FINGERPRINT = re.compile(rb"verify --key ([0-9a-f-]{39}) ADDRESS")
_A_MATCH = ""  # in the place of a key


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


def write_site(source: League | Results, folder: Path) -> WrittenSite:
    results = Results.of(source)
    if league := results.league:
        require_sound(league)
        key = league.vault.fingerprint()
        own = [league.nights_folder, league.private_folder, league.store.root, league.receipts.folder]
    else:
        key, own = _A_MATCH, list(results.folder.glob("batch-*"))
    _require_apart(folder, results.folder, own)
    folder.mkdir(parents=True, exist_ok=True)
    with alone_in(folder):  # and only then is the league read, so the later command has the later news
        mark, before, files = _Mark(2, key, __version__), _claim(folder, key), _files_in(folder)
        if league:
            contents = Contents(LeagueView(league), live=False, holds=lambda each: (folder / each).exists())
            items = dict(iter(contents))
            if (folder / NOT_FOUND).exists() and not _is_our_page(folder / NOT_FOUND):
                del items[NOT_FOUND]
            given_up = _given_up(league, folder, items)
        else:
            items, given_up = match_contents(results), []
            _require_same_match(folder, items)
        if not before:
            write_atomically(folder / MARK, encode_line(_Mark(mark.format, key, referee="")))
        set_aside(given_up, folder / NIGHTS, "lost", private=False)
        written = _write_all(items, folder, files, is_current=before == mark)
        write_atomically(folder / MARK, encode_line(mark))
    return written


def _require_apart(folder: Path, source: Path, own: Sequence[Path]) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder for the site.")
    if source.resolve().is_relative_to(folder.resolve()) or any(
        folder.resolve().is_relative_to(part.resolve()) for part in own
    ):
        raise InputError(f"{folder} would mix the site with the league's private files. Name another folder.")


def _claim(folder: Path, key: str) -> _Mark | None:
    """Returns the mark that the folder has. Hidden files, such as .git, are no obstacle."""
    mark = None
    with suppress(InputError, ValueError):
        mark = decode(read_bytes(folder / MARK, MIB), _Mark)
    owner = mark.key if mark else _owner_by_content(folder)
    if owner is None and not (folder / MARK).exists() and any(folder.glob("[!.]*")):
        raise InputError(f"{folder} holds other files than a site. Name a new or empty folder.")
    if owner not in (None, key):
        whose = "a match's" if owner == _A_MATCH else "a league's" if key == _A_MATCH else "another league's"
        raise InputError(f"{folder} holds {whose} site. Name another folder.")
    return mark


def _owner_by_content(folder: Path) -> str | None:
    if any(folder.glob(f"{NIGHTS}/match/batch-*/game-*.jsonl")):
        return _A_MATCH
    with suppress(InputError):
        if found := _FINGERPRINT.search(read_bytes(folder / "league.html", 16 * MIB)):
            return found[1].decode()
    records = (sound_record(folder / NIGHTS / name) for name in record_names(folder / NIGHTS))
    return next((one.seal.signer for one in records if one and (folder / MARK).exists()), None)


def _require_same_match(folder: Path, items: Mapping[str, Item]) -> None:
    if lacking := _only_replays(folder, items):
        raise InputError(
            f"{lacking[0]} is a game that this match lacks, and may be its only copy. Name another folder."
        )


def _given_up(league: League, folder: Path, items: Mapping[str, Item]) -> list[Path]:
    """What only the site has, and the league has recorded as lost. Raises InputError if it has more."""
    nights = folder / NIGHTS
    records = {
        name: sealed
        for name in record_names(nights)
        if not _is_copy(nights / name, league.nights_folder / name)
        and (sealed := sound_record(nights / name))
        and sealed != sound_record(league.nights_folder / name)
    }
    replays = [
        path
        for path in _only_replays(folder, items)
        if replay_seal(path) != replay_seal(league.folder / path.relative_to(folder))
    ]
    if not (records or replays):
        return []
    losses = Losses(league.nights_folder)
    if lacking := [name for name, sealed in records.items() if not losses.cover(name, sealed)]:
        raise InputError(_how_to_take_in(league, folder, lacking))
    shaken = {name.partition("/")[0] for name in records}
    for path in replays:
        if (night := path.parents[1]).name not in shaken and not losses.files_of(night.name):
            raise InputError(
                f"{path} is a game that this league lacks, or has played otherwise, and may be its only "
                "copy. `referee restore --site` takes it into a backup in which that night is unfinished. "
                f"To go on without it, move {night} out of the site."
            )
    archives = (path for night in shaken for path in (nights / night).glob(f"{night}.zip"))
    return [*(nights / name for name in records), *replays, *archives]


def _only_replays(folder: Path, items: Mapping[str, Item]) -> list[Path]:
    """Those of the site that `items` leave out or would change. One that the league has lost just stays."""
    found = []
    for path in sorted(folder.glob(f"{NIGHTS}/*/*/game-*.jsonl")):
        item = items.get(path.relative_to(folder).as_posix())
        with suppress(DamagedReplayError):
            if item and (_is_copy(path, item.source) or item.content() == path.read_bytes()):
                continue
            if (seal := replay_seal(path)) and not (
                item and item.source and seal == replay_seal(item.source)
            ):
                found.append(path)
    return found


def _how_to_take_in(league: League, folder: Path, lacking: Sequence[str]) -> str:
    home, site = league.folder.resolve(), folder.resolve()
    names = ([f"{home}-{number}.{end}" for end in ("tar.gz", "new", "old")] for number in count(1))
    file, new, old = next(each for each in names if not any(map(os.path.lexists, each)))
    within = site.relative_to(home).parts[:1] if site.is_relative_to(home) else ()
    steps = [
        ["referee", "backup", file, "--league", home],
        ["referee", "restore", file, new, "--site", site],
        *(["mv", home / part, new] for part in within),
        ["mv", home, old],
        ["mv", new, home],
    ]
    return (
        f"The site has {counted(len(lacking), 'signed record')} that this league lacks or has otherwise: "
        f"see {folder / NIGHTS / lacking[0]}. There may be no other copy, so the site is left as it is. "
        "To take them in, stop any server, and run:"
        + "".join(f"\n    {shlex.join(map(str, step))}" for step in steps)
        + f"\nWhatever the league has signed in their places is then in {SET_ASIDE}/, and no longer counts."
    )


def _write_all(
    items: Mapping[str, Item], folder: Path, before: set[Path], *, is_current: bool
) -> WrittenSite:
    written: set[Path] = set()
    damaged: dict[Path | None, str] = {}
    for address, item in items.items():
        path = folder / address
        try:
            if not (is_current and _is_up_to_date(path, item.source)):
                _write(path, item)
        except DamagedReplayError as error:
            damaged[item.source] = str(error)
        except DamageError:
            if path.suffix != ".zip":  # which lacks a replay, and that is told of by itself
                raise
        if path.exists():
            written.add(path)
    for path in before - written:
        if _was_made_here(path, path.relative_to(folder).as_posix()):
            path.unlink()
    suffixes = [path.suffix for path in written]
    size = sum(path.stat().st_size for path in written)
    unrecorded = [problem for path, problem in damaged.items() if path and not _is_given_up(path)]
    return WrittenSite(
        folder / "index.html", suffixes.count(".html"), suffixes.count(".jsonl"), size, unrecorded
    )


def _files_in(folder: Path) -> set[Path]:
    """Those in the site's own folders. A link among them could lead anywhere."""
    found = set()
    for name in _OUR_FOLDERS:
        for path in chain([folder / name], (folder / name).rglob("*")):
            if path.is_symlink():
                raise InputError(f"{path} is a link, and the site writes through none. Remove the link.")
            if path.is_file():
                found.add(path)
    return found


def _was_made_here(path: Path, address: str) -> bool:
    """A page, a script or a starter that follows from other files, or a draft of a run that was killed."""
    if _PAGE.fullmatch(address):
        return _is_our_page(path)
    is_made = _SCRIPT.fullmatch(address) or _DRAFT.fullmatch(address)
    return bool(is_made) or (address.startswith("starters/") and is_starter(path))


def _is_our_page(path: Path) -> bool:
    return b"base-uri" in path.read_bytes()  # of the policy that heads each of them


def _is_given_up(replay: Path) -> bool:
    lost = lost_files(notice for notice, _ in read_notices(replay.parents[1]).values())
    return not replay.exists() and any(name == f"{replay.parent.name}/{replay.name}" for name, _ in lost)


def _is_up_to_date(path: Path, source: Path | None) -> bool:
    """A power cut can leave a file empty, with the right time."""
    with suppress(FileNotFoundError):
        status = path.stat()
        return bool(source and status.st_size and status.st_mtime_ns == source.stat().st_mtime_ns)
    return False


def _is_copy(path: Path, source: Path | None) -> bool:
    """As far as shows without reading either."""
    return bool(source and _is_up_to_date(path, source) and path.stat().st_size == source.stat().st_size)


def _write(path: Path, item: Item) -> None:
    content = item.content()
    if (earlier := path.read_bytes() if path.exists() else None) != content:
        if earlier and item.source and path.suffix == ".zip" and _members(earlier) - _members(content):
            set_aside([path], path.parents[1], "lost", private=False)
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, content, durable=False)
    if item.source:
        os.utime(path, ns=(item.source.stat().st_mtime_ns,) * 2)


def _members(archive: bytes) -> set[str]:
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(io.BytesIO(archive)) as opened:
        return set(opened.namelist())
    return set()
