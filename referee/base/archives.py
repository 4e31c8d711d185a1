"""Opens zip and tar files from outside, in bounded memory.

zipfile and tarfile read a header whole, whatever size it claims, so here they read from a ration.
"""

import errno
import io
import lzma
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from referee.base.limits import KIB, MIB

MAX_ZIP_DIRECTORY = 32 * MIB
_MAX_TAR_HEADER = 64 * KIB
_DAMAGE = (
    *(zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, struct.error),
    *(EOFError, ValueError, IndexError, OverflowError, NotImplementedError, RecursionError),
)


class OversizedListError(ValueError):
    """An archive's list of files passes the limit."""


def is_damage(error: Exception) -> bool:
    """Decompressors raise OSError without a number, and a seek to a false offset gives EINVAL."""
    return isinstance(error, _DAMAGE) or (isinstance(error, OSError) and error.errno in (None, errno.EINVAL))


@contextmanager
def open_zip(path: Path) -> Iterator[zipfile.ZipFile]:
    with path.open("rb") as file, zipfile.ZipFile(source := _Rationed(file, MAX_ZIP_DIRECTORY)) as zipped:
        source.ration = 2 * path.stat().st_size  # members that overlap would be read many times
        yield zipped


class TarReader(tarfile.TarFile):
    """Gives each member once, by `next`, and keeps none."""

    def __init__(self, stream: IO[bytes] | io.BufferedIOBase, encoding: str | None = None) -> None:
        self._source = _Rationed(stream, _MAX_TAR_HEADER)
        super().__init__(fileobj=self._source, encoding=encoding)

    def next(self) -> tarfile.TarInfo | None:
        self._source.ration = _MAX_TAR_HEADER
        if member := super().next():
            if member.size < 0:
                raise tarfile.ReadError("negative size")
            self._source.ration = member.size + _MAX_TAR_HEADER
            self.members.clear()  # type: ignore[attr-defined]
        return member


class _Rationed(io.RawIOBase):
    def __init__(self, stream: IO[bytes] | io.BufferedIOBase, ration: int) -> None:
        self._stream = stream
        self.ration = ration

    def read(self, size: int = -1, /) -> bytes:
        data = self._stream.read(self.ration + 1 if size < 0 else min(size, self.ration + 1))
        self.ration -= len(data)
        if self.ration < 0:
            raise OversizedListError("a header is too large")
        return data

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0, /) -> int:
        return self._stream.seek(offset, whence)

    def tell(self) -> int:
        return self._stream.tell()
