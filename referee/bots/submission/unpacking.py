"""Writes files that come from outside into one folder: within limits, and never beyond that folder.

They come as a zip or tar file from any system's archiver, or as a folder, or the part of one that its `files`
list names. What systems and tools leave in a folder is never stored, so it never changes a digest.
"""

import bz2
import gzip
import io
import lzma
import os
import re
import stat
import tarfile
import unicodedata
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path
from typing import IO, Any, BinaryIO

from referee.base.archives import OversizedListError, TarReader, is_damage, open_zip
from referee.base.errors import RefusalError
from referee.base.files import decoded
from referee.base.limits import GIB, MIB
from referee.base.text import printable, quoted
from referee.base.units import format_size

MAX_SIZE = GIB
MAX_FILES = 50_000
MAX_DEPTH = 40
_MAX_PATH_BYTES = 700
_MAX_NAME_BYTES = 255
_MAX_LINK_HOPS = 8

Parts = tuple[str, ...]

ARCHIVE_SUFFIXES = (".zip", ".tar", ".tgz", ".gz", ".bz2", ".xz", ".7z", ".rar")

_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_DECOMPRESSORS: dict[bytes, Callable[[Path], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\x00": lzma.open,
}
_OTHER_FORMATS = {b"7z\xbc\xaf": "7z", b"Rar!": "RAR", b"\x28\xb5\x2f\xfd": "Zstandard"}
_ENCRYPTED, _UTF8_NAME = 0x1, 0x800
_MAX_TAR_HEADERS = 128 * MIB
_MAX_GLOBAL_HEADERS = 20

_NAMES = {
    *(".git", ".hg", ".svn", ".idea", ".vscode", ".ipynb_checkpoints"),
    *("__pycache__", ".venv", ".mypy_cache", ".pytest_cache", ".ruff_cache"),
    *("__macosx", ".ds_store", "thumbs.db", "desktop.ini"),
}

# A folder that holds one of these is a virtual environment or a league, whatever its name.
# A league's secrets must not become part of a bot that is submitted from the folder above it.
_FOLDER_MARKS = ("pyvenv.cfg", "league.toml")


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
    if too_long or len(parts) > MAX_DEPTH or len(spelled.encode()) > _MAX_PATH_BYTES:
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


def is_archive(start: bytes) -> bool:
    """Judged by a file's first 512 bytes, since its name often lies."""
    return start.startswith((*_ZIP, *_DECOMPRESSORS, *_OTHER_FORMATS)) or start[257:262] == b"ustar"


def unpack_archive(archive: Path, writer: TreeWriter) -> None:
    """Hand all but ignored files to `writer`. The caller finishes it."""
    with archive.open("rb") as file:
        start = file.read(8)
    for magic, name in _OTHER_FORMATS.items():
        if start.startswith(magic):
            raise RefusalError(f"It is a {name} archive. Send a zip, or a tar (plain, gz, bz2 or xz).")
    with _damage_refused():
        if start.startswith(_ZIP):
            _unpack_zip(archive, writer)
        else:
            openers = (opener for magic, opener in _DECOMPRESSORS.items() if start.startswith(magic))
            with next(openers, io.FileIO)(archive) as stream:
                _unpack_tar(stream, writer)


@contextmanager
def _damage_refused() -> Iterator[None]:
    try:
        yield
    except OversizedListError as error:
        raise RefusalError("Its list of files is far larger than any bot needs. Pack it again.") from error
    except Exception as error:
        if not is_damage(error):
            raise
        raise RefusalError(
            f"It is damaged, cut short, or neither a zip nor a tar ({printable(str(error)[:100])}). "
            "Pack it again."
        ) from error


def _unpack_zip(archive: Path, writer: TreeWriter) -> None:
    with open_zip(archive) as zipped:
        for member in zipped.infolist():
            name = zip_name(member)
            parts = path_parts(name)
            if not name.endswith(("/", "\\")) and _is_wanted(parts):
                unpack_zip_member(zipped, member, parts, writer)


def unpack_zip_member(
    zipped: zipfile.ZipFile, member: zipfile.ZipInfo, parts: Parts, writer: TreeWriter
) -> None:
    if member.flag_bits & _ENCRYPTED:
        raise RefusalError("It is locked with a password. Pack it again without one.")
    # zipfile bounds its memory only for these two methods, which every archiver uses by default.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise RefusalError(
            f"{quoted(zip_name(member))} is compressed in an unusual way. Use plain Deflate, or send a tar."
        )
    with _damage_refused(), zipped.open(member) as content:
        if stat.S_ISLNK(member.external_attr >> 16):
            writer.add_link(parts, content.read(_MAX_PATH_BYTES).decode())
        else:
            writer.add_file(parts, content)


def zip_name(member: zipfile.ZipInfo) -> str:
    """macOS and Info-ZIP write UTF-8 names without saying so."""
    if member.flag_bits & _UTF8_NAME:
        return member.filename
    try:
        return member.filename.encode("cp437").decode()
    except UnicodeError:
        return member.filename


def _unpack_tar(stream: IO[bytes], writer: TreeWriter) -> None:
    with TarReader(stream, "utf-8") as tar:
        end_of_last = headers = 0
        while member := tar.next():
            headers, end_of_last = headers + member.offset_data - end_of_last, tar.offset
            # tarfile keeps the global headers, and copies them into each member.
            if headers > _MAX_TAR_HEADERS or len(tar.pax_headers) > _MAX_GLOBAL_HEADERS:
                raise OversizedListError
            _unpack_tar_member(tar, member, writer)
        # tarfile takes a bad header for the end. Reading on lets the decompressor test its checksum.
        stream.seek(tar.offset)
        padding = stream.read(2 * MIB)
        if not padding or padding.strip(b"\0"):
            raise tarfile.ReadError("no proper end")


def _unpack_tar_member(tar: tarfile.TarFile, member: tarfile.TarInfo, writer: TreeWriter) -> None:
    parts = path_parts(member.name)
    if member.isdir() or not _is_wanted(parts):
        writer.count(size=member.size)  # what is skipped must be decompressed all the same
    elif member.issym():
        writer.add_link(parts, member.linkname)
    elif member.islnk():
        writer.add_copy(parts, path_parts(member.linkname))
    elif member.isreg() and (content := tar.extractfile(member)):
        writer.add_file(parts, content)
    else:
        raise RefusalError(f"{quoted(member.name)} is a device or a pipe. Pack only files and folders.")


def _is_wanted(parts: Parts) -> bool:
    return bool(parts) and not any(map(is_ignored, parts))


def copy_folder(
    source: Path,
    writer: TreeWriter,
    store: Path,
    is_unwanted: Callable[[Parts], bool],
    patterns: Sequence[Parts] = ((),),
) -> set[Parts]:
    """Copy all that matches a pattern, except ignored files, the unwanted and the `store`.

    Returns the patterns that matched. A pattern that matches a folder takes all of it, so the empty pattern
    takes everything.
    """
    matched: set[Parts] = set()
    for parts, entry, matching in _walk(source, (), patterns, store, is_unwanted):
        matched.update(matching)
        copy_file(entry, parts, writer)
    return matched


def copy_file(file: Path | os.DirEntry[str], parts: Parts, writer: TreeWriter) -> None:
    """A link stays a link, and a pipe or a device is passed over."""
    if file.is_symlink():
        writer.add_link(parts, os.readlink(file))
    elif file.is_file():
        with open_submitted(Path(file)) as content:
            writer.add_file(parts, content)


def open_submitted(path: Path) -> BinaryIO:
    try:
        return path.open("rb")
    except OSError as error:
        raise _unreadable(path, error) from error


def start_of(file: Path, size: int = 512) -> bytes:
    with open_submitted(file) as stream:
        return stream.read(size)


def text_of(file: Path, size: int = MIB) -> str:
    """Enough of a script or a source file to see what it is, with LF endings."""
    return decoded(start_of(file, size)).replace("\r\n", "\n").replace("\r", "\n")


def _walk(
    folder: Path, above: Parts, patterns: Sequence[Parts], store: Path, is_unwanted: Callable[[Parts], bool]
) -> Iterator[tuple[Parts, os.DirEntry[str], list[Parts]]]:
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        raise _unreadable(folder, error) from error
    if above and (folder.samefile(store) or any(entry.name in _FOLDER_MARKS for entry in entries)):
        return
    depth = len(above)
    for entry in entries:
        name = unicodedata.normalize("NFC", entry.name)
        alive = [
            pattern
            for pattern in patterns
            if len(pattern) <= depth or name == pattern[depth] or fnmatchcase(name, pattern[depth])
        ]
        if not alive or is_ignored(name):
            continue
        parts = path_parts("/".join((*above, name)))
        if is_unwanted(parts):
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from _walk(Path(entry), parts, alive, store, is_unwanted)
        elif matching := [pattern for pattern in alive if len(pattern) <= depth + 1]:
            yield parts, entry, matching


def _unreadable(path: Path, error: OSError) -> RefusalError:
    return RefusalError(f"Cannot read {quoted(str(path), 200)}: {error.strerror}.")


def is_ignored(name: str) -> bool:
    return name.lower() in _NAMES or name.startswith("._") or name.endswith(":Zone.Identifier")
