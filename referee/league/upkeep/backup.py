"""Takes a consistent copy of a league, whatever runs in it meanwhile, and unpacks one.

A backup is a gzipped tar of the league's folder. Its first member says what it is, and its last holds a
digest of all the others. It is trusted no further than any other file from outside.
"""

import errno
import gzip
import hashlib
import io
import os
import shutil
import sqlite3
import tarfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from fnmatch import fnmatch
from os import PathLike
from pathlib import Path
from typing import IO

from msgspec import Struct

from referee.base.archives import TarReader, is_damage
from referee.base.errors import InputError
from referee.base.files import DRAFTS, sync, writing_atomically
from referee.base.folder_lock import scratch_in
from referee.base.limits import KIB, MIB
from referee.base.text import first_ten, printable, quoted
from referee.bots.record import CACHE
from referee.league.league import League
from referee.league.settings import SETTINGS_FILE
from referee.league.upkeep.shortfall import shortfall
from referee.records.formats import decode, encode_line
from referee.records.layout import BOTS, NIGHTS, PLAN, SET_ASIDE
from referee.records.lines import now
from referee.sandbox.isolation import ensure_hidden

LABEL, DIGEST = "backup.json", "backup.sha256"

_FILES = (SETTINGS_FILE, "league.db")
_FOLDERS = (BOTS, NIGHTS, "private", "receipts", SET_ASIDE)
_MAX_DEPTH = 100
_DISK_LEFT_FREE = 64 * MIB
_BAD_NAMES = (errno.EEXIST, errno.ENOTDIR, errno.EISDIR, errno.ENAMETOOLONG, errno.ELOOP)


class KeptBackupError(InputError):
    """The file is there already, and must not be replaced."""


@dataclass(frozen=True)
class Backup:
    path: Path
    written: str
    nights: int
    files: int
    size: int


def backup(league: League, file: str | PathLike[str]) -> Backup:
    """Write `file`, which only its owner may read. It replaces only a backup that holds no more."""
    path = Path(file)
    _require_fit(league, path)
    league.vault.key()
    with scratch_in(path.parent) as scratch:
        if os.path.lexists(path) and not _may_be_replaced(path):
            raise KeptBackupError(f"{path} is there already, and is not a backup. Name another file.")
        label, copies = Label(1, now()), scratch / "league"
        copies.mkdir()
        with league.locks.entries(), league.locks.saving():
            _copy_what_changes(league, copies)
            lasting = list(_lasting_files(league))
            nights = len(league.night_folders())
        files = [(copies, name) for name in _files_in(copies, ".")]
        files += [(league.folder, name) for name in lasting]
        with writing_atomically(path, private=True, drafts=scratch) as stream:
            digests = _write(stream, label, files)
            if path.exists() and path.stat().st_size:
                _require_no_less(league, League(copies), digests, path, scratch / "earlier")
    sync(path.parent)  # so that the scratch folder, with the key, stays gone
    return Backup(path, label.written, nights, len(files), path.stat().st_size)


def _require_fit(league: League, path: Path) -> None:
    ensure_hidden(path)
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent} to write {path.name} in.")
    if path.resolve().is_relative_to(league.folder.resolve()):
        raise InputError(f"{path} would be lost with the league that it lies in. Name a file elsewhere.")


def _require_no_less(
    league: League, copied: League, digests: Mapping[str, bytes], earlier: Path, folder: Path
) -> None:
    """The `earlier` backup may hold the only good copy of something. `digests` are of the new one's files."""
    old_digests: dict[str, bytes] = {}

    def is_needed(name: str, digest: bytes) -> bool:
        old_digests[name] = digest
        return digests.get(name) != digest or "/" not in name or name.startswith("private/")

    folder.mkdir()
    advice = "To back up the league as it is, name a new file."
    try:
        unpack_backup(earlier, folder, is_needed)
        before = League(folder)
        key = before.vault.fingerprint()
    except InputError as error:
        raise KeptBackupError(
            f"{error}\nWhat {earlier} holds is not known, so it is not replaced. {advice}"
        ) from error
    if key != league.vault.fingerprint():
        raise KeptBackupError(
            f"{earlier} is the backup of another league, whose key is {key}. Name another file."
        )
    if problems := shortfall(league, copied, digests, before, old_digests):
        heading = f"{earlier} may hold what the league has lost, so it is not replaced."
        raise KeptBackupError(
            first_ten(heading, problems)
            + f"\nPut that back from the backup, which `referee restore` unpacks into a new folder. {advice}"
        )


def _may_be_replaced(path: Path) -> bool:
    with suppress(OSError, EOFError, zlib.error):
        if path.is_file():
            with gzip.open(path) as stream:
                return stream.read(len(LABEL) + 1) in (b"", f"{LABEL}\0".encode())
    return False


def _copy_what_changes(league: League, copies: Path) -> None:
    with league.database() as db, closing(sqlite3.connect(copies / league.database_file.name)) as copy:
        db.backup(copy)
    with suppress(InputError):
        league.entrants.names()  # opening the registry undoes half a change that a kill has left
    plans = [str(plan.relative_to(league.folder)) for plan in league.nights_folder.glob(f"*/{PLAN}")]
    passing = f"{league.passing_folder.relative_to(league.folder)}/"
    private = [
        name for name in _files_in(league.folder, league.private_folder.name) if not name.startswith(passing)
    ]
    # An upload's file goes only after its verdict is saved, so it must be copied before its record.
    for name in (SETTINGS_FILE, *plans, *sorted(private, key=lambda name: -name.count("/"))):
        if not (name.endswith(".lock") and "/bot/" not in name):
            (copies / name).parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileNotFoundError):
                shutil.copy2(league.folder / name, copies / name)


def _lasting_files(league: League) -> Iterator[str]:
    """Those that never change once they have their name."""
    for folder in (league.nights_folder, league.receipts.folder, league.set_aside_folder):
        names = _files_in(league.folder, folder.name)
        yield from (
            name
            for name in names
            if folder != league.nights_folder or not name.endswith((".partial", f"/{PLAN}"))
        )
    for bot in sorted(league.store.root.glob("[!.]*")):
        if bot.name != CACHE:
            yield from _files_in(league.folder, f"{BOTS}/{bot.name}")


def _files_in(root: Path, folder: str) -> Iterator[str]:
    """By their paths within `root`. A bot is taken as it is, with its links and whatever its files' names."""
    is_bot = folder.startswith(f"{BOTS}/")
    for above, folders, files in os.walk(root / folder, onerror=_unless_gone):
        folders.sort()
        links = [name for name in folders if is_bot and os.path.islink(f"{above}/{name}")]
        within = os.path.relpath(above, root)
        for name in sorted(files + links):
            if is_bot or not fnmatch(name, DRAFTS):
                yield os.path.normpath(f"{within}/{name}")


def _unless_gone(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError):
        raise error


class Label(Struct, frozen=True):
    format: int
    written: str


def _write(stream: IO[bytes], label: Label, files: list[tuple[Path, str]]) -> dict[str, bytes]:
    """Returns the digest of each file."""
    digest, digests = MembersDigest(), {}
    with tarfile.open("", "w:gz", stream, compresslevel=3) as tar:
        _add_text(tar, digest, LABEL, encode_line(label))
        for root, name in files:
            try:
                _add_file(tar, digest, root / name, name)
                digests[name] = digest.of_member()
            except FileNotFoundError:
                if not name.startswith(f"{BOTS}/"):  # a bot that is refused is taken out of the store
                    raise InputError(f"{root / name} went during the backup. Run it again.") from None
        _add_text(tar, digest, DIGEST, digest.line())
    return digests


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


def _add_text(tar: tarfile.TarFile, digest: MembersDigest, name: str, text: bytes) -> None:
    member = tarfile.TarInfo(name)
    member.size = len(text)
    digest.begin(member, io.BytesIO(text))
    tar.addfile(member, digest)


def _add_file(tar: tarfile.TarFile, digest: MembersDigest, path: Path, name: str) -> None:
    member = tarfile.TarInfo(name)
    if name.startswith(f"{BOTS}/") and path.is_symlink():
        member.type, member.linkname = tarfile.SYMTYPE, os.readlink(path)
        digest.begin(member, None)
        tar.addfile(member)
    elif path.is_fifo():
        raise InputError(f"{path} is a pipe, which cannot be copied. Remove it.")
    else:
        with path.open("rb") as content:
            status = os.fstat(content.fileno())
            member.size, member.mode, member.mtime = (
                status.st_size,
                status.st_mode & 0o777,
                int(status.st_mtime),
            )
            digest.begin(member, content)
            tar.addfile(member, digest)
    tar.members.clear()  # type: ignore[attr-defined]  # it would keep every one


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
