"""The part of a store that belongs to this host: Python environments, made when they are first needed."""

import hashlib
import os
import sys
import sysconfig
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from referee.bots.dependencies.terms import LockedWheel
from referee.bots.drafts import withdraw
from referee.bots.runtime.host import Runtime
from referee.bots.runtime.python import python_runtime

_KEPT_UNUSED_SECONDS = 30 * 24 * 60 * 60


class Cache:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def python(self, lock: Sequence[LockedWheel], wheels: Path) -> Runtime:
        packages = self._folder / _packages_name(lock) if lock else None
        if packages and not packages.is_dir():
            # Imported here, since most workers never need it.
            from referee.bots.dependencies.installing import install

            install(lock, wheels, packages)
        runtime = python_runtime(self._folder, packages)
        for path in runtime.readable:
            if path.parent == self._folder:
                with suppress(OSError):
                    os.utime(path)
        return runtime

    def drop(self, lock: Sequence[LockedWheel]) -> None:
        withdraw(self._folder / _packages_name(lock))

    def drop_unused(self) -> None:
        """Old versions of bots stay for good, but their environments need not."""
        for folder in self._folder.glob("[!.]*"):
            with suppress(FileNotFoundError):
                if time.time() - folder.stat().st_mtime > _KEPT_UNUSED_SECONDS:
                    withdraw(folder)


def _packages_name(lock: Sequence[LockedWheel]) -> str:
    identity = " ".join(
        (sys.implementation.cache_tag, sysconfig.get_platform(), *(each.sha256 for each in lock))
    )
    return f"packages-{hashlib.sha256(identity.encode()).hexdigest()[:32]}"
