"""Makes folders that are either whole or absent, also when two commands make the same one at once."""

import errno
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PREFIX = ".draft-"
_ABANDONED_AFTER_SECONDS = 24 * 60 * 60


@contextmanager
def draft_in(parent: Path) -> Iterator[Path]:
    """An empty folder in `parent`. It is removed at the end, unless it was published."""
    parent.mkdir(parents=True, exist_ok=True)
    _remove_abandoned(parent)
    draft = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
    try:
        yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def publish(draft: Path, destination: Path) -> None:
    """Give the draft its name. Names follow from content, so whoever came first made the same thing."""
    draft.chmod(0o755)
    try:
        draft.rename(destination)
    except OSError as error:
        if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
            raise


def withdraw(folder: Path) -> None:
    """Remove a published folder, so that nobody sees half of it."""
    if folder.is_dir():
        with draft_in(folder.parent) as draft, suppress(FileNotFoundError):
            folder.rename(draft / folder.name)


def _remove_abandoned(parent: Path) -> None:
    for draft in parent.glob(f"{_PREFIX}*"):
        with suppress(FileNotFoundError):
            if time.time() - draft.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                shutil.rmtree(draft, ignore_errors=True)
