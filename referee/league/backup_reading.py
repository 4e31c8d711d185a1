"""Unpacks a backup, which is trusted no further than any other file from outside."""

import errno
import gzip
import hashlib
import io
import os
import shutil
import tarfile
from collections.abc import Callable
from pathlib import Path
from typing import IO

from msgspec import Struct

from referee.base.archives import TarReader, is_damage
from referee.base.errors import InputError
from referee.base.limits import KIB, MIB
from referee.base.text import printable, quoted
from referee.bots.record import CACHE
from referee.league.settings import SETTINGS_FILE
from referee.records.formats import decode
from referee.records.layout import BOTS, NIGHTS, SET_ASIDE

LABEL, DIGEST = "backup.json", "backup.sha256"

_FILES = (SETTINGS_FILE, "league.db")
_FOLDERS = (BOTS, NIGHTS, "private", "receipts", SET_ASIDE)
_MAX_DEPTH = 100
_DISK_LEFT_FREE = 64 * MIB
_BAD_NAMES = (errno.EEXIST, errno.ENOTDIR, errno.EISDIR, errno.ENAMETOOLONG, errno.ELOOP)


class Label(Struct, frozen=True):
    format: int
    written: str


class MembersDigest:
    """Of each member's name, mode, link and content, in order."""

    def __init__(self) -> None:
        self._hash = self._member_hash = hashlib.sha256()
        self._content: IO[bytes] = io.BytesIO()

    def begin(self, member: tarfile.TarInfo, content: IO[bytes] | None) -> None:
        """The member's content counts as it is `read` from here."""
        self._hash.update(os.fsencode(f"{member.name}\0{member.mode}\0{member.linkname}\0{member.size}\0"))
        self._member_hash = hashlib.sha256(os.fsencode(member.linkname))
        self._content = content or io.BytesIO()

    def read(self, size: int = -1, /) -> bytes:
        self._hash.update(data := self._content.read(size))
        self._member_hash.update(data)
        return data

    def of_member(self) -> bytes:
        """Of the last one's link and content alone."""
        return self._member_hash.digest()

    def line(self) -> bytes:
        return f"{self._hash.hexdigest()}\n".encode()


def unpack_backup(file: Path, folder: Path, keeps: Callable[[str, bytes], bool] | None = None) -> Label:
    """Into an empty folder, and nowhere else. Raises InputError unless the backup is whole.

    With `keeps`, which is given each file's name and digest, only those files stay, and no link is made.
    """
    if not file.is_file():
        raise InputError(f"There is no file {file}. Name one that `referee backup` wrote.")
    try:
        with gzip.GzipFile(file) as stream, TarReader(stream) as tar:
            label = _unpack(tar, folder.resolve(), keeps)
            if stream.read(MIB).strip(b"\0") or stream.read(1):  # which tests gzip's checksum
                raise ValueError("more follows its end")
    except Exception as error:
        if not is_damage(error) and getattr(error, "errno", None) not in _BAD_NAMES:
            raise
        cause = printable(str(getattr(error, "strerror", None) or error)[:200])
        raise InputError(f"{file} is damaged, or is no backup of a league: {cause}. Try another.") from error
    return label


def _unpack(tar: tarfile.TarFile, folder: Path, keeps: Callable[[str, bytes], bool] | None) -> Label:
    digest, links = MembersDigest(), list[tuple[Path, str]]()
    label = decode(_text_of(tar, tar.next(), LABEL, digest), Label)
    if label.format != 1:
        raise InputError("This backup was written by a newer durak-referee. Upgrade this one to restore it.")
    while (member := tar.next()) and member.name != DIGEST:
        path = folder / _checked_name(member)
        if tar.pax_headers:
            raise ValueError("it has headers that no backup has")
        if member.size > shutil.disk_usage(folder).free - _DISK_LEFT_FREE:
            raise InputError(f"The disk has no room for the backup's {quoted(member.name)}. Free some space.")
        path.parent.mkdir(parents=True, exist_ok=True)
        digest.begin(member, None if member.issym() else tar.extractfile(member))
        with path.open("xb") as copy:
            shutil.copyfileobj(digest, copy)
        path.chmod(member.mode & 0o700 | 0o400 if member.name.startswith(f"{BOTS}/") else 0o600)
        if keeps and not keeps(member.name, digest.of_member()):
            path.unlink()
        if member.issym() and not keeps:
            links.append((path, member.linkname))
    if _text_of(tar, member, DIGEST, MembersDigest()) != digest.line():
        raise ValueError("its files are not the ones that were written")
    if not all((folder / name).is_file() for name in (*_FILES, "private/signing-key.pem")):
        raise ValueError("it lacks the settings, the database or the key")
    _make_links(links, folder)
    return label


def _text_of(tar: tarfile.TarFile, member: tarfile.TarInfo | None, name: str, digest: MembersDigest) -> bytes:
    if not (member and member.name == name and member.isreg() and member.size <= KIB):
        raise ValueError(f"its {name} is not there")
    digest.begin(member, tar.extractfile(member))
    return digest.read(member.size)


def _checked_name(member: tarfile.TarInfo) -> str:
    parts = member.name.split("/")
    is_in_place = member.name in _FILES or (parts[0] in _FOLDERS and 1 < len(parts) <= _MAX_DEPTH)
    if not is_in_place or {"", ".", ".."}.intersection(parts) or parts[:2] == [BOTS, CACHE]:
        raise ValueError(f"no league has a file {quoted(member.name)}")
    is_link_in_a_bot = member.issym() and parts[0] == BOTS and len(parts) > 3
    if not (member.type == tarfile.REGTYPE or is_link_in_a_bot) or member.issparse():
        raise ValueError(f"{quoted(member.name)} is not an ordinary file")
    return member.name


def _make_links(links: list[tuple[Path, str]], folder: Path) -> None:
    """Until now an empty file has held each one's place, so nothing can have been written through a link."""
    for path, target in links:
        path.unlink()
        path.symlink_to(target)
    for path, target in links:
        bot = folder.joinpath(*path.relative_to(folder).parts[:3])
        if os.path.isabs(target) or not Path(os.path.realpath(path)).is_relative_to(bot):
            raise ValueError(f"the link {quoted(str(path.relative_to(folder)))} leads out of its bot")
