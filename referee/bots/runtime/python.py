"""Gives bots the referee's own Python, with grpc, protobuf and the SDK, and nothing else of ours.

They get a virtual environment of links. So `python3` means the same inside a shell wrapper, and only
the linked packages need be readable, not the checkout or the `site-packages` in which those lie.
"""

import compileall
import hashlib
import json
import os
import shutil
import sys
import sysconfig
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from referee.base.files import draft_in, publish
from referee.bots.runtime.host import Runtime, library_folders

_PROVIDED = ("referee", "grpc", "google.protobuf", "google._upb", "typing_extensions")
_START_UP = Path(__file__).with_name("private_memory.py")
_LIBRARIES = "libraries.json"  # the interpreter's, which take too long to find for every table


def python_runtime(
    cache_folder: Path, packages: Path | None = None, modules: tuple[str, ...] = _PROVIDED
) -> Runtime:
    """`packages`, in the cache folder, holds a bot's own dependencies. They come before our `modules`."""
    interpreter = Path(getattr(sys, "_base_executable", sys.executable)).resolve()
    provided = _provided(modules)
    # All that the links depend on is in the name, so a league that has moved gets new ones.
    identity = repr((_START_UP.read_bytes(), sys.version, interpreter, provided, cache_folder, packages))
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


def _make_environment(
    root: Path, interpreter: Path, packages: Path | None, provided: dict[Path, Path]
) -> None:
    (root / "pyvenv.cfg").write_text(f"home = {interpreter.parent}\ninclude-system-site-packages = false\n")
    (root / _LIBRARIES).write_text(json.dumps([str(folder) for folder in library_folders(interpreter)]))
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
