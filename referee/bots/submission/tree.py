"""Writes files that come from outside into one folder: within limits, and never beyond that folder."""

import os
import re
import unicodedata
from pathlib import Path
from typing import IO

from referee.base.errors import RefusalError
from referee.base.limits import GIB, MIB
from referee.base.text import printable, quoted
from referee.base.units import format_size

MAX_SIZE = GIB
MAX_FILES = 50_000
MAX_DEPTH = 40
MAX_PATH_BYTES = 700
_MAX_NAME_BYTES = 255
_MAX_LINK_HOPS = 8

Parts = tuple[str, ...]


class TooLargeError(RefusalError):
    """The files pass the limit on their size or their number."""


def path_parts(name: str) -> Parts:
    """The steps of a path inside a bot's folder, whichever system spelled it."""
    spelled = unicodedata.normalize("NFC", name).replace("\\", "/")
    parts = tuple(part for part in spelled.split("/") if part not in ("", "."))
    if ".." in parts or re.match("/|[A-Za-z]:/", spelled):
        raise RefusalError(f"{quoted(name)} lies outside the bot's folder. Use only paths inside it.")
    if "\0" in spelled or re.search("[\ud800-\udfff]", spelled):
        raise RefusalError(f"The file name {quoted(name)} is not valid Unicode text. Rename the file.")
    too_long = any(len(part.encode()) > _MAX_NAME_BYTES for part in parts)
    if too_long or len(parts) > MAX_DEPTH or len(spelled.encode()) > MAX_PATH_BYTES:
        raise RefusalError(f"The path {quoted(name)} is too long or nested too deeply. Shorten it.")
    return parts


class TreeWriter:
    """Links are made last, by `finish`, so that nothing is ever written through one."""

    def __init__(self, root: Path, max_size: int = MAX_SIZE, max_files: int = MAX_FILES) -> None:
        self._root = root
        self._max_size = max_size
        self._max_files = max_files
        self._size = 0
        self._count = 0
        self._folders: set[Parts] = {()}
        self._files: set[Parts] = set()
        self._links: dict[Parts, str] = {}
        root.mkdir(exist_ok=True)
        root.chmod(0o755)

    def count(self, *, files: int = 0, size: int = 0) -> None:
        """Count towards the limits. Also for what is read but not written."""
        self._count += files
        self._size += size
        if self._count > self._max_files:
            raise TooLargeError(f"It holds more than {self._max_files:,} files and folders, the limit.")
        if self._size > self._max_size:
            raise TooLargeError(f"Its files take more than {format_size(self._max_size)}, the limit.")

    def add_file(self, parts: Parts, source: IO[bytes]) -> None:
        """Whether a file may be run follows from its content, since many archivers drop its mode."""
        self._make_room(parts)
        self._files.add(parts)
        path = self._root.joinpath(*parts)
        chunk = source.read(MIB)
        mode = 0o755 if is_executable(chunk) else 0o644
        with path.open("wb", buffering=MIB) as file:
            while chunk:
                self.count(size=len(chunk))
                file.write(chunk)
                chunk = source.read(MIB)
        path.chmod(mode)

    def add_copy(self, parts: Parts, original: Parts) -> None:
        """What an archive calls a hard link."""
        if original not in self._files:
            raise RefusalError(f"{_shown(parts)} is a link to {_shown(original)}, which is missing.")
        if parts != original:
            with self._root.joinpath(*original).open("rb") as source:
                self.add_file(parts, source)

    def add_link(self, parts: Parts, target: str) -> None:
        self._make_room(parts)
        self.count(size=len(target))
        self._links[parts] = unicodedata.normalize("NFC", target)

    def finish(self) -> list[str]:
        """Make the links. Returns a sentence for each that leads to nothing, and is left out."""
        for parts in self._links.keys() & self._files:
            raise _clash(parts)
        dangling = []
        for parts in sorted(filter(self._is_kept, self._links)):
            if (end := self._follow(parts)) is not None:
                # Pointing straight at the end leaves no chain for the kernel to read another way.
                target = os.path.relpath(self._root.joinpath(*end), self._root.joinpath(*parts[:-1]))
                self._root.joinpath(*parts).symlink_to(target)
            else:
                dangling.append(f"{printable('/'.join(parts))}: left out, as it is a link to nothing.")
        return dangling

    def _make_room(self, parts: Parts) -> None:
        self.count(files=1)
        if parts in self._folders:
            raise _clash(parts)
        for depth in range(1, len(parts)):
            folder = parts[:depth]
            if folder in self._files or folder in self._links:
                raise _clash(folder)
            if folder not in self._folders:
                self.count(files=1)
                self._folders.add(folder)
                self._root.joinpath(*folder).mkdir(exist_ok=True)
                self._root.joinpath(*folder).chmod(0o755)

    def _is_kept(self, link: Parts) -> bool:
        """A virtual environment links to its author's Python, which is no reason to refuse an archive."""
        return not any((*link[:depth], "pyvenv.cfg") in self._files for depth in range(1, len(link)))

    def _follow(self, link: Parts) -> Parts | None:
        """Where a link ends, or None if it leads to nothing or round in a circle."""
        here, ahead, hops = link[:-1], [link[-1]], 0
        while ahead:
            step = ahead.pop()
            if step == ".." and not here:
                raise self._escape(link)
            here = here[:-1] if step == ".." else (*here, step)
            if (target := self._links.get(here)) is not None:
                steps = [step for step in target.split("/") if step not in ("", ".")]
                if target.startswith("/") or len(steps) > MAX_DEPTH:
                    raise self._escape(link)
                if (hops := hops + 1) > _MAX_LINK_HOPS:
                    return None
                here = here[:-1]
                ahead += reversed(steps)
            elif here not in self._folders and here not in self._files:
                return None
        return here

    def _escape(self, link: Parts) -> RefusalError:
        return RefusalError(
            f"{_shown(link)} is a link to {quoted(self._links[link])}, outside the bot's folder. "
            "Put a copy in its place, or make it a relative link inside the folder."
        )


def is_executable(start: bytes) -> bool:
    """Whether a file that starts so is a script, or a program for Linux, macOS or WebAssembly."""
    return start.startswith((b"#!", b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"\0asm"))


def _clash(parts: Parts) -> RefusalError:
    return RefusalError(f"{_shown(parts)} is there twice, as two kinds of thing: file, folder or link.")


def _shown(parts: Parts) -> str:
    return quoted("/".join(parts))
