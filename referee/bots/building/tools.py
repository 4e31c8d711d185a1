"""Finds this host's compilers. Nothing that a submission says decides which of them are readable."""

import glob
import os
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from referee.bots.languages import COMPILERS
from referee.bots.languages.description import Tool
from referee.bots.runtime.host import SYSTEM_PATH, Runtime, find_runtime, version_of


def find_tool(tool: Tool, installed: Sequence[Path] = ()) -> Runtime | None:
    """`installed` are the folders that the organiser has named, which come first."""
    if tool.beside:
        runtime = find_runtime(tool.beside, installed)
        if not (runtime and (path := runtime.executable.with_name(tool.name)).is_file()):
            return None
        return Runtime(path, (*runtime.readable, *_parts(tool, path.resolve().parent.parent)))
    if not tool.parts:
        return find_runtime(tool.name, installed)
    for candidate in _candidates(tool.name, installed, tool.places):
        top = _answer(candidate, tool.question) if tool.question else Path(candidate).resolve().parent.parent
        # What conda and Homebrew put on PATH only starts the tool, which they keep further down.
        for home in (top, top / "libexec", *sorted(top.glob("libexec/*"))) if top.is_absolute() else ():
            if (home / "bin" / tool.name).is_file() and (parts := _parts(tool, home)):
                return Runtime(home / "bin" / tool.name, parts)
    return None


def tool_version(tool: Tool, found: Runtime) -> str:
    """With its name."""
    how = tool.version
    number = how(found.executable.resolve()) if callable(how) else version_of(found, how)
    return f"{tool.name} {number or ''}".strip()


def compiler_versions(installed: Sequence[Path] = ()) -> dict[str, str | None]:
    """For each language and kind of project, what builds it here. None if nothing does."""
    return {
        title: tool_version(tool, found) if (found := find_tool(tool, installed)) else None
        for title, tool in COMPILERS.items()
    }


def _parts(tool: Tool, home: Path) -> tuple[Path, ...]:
    paths = [home / part for part in tool.parts]
    return tuple(path.resolve() for path in paths if paths[0].exists() and path.exists())


def _candidates(name: str, installed: Sequence[Path], places: Sequence[str]) -> Iterator[str]:
    first = (*(str(folder / "bin") for folder in installed), *os.get_exec_path())
    for place in (*map(glob.escape, first), *places, *SYSTEM_PATH):
        # A relative entry of PATH could lead into a submitted folder.
        if os.path.isabs(pattern := os.path.expanduser(os.path.expandvars(place))):
            yield from sorted(glob.glob(f"{pattern}/{name}"), reverse=True)


def _answer(program: str, question: Sequence[str]) -> Path:
    # Asked far from any submission, whose rust-toolchain.toml or go.mod could name another program to run.
    environment = {**os.environ, "GOTOOLCHAIN": "local", "RUSTUP_AUTO_INSTALL": "0"}
    try:
        done = subprocess.run(
            [program, *question],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            cwd="/",
            env=environment,
            timeout=60,
        )
    except (OSError, subprocess.TimeoutExpired):
        return Path()
    return Path(os.fsdecode(done.stdout).strip() if done.returncode == 0 else "")
