"""Tries whether a bot that is kept in a given folder can start, with its limits and its files."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from referee.base.errors import HostError
from referee.base.limits import Limits
from referee.base.text import printable, quoted
from referee.base.units import format_size
from referee.sandbox.program import Program
from referee.sandbox.sandbox import Sandbox
from referee.sandbox.scratch import temporary_folder

_PATIENCE = 120  # seconds
_READ_AND_WRITE = 'read word < data && read word < ../runtime/data && echo "$word" > "$TMPDIR/data"'


def limit_problems(limits: Limits) -> Iterator[str]:
    """Why this host cannot give a bot all that these limits promise."""
    from referee.sandbox.resource_limits import shortfalls  # not on Windows

    yield from shortfalls(limits)
    if (free := shutil.disk_usage(scratch := temporary_folder()).free) < limits.scratch:
        yield (
            f"{printable(scratch)} has {format_size(free)} free, but a bot may write "
            f"{format_size(limits.scratch)} there. Make room, set TMPDIR, or lower scratch under [limits]."
        )


def try_folder(sandbox: Sandbox, folder: Path | None, limits: Limits) -> None:
    """Raise HostError unless a bot beneath `folder` can read its files and write to its scratch folder."""
    with trial_folder(folder) as root:
        own, runtime = Path(root, "own"), Path(root, "runtime")
        for place in (own, runtime):
            place.mkdir()
            (place / "data").write_text("word\n")
        with sandbox.start(Program(("/bin/sh", "-c", _READ_AND_WRITE), own, (runtime,)), limits) as tree:
            ending, output = tree.ending(_PATIENCE), tree.take_output().decode(errors="replace").strip()
    if ending is None or ending.exit_status != 0:
        raise HostError(
            f"A test bot in {printable(os.path.dirname(root))} could not use its own files "
            f"({quoted(output, 200)}). The sandbox's rules do not work on some file systems, such as WSL2's "
            "Windows drives and folders that Docker Desktop shares. Move the league to a Linux file system."
        )


def trial_folder(parent: Path | None) -> tempfile.TemporaryDirectory[str]:
    """In `parent`, or among the temporary files if that cannot be written to."""
    is_usable = parent is not None and os.access(parent, os.W_OK)
    return tempfile.TemporaryDirectory(
        prefix=".trial-", dir=parent.resolve() if parent and is_usable else temporary_folder()
    )
