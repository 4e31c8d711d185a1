"""Copies a submitted folder, or the part of it that its `files` list names."""

import os
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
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

    def copy(folder: Path, above: Parts, patterns: Sequence[Parts]) -> None:
        with _reading(folder):
            names = sorted(os.listdir(folder))
        if above and (folder.samefile(store) or any(mark in names for mark in FOLDER_MARKS)):
            return
        depth = len(above)
        for path in map(folder.joinpath, names):
            name = unicodedata.normalize("NFC", path.name)
            alive = [
                pattern
                for pattern in patterns
                if len(pattern) <= depth or name == pattern[depth] or fnmatchcase(name, pattern[depth])
            ]
            if not alive or is_ignored(name) or is_unwanted(parts := path_parts("/".join((*above, name)))):
                continue
            with _reading(path):
                is_folder = path.is_dir() and not path.is_symlink()
            if is_folder:
                copy(path, parts, alive)
            elif matching := [pattern for pattern in alive if len(pattern) <= depth + 1]:
                matched.update(matching)
                copy_file(path, parts, writer)

    copy(source, (), patterns)
    return matched


def copy_file(path: Path, parts: Parts, writer: TreeWriter) -> None:
    """A link stays a link, and a pipe or a device is passed over."""
    if path.is_symlink():
        writer.add_link(parts, os.readlink(path))
    elif path.is_file():
        with open_submitted(path) as file:
            writer.add_file(parts, file)


def open_submitted(path: Path) -> BinaryIO:
    with _reading(path):
        return path.open("rb")


def start_of(file: Path, size: int = 512) -> bytes:
    with open_submitted(file) as stream:
        return stream.read(size)


def text_of(file: Path, size: int = MIB) -> str:
    """Enough of a script or a source file to see what it is."""
    return decoded(start_of(file, size))


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RefusalError(f"Cannot read {quoted(str(path), 200)}: {error.strerror}.") from error
