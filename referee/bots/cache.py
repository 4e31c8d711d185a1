"""The part of a store that belongs to this host: Python environments and compiled WebAssembly.

Each is made when it is first needed.
"""

import hashlib
import os
import re
import sys
import sysconfig
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from referee.base.files import draft_in, publish, withdraw
from referee.bots.building import Builder
from referee.bots.dependencies.terms import LockedWheel
from referee.bots.runtime.binaries import require_runnable
from referee.bots.runtime.host import Runtime
from referee.bots.runtime.python import python_runtime
from referee.bots.wasm.compiling import COMPILED, compile_module, compiled_name
from referee.bots.wasm.program import WASMTIME, WasmProgram, wasm_program
from referee.sandbox.isolation import allows_programs

_KEPT_UNUSED_SECONDS = 30 * 24 * 60 * 60
_OUR_NAME = re.compile("(packages|python|wasm)-[0-9a-f]{16,}")  # the folder may be a link to a shared disk


class Cache:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def python(self, lock: Sequence[LockedWheel], wheels: Path, builder: Builder) -> Runtime:
        packages = self._folder / _packages_name(lock) if lock else None
        if packages and not packages.is_dir():
            # Imported here, since most workers never need it.
            from referee.bots.dependencies.installing import install

            install(lock, wheels, packages, python_runtime(self._folder), builder.isolation)
        if packages and not allows_programs(packages) and any(packages.rglob("*.so")):
            require_runnable(packages)
        runtime = python_runtime(self._folder, packages)
        self._keep(runtime.readable)
        return runtime

    def wasm(self, module: Path, folder: Path, arguments: Sequence[str], builder: Builder) -> WasmProgram:
        """Native code comes only from here, where no submission can put any."""
        home = self._folder / compiled_name(module)
        python = python_runtime(self._folder, modules=("referee", WASMTIME))
        if not home.is_dir():
            with draft_in(self._folder) as draft:
                require_runnable(draft)
                compile_module(module, draft / COMPILED, python, builder)
                publish(draft, home)
        program = wasm_program(python, home / COMPILED, folder, arguments)
        self._keep(program.readable)
        return program

    def drop_compiled(self, module: Path) -> None:
        withdraw(self._folder / compiled_name(module))

    def drop(self, lock: Sequence[LockedWheel]) -> None:
        withdraw(self._folder / _packages_name(lock))

    def drop_unused(self) -> None:
        """Old versions of bots stay for good, but their environments need not."""
        for folder in filter(lambda path: _OUR_NAME.fullmatch(path.name), self._folder.glob("*")):
            with suppress(FileNotFoundError):
                if time.time() - folder.stat().st_mtime > _KEPT_UNUSED_SECONDS:
                    withdraw(folder)

    def _keep(self, used: Sequence[Path]) -> None:
        for path in used:
            if path.parent == self._folder:
                with suppress(OSError):
                    os.utime(path)


def _packages_name(lock: Sequence[LockedWheel]) -> str:
    identity = " ".join(
        (sys.implementation.cache_tag, sysconfig.get_platform(), *(each.sha256 for each in lock))
    )
    return f"packages-{hashlib.sha256(identity.encode()).hexdigest()[:32]}"
