"""Unpacks locked wheels into a folder that all bots with the same lock share. None of their code runs."""

import os
import shutil
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path

from referee.base.errors import HostOutOfMemoryError, RefusalError
from referee.base.files import draft_in, publish
from referee.base.limits import GIB
from referee.base.text import printable
from referee.bots.building import BuildLimits
from referee.bots.dependencies.resolving import preference
from referee.bots.dependencies.terms import LockedWheel
from referee.bots.record import sha256_of
from referee.bots.runtime.host import CannotRunError, Runtime
from referee.bots.submission.archives import unpack_archive
from referee.bots.submission.tree import TreeWriter
from referee.sandbox.isolation import SCRATCH, Isolation, Program
from referee.sandbox.sandbox import Sandbox
from referee.sandbox.watch import run_to_completion

_MAX_FILES = 200_000
_COMPILING = BuildLimits(memory=GIB)
# As an option of Python's, the prefix would also hide the bytecode of the compiler itself.
_COMPILER = "import compileall, sys; sys.pycache_prefix = sys.argv.pop(1); compileall.main()"


def install(
    lock: Sequence[LockedWheel], wheels: Path, destination: Path, python: Runtime, isolation: Isolation
) -> None:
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
        _compile(draft.resolve(), python, isolation)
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


def _compile(folder: Path, python: Runtime, isolation: Isolation) -> None:
    """A bot cannot write bytecode, so without this it would compile numpy at each start.

    The source is a stranger's, so the compiler runs in the sandbox, and `-I -S` keeps the folder off its
    import path. What it fails to compile, or never reaches, is left to the bot that imports it.
    """
    options = ("-qq", "--invalidation-mode=unchecked-hash", "-x", "/tests/", "-d", "site-packages", ".")
    command = (str(python.executable), "-I", "-S", "-B", "-c", _COMPILER, SCRATCH, *options)
    program, limits = Program(command, folder, python.readable), _COMPILING.of_processes
    with Sandbox(isolation) as sandbox, sandbox.start(program, limits) as tree:
        end = run_to_completion(tree, limits, _COMPILING.time_us)
        if end.host_ran_out_of_memory and not end.stop:
            raise HostOutOfMemoryError("The host ran out of memory for a bot's packages. Free some.")
        mirror = tree.scratch.resolve() / folder.relative_to("/")
        for source in list(folder.rglob("*.py")):
            name = f"{source.stem}.{sys.implementation.cache_tag}.pyc"
            compiled = mirror / source.parent.relative_to(folder) / name
            if os.path.isfile(compiled) and compiled.resolve() == compiled:
                (source.parent / "__pycache__").mkdir(exist_ok=True)
                shutil.copyfile(compiled, source.parent / "__pycache__" / name)
