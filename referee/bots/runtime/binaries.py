"""Tells whether this host can run a bot's own binary, and if not, why."""

import glob
import os
import platform
import sys
from functools import cache
from pathlib import Path

from referee.base.errors import HostError
from referee.base.text import quoted
from referee.bots.runtime import elf
from referee.bots.runtime.host import CannotRunError, is_system_file
from referee.sandbox.isolation import allows_programs

_FOREIGN = {
    b"MZ": "Windows",
    b"\xcf\xfa\xed\xfe": "macOS",
    b"\xce\xfa\xed\xfe": "macOS",
    b"\xca\xfe\xba\xbe": "macOS",
}
_PROCESSORS = {"x86_64": "x86-64", "amd64": "x86-64", "aarch64": "arm64"}


def require_runnable(folder: Path) -> None:
    if not allows_programs(folder):
        raise HostError(
            "Compiled code cannot run from where the bots are kept, which is mounted noexec. "
            "Move the league, or for a check or a match set TMPDIR to another folder."
        )


def check_binary(folder: Path, name: str) -> list[Path]:
    """Returns the bot's folders that hold libraries which it needs. Raises CannotRunError."""
    path = folder / name
    shown = "It" if os.listdir(folder) == [path.name] else quoted(name.removeprefix("./"))
    with path.open("rb") as file:
        start = file.read(64)
    if not start.startswith(elf.MAGIC):
        _check_foreign(start, shown)
        return []
    try:
        binary = elf.read_elf(path)
    except ValueError as error:
        raise CannotRunError(f"{shown} is damaged: {error}. Build and send it again.") from error
    if (binary.system, binary.processor) != _this_host():
        raise _built_for(f"{binary.system} on {binary.processor}", shown)
    if not binary.is_program:
        raise CannotRunError(f"{shown} is a library or an object file. Link it into a program.")
    if binary.loader and not is_system_file(folder / binary.loader) and os.path.isabs(binary.loader):
        raise CannotRunError(
            f"{shown} needs the loader {quoted(binary.loader, 120)}, which this host lacks, so it was built "
            "for another distribution, such as Alpine or NixOS. Link it statically."
        )
    return _own_library_folders(binary, folder, shown)


def _check_foreign(start: bytes, shown: str) -> None:
    system = next((system for magic, system in _FOREIGN.items() if start.startswith(magic)), None)
    # A Java class shares its first bytes with a macOS universal binary, but its version follows them.
    if start.startswith(b"\xca\xfe\xba\xbe") and int.from_bytes(start[4:8]) >= 45:
        raise CannotRunError(f"{shown} is a single Java class. Pack the bot and its libraries into a .jar.")
    if system is None:
        raise CannotRunError(
            f"{shown} is neither a binary nor a script that starts with #!. Name its interpreter "
            'in bot.toml, such as: run = ["python3", "bot.py"]'
        )
    if system != _this_host()[0]:
        raise _built_for(system, shown)


def _this_host() -> tuple[str, str]:
    machine = platform.machine().lower()
    return "macOS" if sys.platform == "darwin" else platform.system(), _PROCESSORS.get(machine, machine)


def _built_for(target: str, shown: str) -> CannotRunError:
    host = " on ".join(_this_host())
    return CannotRunError(f"{shown} is built for {target}, but this host runs {host}. Build it for {host}.")


def _own_library_folders(binary: elf.Elf, folder: Path, shown: str) -> list[Path]:
    own = {path.name: path.parent for path in sorted(folder.rglob("*.so*"))} if binary.libraries else {}
    places = [*filter(os.path.isabs, binary.search_path[:20]), *_system_library_folders()]
    missing = [
        library
        for library in binary.libraries
        if os.path.basename(library) not in own
        and not any(is_system_file(Path(place, library)) for place in places)
    ]
    if missing:
        raise CannotRunError(
            f"{shown} needs the shared {'library' if len(missing) == 1 else 'libraries'} "
            f"{', '.join(map(quoted, missing[:5]))}{', …' * (len(missing) > 5)}, which this host lacks. "
            "Link it statically, or submit a folder that also holds what it needs."
        )
    return sorted({own[library] for library in binary.libraries if library in own})


@cache
def _system_library_folders() -> list[str]:
    folders = ["/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", *glob.glob("/usr/lib/*-linux-*")]
    for settings in ("/etc/ld.so.conf", *glob.glob("/etc/ld.so.conf.d/*.conf")):
        if os.access(settings, os.R_OK):
            lines = Path(settings).read_text(errors="replace").splitlines()
            folders += [line.strip() for line in lines if line.startswith("/")]
    return folders
