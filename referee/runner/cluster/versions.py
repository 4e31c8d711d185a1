"""The versions that could make a bot play differently on a worker than where it was checked."""

import platform
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from referee.base.errors import HostError
from referee.bots.runtime.executables import JAVA, NODE, PYTHON, read_elf
from referee.bots.runtime.host import interpreter_version
from referee.bots.store import Store
from referee.bots.wasm.program import WASMTIME, wasmtime_version
from referee.records.lines import Entrant

_PYTHON = "Python"


def versions_used(store: Store, bots: Iterable[Entrant]) -> dict[str, str]:
    """Of what these bots run on, on this host."""
    versions, interpreted = {}, {}
    for bot in (store.get(entrant.digest) for entrant in bots):
        first = bot.command[0]
        if bot.module:
            versions[WASMTIME] = wasmtime_version()
        elif first.startswith("./"):
            with suppress(ValueError):
                if read_elf(bot.folder / first).loader:
                    versions.update([platform.libc_ver()])
        else:
            if first not in (NODE, JAVA):  # a wrapper may go on to start Python
                versions[_PYTHON] = "{}.{}".format(*platform.python_version_tuple())
            if first != PYTHON:
                interpreted[first] = bot.digest
    for name, digest in interpreted.items():
        with suppress(HostError):  # the coordinator need not be able to run it
            versions |= interpreter_version(name, Path(store.program(digest).argv[0]))
    return versions


def require_alike(theirs: Mapping[str, str], ours: Mapping[str, str]) -> None:
    """Any release of wasmtime may count fuel differently, and a new Python drops modules.

    The others run what was made for an older one, but not what was made for a newer.
    """
    for name, wanted in ours.items():
        if not (found := theirs.get(name)):
            continue
        if name in (WASMTIME, _PYTHON):
            if found != wanted:
                raise HostError(f"it has {name} {found}, and this is {wanted}. Install the same.")
        elif _release(found) < _release(wanted):
            raise HostError(f"it has {name} {found}, and the bots were checked with {wanted}. Upgrade it.")


def _release(version: str) -> list[int]:
    """Without its patch level. Java 21 is 21.0."""
    return [*map(int, re.findall("[0-9]+", version)), 0][:2]
