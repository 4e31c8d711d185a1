"""A private file whose absence would pass for "nothing has happened yet". A spare beside it shows a loss."""

import os
from contextlib import suppress
from typing import TypeVar

from referee.base.errors import InputError, RefereeError
from referee.base.files import read_bytes, write_atomically
from referee.base.limits import MIB
from referee.league.folder import League
from referee.replay.codec import decode, encode_line

_T = TypeVar("_T")


def read_spared(league: League, name: str, kind: type[_T]) -> _T | None:
    """None if it was never written, and for a user who may read the results but not the private folder."""
    path, spare = league.private_folder / name, league.private_folder / f"{name}.spare"
    has_spare = os.path.exists(spare)  # asked first, since it is written last
    if not os.path.exists(path):
        if has_spare:
            raise InputError(f"{path} is missing. Put it back by copying {spare} to it.")
        return None
    try:
        value = decode(read_bytes(path, 16 * MIB), kind)
    except ValueError as error:
        raise InputError(f"{path} is damaged ({error}). Put it back from {spare}, or a backup.") from error
    if not has_spare:  # as an earlier release left it. A link cannot replace a writer's newer spare
        with suppress(RefereeError, OSError):
            league.require_inside()
            spare.hardlink_to(path)
    return value


def write_spared(league: League, name: str, value: object) -> None:
    """The caller holds the entries lock."""
    for each in (name, f"{name}.spare"):
        write_atomically(league.private_folder / each, encode_line(value), private=True)
