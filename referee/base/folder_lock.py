"""Makes commands that write to one folder outside a league take turns, with no file for the purpose."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

_SCRATCH = ".referee-scratch-"


def alone_in(folder: Path) -> AbstractContextManager[None]:
    return holding(folder, fcntl.LOCK_EX)


@contextmanager
def scratch_in(folder: Path) -> Iterator[Path]:
    """A private folder, while alone in `folder`. One that a killed command left may hold a key, and goes."""
    with alone_in(folder):
        for left in folder.glob(f"{_SCRATCH}*"):
            shutil.rmtree(left, ignore_errors=True)
        with tempfile.TemporaryDirectory(prefix=_SCRATCH, dir=folder) as scratch:
            yield Path(scratch)


@contextmanager
def holding(folder: Path, mode: int) -> Iterator[None]:
    """Raises BlockingIOError if the `mode` of flock is not to wait, and another holds the folder."""
    with ExitStack() as stack:
        with suppress(PermissionError):  # a folder may be written to and not read, as a drop box is
            stack.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
            fcntl.flock(descriptor, mode)
        yield
