"""Unpacks zip and tar files, from any system's archiver."""

import bz2
import gzip
import io
import lzma
import stat
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from referee.base.archives import OversizedListError, TarReader, is_damage, open_zip
from referee.base.errors import RefusalError
from referee.base.limits import MIB
from referee.base.text import printable, quoted
from referee.bots.submission.ignored import is_ignored
from referee.bots.submission.tree import MAX_PATH_BYTES, Parts, TreeWriter, path_parts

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
            writer.add_link(parts, content.read(MAX_PATH_BYTES).decode())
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
