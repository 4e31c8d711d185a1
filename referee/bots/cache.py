"""The part of a store that belongs to this host: Python environments, made when they are first needed."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from referee.bots.dependencies.installing import install, packages_name
from referee.bots.dependencies.terms import LockedWheel
from referee.bots.drafts import withdraw
from referee.bots.runtime.host import Runtime
from referee.bots.runtime.python import python_runtime

_KEPT_UNUSED_SECONDS = 30 * 24 * 60 * 60


class Cache:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def python(self, lock: Sequence[LockedWheel], wheels: Path) -> Runtime:
        packages = self._folder / packages_name(lock) if lock else None
        if packages and not packages.is_dir():
            install(lock, wheels, packages)
        runtime = python_runtime(self._folder, packages)
        for path in runtime.readable:
            if path.parent == self._folder:
                with suppress(OSError):
                    os.utime(path)
        return runtime

    def drop(self, lock: Sequence[LockedWheel]) -> None:
        withdraw(self._folder / packages_name(lock))

    def drop_unused(self) -> None:
        """Old versions of bots stay for good, but their environments need not."""
        for folder in self._folder.glob("[!.]*"):
            with suppress(FileNotFoundError):
                if time.time() - folder.stat().st_mtime > _KEPT_UNUSED_SECONDS:
                    withdraw(folder)
