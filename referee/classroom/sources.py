"""Everyone's source, for a program that looks for plagiarism, and the copies that need no such program."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from referee.base.errors import HostError, InputError
from referee.base.files import write_atomically
from referee.base.limits import MIB
from referee.base.text import listed, quoted
from referee.bots.languages import SOURCE_SUFFIXES
from referee.bots.record import sha256_of, stored_files
from referee.bots.runtime.executables import INTERPRETERS
from referee.bots.starters import sample_path
from referee.bots.submission.sources import HEADERS, is_library
from referee.league.entrants.entries import list_entries
from referee.league.entrants.roster import read_roster
from referee.league.league import League
from referee.sandbox.isolation import ensure_hidden

_CODE = {*INTERPRETERS, *SOURCE_SUFFIXES, *HEADERS} - {".jar", ".wasm", ".pyz"}
_PACKAGING = re.compile(r"bot\.toml|makefile|readme.*|\.gitignore|.*\.(md|proto|lock|sum)", re.IGNORECASE)


@dataclass(frozen=True)
class Copies:
    identical: list[list[str]]  # bots that differ only in white space, file names and packaging
    starters: dict[str, str]  # each bot that is an untouched starter or sample, and which

    def remarks(self) -> Iterator[str]:
        for bots in self.identical:
            yield f"Identical: {listed(bots)}"
        for starter in dict.fromkeys(self.starters.values()):
            bots = [bot for bot, copied in self.starters.items() if copied == starter]
            yield f"Untouched copy of {quoted(starter)}, which comes with the referee: {listed(bots)}"


@dataclass(frozen=True)
class ExportedSource:
    bot: str
    name: str | None  # of its person
    folder: str | None  # None if it has no source, as when it came compiled
    files: int
    lost: bool = False  # the league's stored copy of it is gone


def export_sources(league: League, out: str | PathLike[str]) -> list[ExportedSource]:
    """Of each entrant's latest version. The folders have public names, since MOSS sends them abroad.

    They are flat, because MOSS takes each folder within a folder for another person.
    """
    root = new_private_folder(out)
    names = {person.bot: person.name for person in read_roster(league)}
    exported, folders = [], set[str]()
    for bot, source in _sources(league).items():
        code = [(name, path) for name, path in _own_files(source) if _is_code(path)]
        person = names.get(bot)
        folder, files = root / free_name(bot, "", folders), set[str]()
        if code:
            folder.mkdir(mode=0o700)
        for _, path in sorted(code, key=lambda file: file[0].count("/")):
            # JPlag cannot parse Python whose last line has no end.
            text = path.read_bytes().removesuffix(b"\n") + b"\n"
            copy = folder / free_name(path.stem, path.suffix.lower(), files)
            write_atomically(copy, text, private=True, durable=False)
        exported.append(ExportedSource(bot, person, folder.name if code else None, len(code), not source))
    return exported


def new_private_folder(out: str | PathLike[str]) -> Path:
    root = Path(out)
    ensure_hidden(root)
    if root.exists() and not (root.is_dir() and not any(root.iterdir())):
        raise InputError(
            f"{root} is there already. Name a new folder, so that nobody's old files stay in it."
        )
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    with suppress(PermissionError):  # in another's folder, what is made here is private still
        root.chmod(0o700)
    return root


def find_copies(league: League) -> Copies:
    starters = _starters()
    house = {entry.name for entry in list_entries(league) if entry.current.house}
    alike, untouched = defaultdict(list), {}
    for bot, source in _sources(league).items():
        files = [path for _, path in _own_files(source) if not _PACKAGING.fullmatch(path.name)]
        code = {_essence(path) for path in files if _is_code(path)}
        if starter := next((name for name, shipped in starters.items() if code and code <= shipped), None):
            if bot not in house:
                untouched[bot] = starter
        elif files:
            alike[frozenset(map(_essence, files))].append(bot)
    return Copies([bots for bots in alike.values() if len(bots) > 1], untouched)


def _sources(league: League) -> dict[str, Path | None]:
    """None for a bot whose stored copy is lost, which must not stop the others."""
    sources: dict[str, Path | None] = {}
    for entry in list_entries(league):
        sources[entry.name] = None
        with suppress(HostError):
            if (folder := league.store.source_folder(entry.current.digest)).is_dir():
                sources[entry.name] = folder
    return sources


def _own_files(folder: Path | None) -> list[tuple[str, Path]]:
    files = stored_files(folder) if folder else []
    return [(name, path) for name, path in files if not (path.is_symlink() or is_library(Path(name)))]


def _is_code(path: Path) -> bool:
    with path.open("rb") as file:
        return path.suffix.lower() in _CODE or file.read(2) == b"#!"


def _essence(path: Path) -> str:
    if path.stat().st_size > MIB:
        return sha256_of(path)
    return hashlib.sha256(b"".join(path.read_bytes().removeprefix(b"\xef\xbb\xbf").split())).hexdigest()


def _starters() -> dict[str, set[str]]:
    """The starters come before the samples, some of which have the same code."""
    root = sample_path("python").parent
    folders = [manifest.parent for pattern in ("*/*/", "*/") for manifest in root.glob(f"{pattern}bot.toml")]
    return {
        folder.relative_to(root).as_posix(): _code_among([*folder.glob("*"), *folder.glob("src/**/*")])
        for folder in sorted(folders, key=lambda folder: (not (folder / "README.md").exists(), folder))
    }


def _code_among(paths: Iterable[Path]) -> set[str]:
    return {_essence(path) for path in paths if path.suffix in _CODE and path.is_file()}


def free_name(stem: str, suffix: str, taken: set[str]) -> str:
    """With nothing that a shell or MOSS would split it at."""
    stem = re.sub(r"[^\w-]+", "_", stem).strip("_-")[:50] or "bot"
    name, number = stem + suffix, 1
    while name.casefold() in taken:
        name = f"{stem}_{(number := number + 1)}{suffix}"
    taken.add(name.casefold())
    return name
