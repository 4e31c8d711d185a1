"""What this host runs bots on: Node, Java, the system's programs, and the referee's own Python.

What a bot may read follows from the host's own installation, never from anything that the bot says.
"""

import compileall
import glob
import hashlib
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from referee.base.errors import HostError
from referee.base.files import draft_in, publish
from referee.base.text import quoted
from referee.bots.runtime.executables import DOTNET, JAVA, NODE, read_elf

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
    DOTNET: [],
}
_LISTED = (
    *(("Node.js", NODE, "--version"), ("Java", JAVA, "-version"), (".NET", DOTNET, "--list-runtimes")),
    *(("Perl", "perl", "-v"), ("Ruby", "ruby", "-v"), ("PHP", "php", "-v"), ("Lua", "lua", "-v")),
)

_PROVIDED = ("referee", "grpc", "google.protobuf", "google._upb", "typing_extensions")
_START_UP = Path(__file__).with_name("private_memory.py")
_LIBRARIES = "libraries.json"  # the interpreter's, which take too long to find for every table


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
    """One of the `installed`. Or else Node, Java or .NET wherever it is, and any other among the system's."""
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
            own = (*_java_folders(executable), *_dotnet_folders(executable))
            return Runtime(executable, (executable, *_library_folders(executable), *own))
    return None


def _system_program(name: str) -> Runtime | None:
    paths = (Path(folder, name) for folder in SYSTEM_PATH)
    return next((Runtime(path) for path in paths if is_system_file(path) and _is_runnable(path)), None)


def _candidates(name: str) -> Iterator[Path]:
    if name == JAVA and os.path.isabs(home := os.environ.get("JAVA_HOME", "")):
        yield Path(home, "bin", name)
    if name == DOTNET:
        homes = (os.environ.get("DOTNET_ROOT", ""), os.path.expanduser("~/.dotnet"))
        yield from (Path(home, name) for home in homes if os.path.isabs(home))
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


def _dotnet_folders(executable: Path) -> list[Path]:
    """Not all of its folder, since ~/.dotnet also holds its user's certificates."""
    parts = ("host", "shared", "sdk", "sdk-manifests", "packs") if executable.name == DOTNET else ()
    return [executable.with_name(part) for part in parts if executable.with_name(part).is_dir()]


def _is_runnable(path: Path) -> bool:
    return os.path.isfile(path) and os.access(path, os.R_OK | os.X_OK)


def _is_script(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"#!"


def _library_folders(executable: Path) -> list[Path]:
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
        done = subprocess.run([runtime.executable, option], capture_output=True, cwd="/", env={}, timeout=60)
    except (OSError, subprocess.TimeoutExpired):
        return None
    found = re.search(rb'\d+(\.\d+)+|(?<=")\d+', done.stdout + done.stderr)
    return found[0].decode() if found and done.returncode == 0 else None


# Bots get the referee's own Python, with grpc, protobuf and the SDK, and nothing else of ours, as a virtual
# environment of links. So `python3` means the same inside a shell wrapper, and only the linked packages need
# be readable, not the checkout or the `site-packages` in which those lie.


def python_runtime(
    cache_folder: Path, packages: Path | None = None, modules: tuple[str, ...] = _PROVIDED
) -> Runtime:
    """`packages`, in the cache folder, holds a bot's own dependencies. They come before our `modules`."""
    interpreter = Path(getattr(sys, "_base_executable", sys.executable)).resolve()
    provided = _provided(modules)
    # All that the links depend on is in the name, so a league that has moved gets new ones.
    # So is the state of each module, since a copy of one would outlast its upgrade.
    states = {place: (location, _state_of(location)) for place, location in provided.items()}
    identity = repr((_START_UP.read_bytes(), sys.version, interpreter, states, cache_folder, packages))
    environment = cache_folder / f"python-{hashlib.sha256(identity.encode()).hexdigest()[:16]}"
    if not environment.is_dir():
        with draft_in(cache_folder) as draft:
            _make_environment(draft, interpreter, packages, provided)
            publish(draft, environment)
    standard_library = Path(sysconfig.get_path("stdlib")).resolve()
    readable = (
        *(environment, interpreter, standard_library, standard_library.parent),
        *map(Path, json.loads((environment / _LIBRARIES).read_bytes())),
        *provided.values(),
        *([packages] if packages else []),
    )
    return Runtime(environment / "bin" / "python3", tuple(dict.fromkeys(readable)))


@cache
def _provided(modules: tuple[str, ...]) -> dict[Path, Path]:
    """Each package's place on an import path, and where it really is."""
    places = {}
    for module in modules:
        if spec := find_spec(module):
            location = Path(next(iter(spec.submodule_search_locations or ()), spec.origin or "")).resolve()
            places[Path(*module.split(".")[:-1], location.name)] = location
    return places


def _state_of(module: Path) -> list[tuple[int, int]]:
    """Installing a package writes all its files, so those at its top are enough."""
    files = filter(Path.is_file, (module, *module.glob("*")))
    return sorted((status.st_size, status.st_mtime_ns) for status in map(Path.stat, files))


def _make_environment(
    root: Path, interpreter: Path, packages: Path | None, provided: dict[Path, Path]
) -> None:
    (root / "pyvenv.cfg").write_text(f"home = {interpreter.parent}\ninclude-system-site-packages = false\n")
    (root / _LIBRARIES).write_text(json.dumps([str(folder) for folder in _library_folders(interpreter)]))
    (root / "bin").mkdir()
    for name in ("python", "python3", f"python3.{sys.version_info.minor}"):
        (root / "bin" / name).symlink_to(interpreter)
    for place, location in provided.items():
        _provide(location, root / "provided" / place)

    site = Path(sysconfig.get_path("purelib", "venv", vars={"base": str(root)}))
    site.mkdir(parents=True)
    _provide(_START_UP, site / "_private_memory.py")
    lines = [os.path.relpath(root / "provided", site), "import _private_memory"]
    if packages:
        # This runs the packages' own .pth files, so the environment must start only in the sandbox.
        lines.insert(0, f"import site, sys; site.addsitedir(sys.prefix + '/../{packages.name}')")
    (site / "referee.pth").write_text("\n".join(lines) + "\n")


def _provide(location: Path, place: Path) -> None:
    """Link a package, with its bytecode ready: a bot cannot write any, and would compile at each start."""
    place.parent.mkdir(parents=True, exist_ok=True)
    if location.is_file():
        shutil.copyfile(location, place)
        compileall.compile_file(place, quiet=2)
    elif compileall.compile_dir(location, quiet=2) or os.access(location, os.W_OK):
        place.symlink_to(location)
    else:
        shutil.copytree(location, place, copy_function=shutil.copyfile)
        compileall.compile_dir(place, quiet=2)
