"""The guard of a command that writes a file where the user says."""

import os
from collections.abc import Callable
from pathlib import Path

from referee.base.errors import InputError


def require_replaceable(out: Path, kind: str, is_of_kind: Callable[[Path], bool]) -> None:
    """Raise InputError unless `out` is new, empty, or `kind`, such as "a viewer".

    Anything else may be the only copy. `is_of_kind` is asked only about an ordinary file.
    """
    if not out.parent.is_dir():
        raise InputError(f"There is no folder {out.parent} to write {out.name} in.")
    if not os.path.lexists(out):
        return
    if out.is_symlink():
        raise InputError(f"{out} is a link. Name the file that it leads to, or a new one.")
    if not out.is_file() or (out.stat().st_size and not is_of_kind(out)):
        raise InputError(f"{out} is there already, and is not {kind}. Name another file, or move it away.")
