"""Makes folders that are either whole or absent, also when two commands make the same one at once."""

import errno
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from referee.base.files import make_folder, sync, sync_tree

_PREFIX = ".draft-"
_ABANDONED_AFTER_SECONDS = 24 * 60 * 60


@contextmanager
def draft_in(parent: Path) -> Iterator[Path]:
    """An empty folder in `parent`. It is removed at the end, unless it was published."""
    make_folder(parent, private=True)
    remove_abandoned(parent)
    draft = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
    try:
        yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def publish(draft: Path, destination: Path) -> None:
    """Give the draft its name. Names follow from content, so whoever came first made the same thing.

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
    for draft in parent.glob(f"{_PREFIX}*"):
        with suppress(FileNotFoundError):
            if time.time() - draft.stat().st_mtime >= seconds:
                shutil.rmtree(draft, ignore_errors=True)
