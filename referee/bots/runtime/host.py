"""Finds Node, Java and the system's programs on this host.

What a bot may read follows from the host's own installation, never from anything that the bot says.
"""

import glob
import os
import platform
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from referee.base.errors import HostError
from referee.bots.runtime.elf import read_elf
from referee.bots.runtime.scripts import JAVA, NODE

SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin")
_SYSTEM_FOLDERS = ("/usr", "/bin", "/sbin", "/lib", "/lib64")

_CONDA = [f"~/{name}" for name in ("miniforge3", "mambaforge", "miniconda3", "anaconda3", "micromamba")]
# Where version managers keep their installations: first the variable that moves them, then the default.
_HOMES = {
    NODE: [
        *("$NVM_DIR/versions/node/*", "~/.nvm/versions/node/*", "~/.volta/tools/image/node/*"),
        *("~/.local/share/fnm/node-versions/*/installation", "~/.nodenv/versions/*"),
        *("~/.asdf/installs/nodejs/*", "~/.local/share/mise/installs/node/*"),
    ],
    JAVA: [
        *("$SDKMAN_DIR/candidates/java/current", "~/.sdkman/candidates/java/current"),
        *("~/.sdkman/candidates/java/*", "~/.asdf/installs/java/*", "~/.local/share/mise/installs/java/*"),
        *("~/.jdks/*", "/usr/lib/jvm/*"),
    ],
}


class CannotRunError(HostError):
    """This host lacks something that a bot needs."""


@dataclass(frozen=True)
class Runtime:
    executable: Path
    readable: tuple[Path, ...] = ()


def find_runtime(name: str) -> Runtime | None:
    """Node or Java wherever the organiser installed it. Any other program only among the system's."""
    if name not in _HOMES:
        return _system_program(name)
    for candidate in _candidates(name):
        executable = Path(os.path.realpath(candidate))
        # A version manager's shim is a script, or a link to the manager, and needs the home folder.
        if _is_runnable(executable) and executable.name.startswith(name) and not _is_script(executable):
            return Runtime(executable, (executable, *library_folders(executable), *_java_folders(executable)))
    return None


def library_folders(executable: Path) -> list[Path]:
    """The folders in which one of the host's own programs looks for its libraries, as conda's do."""
    try:
        search_path = read_elf(executable).search_path
    except ValueError:
        return []
    folders = [
        Path(re.sub(r"\$\{?ORIGIN\}?", lambda _: str(executable.parent), text)) for text in search_path
    ]
    found = [folder.resolve() for folder in folders if folder.is_absolute() and folder.is_dir()]
    return [folder for folder in found if folder.name.startswith("lib")]


def is_system_file(path: Path | str) -> bool:
    """Whether it is a file that every bot may read."""
    real = Path(os.path.realpath(path))
    return any(real.is_relative_to(folder) for folder in _SYSTEM_FOLDERS) and os.path.isfile(real)


def runtime_versions() -> dict[str, str]:
    """What bots find on this host, for entrants to build against. Starts Node and Java to ask them."""
    versions = {"System": f"{platform.system()} {platform.machine()}"}
    library, release = platform.libc_ver()
    if library:
        versions[library] = release
    versions |= {
        "Python": platform.python_version(),
        "grpcio": version("grpcio"),
        "protobuf": version("protobuf"),
    }
    for title, name, option in (("Node.js", NODE, "--version"), ("Java", JAVA, "-version")):
        if (runtime := find_runtime(name)) and (found := _version_of(runtime, option)):
            versions[title] = found
    return versions


def _version_of(runtime: Runtime, option: str) -> str | None:
    try:
        done = subprocess.run([runtime.executable, option], capture_output=True, env={}, timeout=60)
    except (OSError, subprocess.TimeoutExpired):
        return None
    found = re.search(rb"\d+(\.\d+)*", done.stdout + done.stderr)
    return found[0].decode() if found and done.returncode == 0 else None


def _system_program(name: str) -> Runtime | None:
    paths = (Path(folder, name) for folder in SYSTEM_PATH)
    return next((Runtime(path) for path in paths if is_system_file(path) and _is_runnable(path)), None)


def _candidates(name: str) -> Iterator[Path]:
    if name == JAVA and os.path.isabs(home := os.environ.get("JAVA_HOME", "")):
        yield Path(home, "bin", name)
    # A relative entry of PATH could lead into a submitted folder.
    yield from (Path(folder, name) for folder in os.get_exec_path() if os.path.isabs(folder))
    for home in (*_HOMES[name], "$CONDA_PREFIX", *_CONDA, *(f"{conda}/envs/*" for conda in _CONDA)):
        pattern = os.path.expanduser(os.path.expandvars(home))
        if os.path.isabs(pattern):
            yield from map(Path, sorted(glob.glob(f"{pattern}/bin/{name}"), key=_numbers_in, reverse=True))
    yield from (Path(folder, name) for folder in SYSTEM_PATH)


def _numbers_in(text: str) -> list[int]:
    return [int(number) for number in re.findall("[0-9]+", text)]


def _java_folders(executable: Path) -> list[Path]:
    home = executable.parent.parent
    if executable.name != JAVA or not any(home.glob("lib/**/jvm.cfg*")):
        return []
    # Distributions link a JDK's settings into /etc.
    settings = [folder.resolve() for folder in (*Path("/etc").glob("java*"), Path("/etc/crypto-policies"))]
    return [home, *(folder for folder in settings if folder.is_dir())]


def _is_runnable(path: Path) -> bool:
    return os.path.isfile(path) and os.access(path, os.R_OK | os.X_OK)


def _is_script(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"#!"
