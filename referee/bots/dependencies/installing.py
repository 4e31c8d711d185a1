"""Unpacks locked wheels into a folder that all bots with the same lock share. None of their code runs."""

import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from referee.base.errors import RefusalError
from referee.base.text import printable
from referee.bots.dependencies.resolving import preference
from referee.bots.dependencies.terms import LockedWheel
from referee.bots.drafts import draft_in, publish
from referee.bots.record import sha256_of
from referee.bots.runtime.host import CannotRunError
from referee.bots.submission.archives import unpack_archive
from referee.bots.submission.tree import TreeWriter

_MAX_FILES = 200_000
_COMPILE_SECONDS = 300


def install(lock: Sequence[LockedWheel], wheels: Path, destination: Path) -> None:
    with draft_in(destination.parent) as draft:
        # The wheels' size was held to the organiser's limit when they were locked.
        writer = TreeWriter(draft, max_size=sys.maxsize, max_files=_MAX_FILES)
        for wheel in lock:
            _check(wheel, wheels / wheel.file)
            try:
                unpack_archive(wheels / wheel.file, writer)
            except RefusalError as error:
                raise CannotRunError(f"Its dependency {printable(wheel.file)} is refused. {error}") from error
        # The writer is not finished, which leaves out links: the wheel format has none.
        for library in (*draft.glob("*.data/purelib"), *draft.glob("*.data/platlib")):
            shutil.copytree(library, draft, copy_function=shutil.move, dirs_exist_ok=True)
        _compile(draft)
        publish(draft, destination)


def _check(wheel: LockedWheel, path: Path) -> None:
    if not path.is_file() or sha256_of(path) != wheel.sha256:
        raise CannotRunError(f"Its stored wheel {printable(wheel.file)} is missing or changed.")
    if preference(wheel.file) is None:
        raise CannotRunError(
            f"It is locked to {printable(wheel.file)}, which does not suit Python "
            f"{sys.version_info.major}.{sys.version_info.minor} on {sysconfig.get_platform()}. "
            "Use the Python that it was submitted with, or submit it again."
        )


def _compile(folder: Path) -> None:
    """A bot cannot write bytecode, so without this it would compile numpy at each start.

    `-I -S` keeps the folder off the compiler's own import path. What fails to compile here is simply
    compiled again in the sandbox, if the bot imports it.
    """
    options = ("-qq", "--invalidation-mode=unchecked-hash", "-x", "/tests/", "-d", "site-packages")
    command = [sys.executable, "-I", "-S", "-m", "compileall", *options, folder.name]
    with suppress(subprocess.TimeoutExpired):
        subprocess.run(
            command,
            cwd=folder.parent,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=_COMPILE_SECONDS,
        )
