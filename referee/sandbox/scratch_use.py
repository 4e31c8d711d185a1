"""Measures the space that a tree takes up in its scratch folder."""

import contextlib
import errno
import os
import stat
from collections.abc import Iterable, Iterator

from referee.base.limits import KIB
from referee.sandbox import procfs
from referee.sandbox.tree import ProcessTree

_SMALLEST_FILE = 4 * KIB  # so that the limit on space also bounds the number of files
_DELETED = b" (deleted)"


def scratch_sizes(tree: ProcessTree, threads: Iterable[str], limit: int) -> Iterator[int]:
    """Sizes that add up to the space in use. `threads` holds a living one of each process."""
    seen: set[int] = set()
    for inode, size in _listed_files(str(tree.scratch), unmeasurable=limit):
        yield max(0 if inode in seen else size, _SMALLEST_FILE)
        seen.add(inode)
    for thread in threads:
        for inode, size in _deleted_files(thread, os.fsencode(tree.scratch) + b"/"):
            yield 0 if inode in seen else max(size, _SMALLEST_FILE)
            seen.add(inode)


def has_files_in_transit(threads: Iterable[str]) -> bool:
    """A file that was sent into a socket is in nobody's list, and its size cannot be learnt."""
    for thread in threads:
        for descriptor in procfs.entries(f"{thread}/fd"):
            with contextlib.suppress(*procfs.GONE):
                if stat.S_ISSOCK(os.stat(descriptor).st_mode):
                    details = procfs.read_once(descriptor.replace("/fd/", "/fdinfo/"))
                    if procfs.field(details, b"scm_fds"):
                        return True
    return False


def _listed_files(top: str, unmeasurable: int) -> Iterator[tuple[int, int]]:
    """The inode and size of all beneath `top`. What lies deeper than a path can reach is `unmeasurable`."""
    folders = [top]
    while folders:
        try:
            with os.scandir(folders.pop()) as listing:
                for entry in listing:
                    with contextlib.suppress(*procfs.GONE):
                        found = entry.stat(follow_symlinks=False)
                        if stat.S_ISDIR(found.st_mode):
                            folders.append(entry.path)
                        yield found.st_ino, found.st_size
        except procfs.GONE:
            pass
        except OSError as error:
            if error.errno not in (errno.ENAMETOOLONG, errno.ELOOP):
                raise
            yield 0, unmeasurable


def _deleted_files(thread: str, folder: bytes) -> Iterator[tuple[int, int]]:
    """Files that have no name any more, and take up space for as long as they are open or mapped."""
    for descriptor in procfs.entries(f"{thread}/fd"):
        with contextlib.suppress(*procfs.GONE):
            found = os.stat(descriptor)
            if stat.S_ISREG(found.st_mode) and not found.st_nlink:
                yield found.st_ino, found.st_size
    if _DELETED not in (maps := procfs.read_once(f"{thread}/maps")):
        return
    for line in reversed(maps.split(b"\n")):
        if line.endswith(_DELETED) and folder in line:
            addresses, _, offset, _, inode = line.split()[:5]
            start, end = (int(address, 16) for address in addresses.split(b"-"))
            yield int(inode), int(offset, 16) + end - start
