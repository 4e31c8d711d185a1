"""Asks uv which wheels meet a bot's requirements on this host, and unpacks them once they are locked.

Nothing is built, and none of their code runs. All bots with the same lock share one folder.
"""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from packaging.tags import sys_tags
from packaging.utils import parse_wheel_filename
from uv import find_uv_bin

from referee.base.errors import HostError, HostOutOfMemoryError, PackageIndexError, RefusalError
from referee.base.files import draft_in, publish
from referee.base.limits import GIB, KIB
from referee.base.text import printable, quoted
from referee.base.units import format_size
from referee.bots.dependencies.logins import index_variables, with_hosts_only, without_login
from referee.bots.policy import BuildLimits, DependencyPolicy, LockedWheel
from referee.bots.record import sha256_of
from referee.bots.runtime.host import CannotRunError, Runtime
from referee.bots.submission.unpacking import TreeWriter, unpack_archive
from referee.sandbox.isolation import SCRATCH, Isolation, Program
from referee.sandbox.sandbox import Sandbox
from referee.sandbox.watch import run_to_completion

_TIMEOUT_SECONDS = 300
_MEMORY = 2 * GIB  # uv reads the metadata of whichever wheels an entrant names
# uv takes an index that refuses us for one that lacks the package, and says so only in a hint.
_LOGIN_REFUSED = re.compile("401 Unauthorized|403 Forbidden")
_INDEX_FAILED = re.compile("Failed to (fetch|download)|Request failed")
_OUT_OF_MEMORY = re.compile(r"memory allocation of \d+ bytes failed|out of memory")
# Only these are the entrant's to mend. Whatever else goes wrong is the host's.
_UNSATISFIABLE = re.compile(
    "No solution found|Building source distributions|URL dependenc|Requirements contain conflicting"
)

_PYTHON = f"Python {sys.version_info.major}.{sys.version_info.minor}"
_MAX_FILES = 200_000
_COMPILING = BuildLimits(memory=GIB)
# As an option of Python's, the prefix would also hide the bytecode of the compiler itself.
_COMPILER = "import compileall, sys; sys.pycache_prefix = sys.argv.pop(1); compileall.main()"


@dataclass(frozen=True)
class Offer:
    """A wheel in an index."""

    file: str
    url: str
    sha256: str | None  # not every index gives one


def resolve(requirements: Sequence[str], policy: DependencyPolicy) -> list[Offer]:
    # In an empty folder, uv can find no project, settings or file of the entrant's.
    with tempfile.TemporaryDirectory() as empty:
        lock = tomllib.loads(_run_uv(requirements, policy, Path(empty)))
        return [_best_wheel(package, Path(empty)) for package in lock.get("packages", [])]


def try_indexes(policy: DependencyPolicy) -> None:
    """Ask for one small package. Raise HostError if an index fails, but not if it lacks that package."""
    with suppress(RefusalError):
        resolve(["packaging"], policy)


def _run_uv(requirements: Sequence[str], policy: DependencyPolicy, folder: Path) -> str:
    command = [
        *("/bin/sh", "-c", f'ulimit -c 0; ulimit -d {_MEMORY // KIB} 2>/dev/null; exec "$@"', "sh"),
        *(find_uv_bin(), "pip", "compile", "-", "--format=pylock.toml", "--no-build", "--no-config"),
        *("--no-cache", "--quiet", "--color=never", "--no-python-downloads", f"--python={sys.executable}"),
    ]
    # Trust the certificates that the rest of the host does, and give no proxy a login for the loopback.
    environment = {"UV_SYSTEM_CERTS": "1", **os.environ, **index_variables(policy)}
    direct = (os.environ.get("NO_PROXY") or os.environ.get("no_proxy"), "localhost,127.0.0.0/8,::1")
    environment["NO_PROXY"] = ",".join(filter(None, direct))
    try:
        done = subprocess.run(
            [*command, "--output-file=pylock.toml"],
            input="\n".join(requirements).encode(),
            capture_output=True,
            cwd=folder,
            env=environment,
            timeout=_TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired as error:
        raise PackageIndexError(
            f"The package index did not answer within {_TIMEOUT_SECONDS} s. Try again."
        ) from error
    if done.returncode == 0:
        return (folder / "pylock.toml").read_text(encoding="utf-8")
    raise _failure(printable(with_hosts_only(" ".join(done.stderr.decode(errors="replace").split()))))


def _failure(said: str) -> RefusalError | HostError:
    reason = said.partition("hint:")[0].removeprefix("error:").strip()[:800]
    if _OUT_OF_MEMORY.search(said):
        return RefusalError(
            f"Reading what its dependencies need takes more than {format_size(_MEMORY)}. Use other packages."
        )
    if refusal := _LOGIN_REFUSED.search(said):
        return PackageIndexError(
            f"The package index refuses the organiser's login ({refusal[0]}). The organiser must correct it."
        )
    if _INDEX_FAILED.search(said) or not _UNSATISFIABLE.search(said):
        return PackageIndexError(
            f"The package index cannot be reached. Check the network and try again. ({reason})"
        )
    if "Because" in reason:
        reason = reason[reason.index("Because") :]
    return RefusalError(
        f"Its dependencies cannot be installed from wheels for {_PYTHON} on this host. {reason}"
    )


def _best_wheel(package: dict[str, Any], folder: Path) -> Offer:
    ranked = []
    for wheel in package.get("wheels", []):
        url = wheel.get("url") or (folder / wheel["path"]).resolve().as_uri()
        file = unquote(urlsplit(url).path).rpartition("/")[2]
        if (rank := _preference(file)) is not None:
            ranked.append((rank, Offer(file, without_login(url), wheel.get("hashes", {}).get("sha256"))))
    if not ranked:
        raise RefusalError(f"Its dependency {quoted(package['name'])} has no wheel for this host.")
    return min(ranked, key=lambda pair: pair[0])[1]


def _preference(file: str) -> int | None:
    """How well a wheel suits this host's Python: 0 is best, and None is not at all."""
    tags = parse_wheel_filename(file)[3]
    return next((rank for rank, tag in enumerate(sys_tags()) if tag in tags), None)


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
    if _preference(wheel.file) is None:
        raise CannotRunError(
            f"It is locked to {printable(wheel.file)}, which does not suit {_PYTHON} on "
            f"{sysconfig.get_platform()}. Use the Python that it was submitted with, "
            "or submit it again."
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
