"""Finds Node, Java and the system's programs on this host.

What a bot may read follows from the host's own installation, never from anything that the bot says.
"""

import glob
import os
import platform
import re
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from referee.base.errors import HostError
from referee.base.text import quoted
from referee.bots.runtime.elf import read_elf
from referee.bots.runtime.scripts import JAVA, NODE

RUNTIMES_VARIABLE = "REFEREE_RUNTIMES"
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
_LISTED = (
    *(("Node.js", NODE, "--version"), ("Java", JAVA, "-version"), (".NET", "dotnet", "--list-runtimes")),
    *(("Perl", "perl", "-v"), ("Ruby", "ruby", "-v"), ("PHP", "php", "-v"), ("Lua", "lua", "-v")),
)


class CannotRunError(HostError):
    """This host lacks something that a bot needs."""


@dataclass(frozen=True)
class Runtime:
    executable: Path
    readable: tuple[Path, ...] = ()


def installations(named: Sequence[str]) -> list[Path]:
    """The folders that the organiser has named, in the settings or for this host. Bots may read them."""
    folders = []
    for text in filter(None, (*named, *os.environ.get(RUNTIMES_VARIABLE, "").split(os.pathsep))):
        folder = Path(os.path.expanduser(text))
        if not (folder.is_absolute() and folder.is_dir()):
            raise HostError(
                f"The runtime {quoted(text, 200)} is not a folder on this host. Give its whole path."
            )
        if Path.home().resolve().is_relative_to(folder.resolve()):
            raise HostError(f"The runtime {quoted(text, 200)} holds the home folder. Name one installation.")
        folders.append(folder.resolve())
    return folders


def find_runtime(name: str, installed: Sequence[Path] = ()) -> Runtime | None:
    """One of the `installed`. Or else Node or Java wherever it is, and any other among the system's."""
    for folder in installed:
        # .NET keeps its program at the top, and conda's keeps it among the libraries.
        for path in (folder / "bin" / name, folder / name, folder / "lib" / name / name):
            if _is_runnable(path) and path.resolve().is_relative_to(folder):
                return Runtime(path, (folder,))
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


def runtime_versions(installed: Sequence[Path] = ()) -> dict[str, str]:
    """What bots find on this host, for entrants to build against. Starts each interpreter to ask it."""
    versions = {"System": f"{platform.system()} {platform.machine()}"}
    library, release = platform.libc_ver()
    if library:
        versions[library] = release
    versions |= {
        "Python": platform.python_version(),
        "grpcio": version("grpcio"),
        "protobuf": version("protobuf"),
    }
    for title, name, option in _LISTED:
        if (runtime := find_runtime(name, installed)) and (found := version_of(runtime, option)):
            versions[title] = found
    return versions


def interpreter_version(name: str, executable: Path) -> dict[str, str]:
    """As `runtime_versions` has it. Empty for an interpreter that we cannot ask."""
    asked = (
        (title, version_of(Runtime(executable), option)) for title, own, option in _LISTED if own == name
    )
    return {title: found for title, found in asked if found}


def version_of(runtime: Runtime, option: str) -> str | None:
    try:
        done = subprocess.run([runtime.executable, option], capture_output=True, env={}, timeout=60)
    except (OSError, subprocess.TimeoutExpired):
        return None
    found = re.search(rb'\d+(\.\d+)+|(?<=")\d+', done.stdout + done.stderr)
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
