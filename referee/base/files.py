"""Reads files as people save them, and writes files and folders that are either whole or absent.

It also has the guard of a command that writes a file where the user says.
"""

import errno
import json
import os
import shutil
import stat
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from referee.base.errors import InputError
from referee.base.units import format_size

DRAFTS = ".*.draft"
"""What `writing_atomically` leaves behind if it is killed."""

_FOLDER_DRAFTS = ".draft-*"
_ABANDONED_AFTER_SECONDS = 24 * 60 * 60


class UnreadableError(InputError):
    def __init__(self, path: Path, wording: str) -> None:
        super().__init__(path, wording)
        self.path, self.wording = path, wording  # which has `{file}` for whatever the file is to be called

    def __str__(self) -> str:
        return f"{self.wording.format(file=self.path)}."


def read_bytes(path: Path, limit: int) -> bytes:
    """The content of an ordinary file of at most `limit` bytes."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            what = "a folder" if stat.S_ISDIR(status.st_mode) else "a pipe or a device"
            raise UnreadableError(path, f"{{file}} is {what}, but an ordinary file is needed")
        if status.st_size > limit:
            raise UnreadableError(
                path, f"{{file}} is larger than {format_size(limit)}, the limit for such a file"
            )
        with path.open("rb") as file:
            return file.read(status.st_size)
    except OSError as error:
        raise UnreadableError(path, f"Cannot read {{file}}: {error.strerror}") from error


def decoded(data: bytes, errors: str = "replace") -> str:
    """Text that a person saved: UTF-8, or what its byte-order mark says. `json` reads that for any text."""
    return data.decode(json.detect_encoding(data), errors)


def read_text(path: Path, limit: int) -> str:
    """A text file with LF endings and no byte-order mark, whichever editor saved it."""
    data = read_bytes(path, limit)
    try:
        text = decoded(data, "strict")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from error
    return text.replace("\r\n", "\n").replace("\r", "\n")


def write_atomically(path: Path, data: bytes, *, private: bool = False, durable: bool = True) -> None:
    with writing_atomically(path, private=private, durable=durable) as file:
        file.write(data)


@contextmanager
def writing_atomically(
    path: Path, *, private: bool = False, durable: bool = True, drafts: Path | None = None
) -> Iterator[BinaryIO]:
    """Write, then rename. A `durable` file is on the disk, under its name, when this ends."""
    draft = _new_draft(drafts or path.parent, DRAFTS)
    mode = 0o600 if private else 0o666
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
        if durable:
            sync(path.parent)
    except BaseException as error:
        with suppress(OSError):
            draft.unlink()
        if isinstance(error, OSError) and error.filename in (None, draft, str(draft)):
            error.filename = str(path)  # a failed write names no file, and a failed open names the draft
        raise


@contextmanager
def draft_in(parent: Path) -> Iterator[Path]:
    """An empty folder in `parent`. It is removed at the end, unless it was published."""
    make_folder(parent, private=True)
    remove_abandoned(parent)
    (draft := _new_draft(parent, _FOLDER_DRAFTS)).mkdir(0o700)
    try:
        yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def publish(draft: Path, destination: Path) -> None:
    """Give a folder its name. Names follow from content, so whoever came first made the same thing.

    Whatever has a name is trusted, a cache too. So its content is on the disk first.
    """
    draft.chmod(0o755)
    if not destination.exists():
        sync_tree(draft)
    try:
        draft.rename(destination)
    except OSError as error:
        if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
            raise
    sync(destination.parent)


def withdraw(folder: Path) -> None:
    """Remove a published folder, so that nobody sees half of it."""
    if folder.is_dir():
        with draft_in(folder.parent) as draft, suppress(FileNotFoundError):
            folder.rename(draft / folder.name)
        sync(folder.parent)


def remove_abandoned(parent: Path, seconds: float = _ABANDONED_AFTER_SECONDS) -> None:
    for draft in parent.glob(_FOLDER_DRAFTS):
        with suppress(FileNotFoundError):
            if time.time() - draft.stat().st_mtime >= seconds:
                shutil.rmtree(draft, ignore_errors=True)


def _new_draft(parent: Path, pattern: str) -> Path:
    """Each writer has its own draft, and its name is short however long the final one is."""
    return parent / pattern.replace("*", os.urandom(8).hex())


def users_cache() -> Path:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "durak-referee")
    return Path(os.environ.get("REFEREE_CACHE") or usual)


def make_folder(folder: Path, *, private: bool = False) -> None:
    """With any that are missing above it. Their names are on the disk when this ends."""
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(0o700 if private else 0o777, exist_ok=True)
        sync(folder.parent)


def make_private(path: Path) -> None:
    """Take away the rights of all but the owner. What a link leads to is left alone."""
    mode = path.lstat().st_mode
    if mode & 0o077 and not stat.S_ISLNK(mode):
        path.chmod(mode & 0o7700)


def sync(*paths: Path) -> None:
    """Wait until these files, or the names in these folders, would survive a power cut."""
    if os.name == "nt":  # Windows opens no folder, and flushes only a file that is open for writing
        return
    for path in paths:
        try:
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
        except OSError as error:
            # A drop box may be written to and not read, and some shared disks cannot sync a folder.
            if error.errno not in (errno.EACCES, errno.EPERM, errno.EINVAL, errno.ENOTSUP):
                raise


def sync_tree(root: Path) -> None:
    """Every file and folder beneath `root`, and itself. Its own name is in its parent."""
    for folder, _, names in os.walk(root):
        files = (Path(folder, name) for name in names)
        sync(*(file for file in files if not file.is_symlink()), Path(folder))


def require_inside(folder: Path, paths: Iterable[Path]) -> None:
    """Before writing to `paths`. Raises InputError if one is a link that leads out of `folder`."""
    for path in paths:
        if leads_outside(folder, path):
            raise InputError(
                f"{path} is a link to {path.readlink()}, and the referee changes nothing outside {folder}. "
                "Remove the link, or put what it points to in its place."
            )


def leads_outside(folder: Path, path: Path) -> bool:
    return path.is_symlink() and not Path(os.path.realpath(path)).is_relative_to(folder.resolve())


def require_replaceable(out: Path, kind: str, is_of_kind: Callable[[Path], bool]) -> None:
    """Raise InputError unless `out` is new, empty, or `kind`, such as "a viewer".

    Anything else may be the only copy. `is_of_kind` is asked only about an ordinary file.
    """
    if not out.parent.is_dir():
        raise InputError(f"There is no folder {out.parent} to write {out.name} in.")
    if not os.path.lexists(out):
        return
    if out.is_symlink():
        raise InputError(f"{out} is a link. Name the file that it leads to, or a new one.")
    if not out.is_file() or (out.stat().st_size and not is_of_kind(out)):
        raise InputError(f"{out} is there already, and is not {kind}. Name another file, or move it away.")
