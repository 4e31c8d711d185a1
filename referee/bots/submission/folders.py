"""Copies a submitted folder, or the part of it that its `files` list names."""

import os
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import BinaryIO

from referee.base.errors import RefusalError
from referee.base.files import decoded
from referee.base.limits import MIB
from referee.base.text import quoted
from referee.bots.submission.ignored import FOLDER_MARKS, is_ignored
from referee.bots.submission.tree import Parts, TreeWriter, path_parts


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
    if above and (folder.samefile(store) or any(entry.name in FOLDER_MARKS for entry in entries)):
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
