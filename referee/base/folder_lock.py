"""Makes commands that write to one folder outside a league take turns, with no file for the purpose."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path


@contextmanager
def alone_in(folder: Path) -> Iterator[None]:
    with ExitStack() as stack:
        with suppress(PermissionError):  # a folder may be written to and not read, as a drop box is
            stack.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
