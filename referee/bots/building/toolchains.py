"""Finds this host's compilers. As with runtimes, nothing that a submission says decides what is readable."""

import glob
import os
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from referee.bots.runtime.host import SYSTEM_PATH, Runtime, find_runtime, version_of
from referee.bots.runtime.scripts import JAVA

COMPILERS = {"C": "cc", "C++": "c++", "Go": "go", "Rust": "rustc", "Java": "javac"}

# To lack one of these is the host's fault. Any other unknown word is more likely a slip of the entrant's.
KNOWN_TOOLS = (
    *COMPILERS.values(),
    *("gcc", "g++", "clang", "clang++", "as", "ld", "make", "cmake", "ninja", "cargo", "jar"),
    *("fpc", "gfortran", "ghc", "kotlinc", "nim", "ocamlopt", "zig"),
)


@dataclass(frozen=True)
class _Toolchain:
    """One that keeps all its files in a folder of its own, and can say which."""

    places: tuple[str, ...]  # where its compiler may be, besides on PATH
    question: tuple[str, ...]
    parts: tuple[str, ...]  # the folder may be shared, as conda's is, so only these become readable


_TOOLCHAINS = {
    "go": _Toolchain(
        ("$GOROOT/bin", "/usr/local/go/bin", "~/sdk/go*/bin"),
        ("env", "GOROOT"),
        ("bin/go", "bin/gofmt", "go.env", "VERSION", "lib", "pkg/include", "pkg/tool", "src"),
    ),
    "rustc": _Toolchain(
        ("$CARGO_HOME/bin", "~/.cargo/bin"), ("--print", "sysroot"), ("bin/rustc", "bin/cargo", "lib")
    ),
}


def find_toolchains(installed: Sequence[Path] = ()) -> list[Runtime]:
    """Go's, Rust's and Java's, wherever the organiser installed them. Others are among the system's files."""
    return [found for name in (*_TOOLCHAINS, "javac") if (found := find_compiler(name, installed))]


def find_compiler(name: str, installed: Sequence[Path] = ()) -> Runtime | None:
    """`installed` are the folders that the organiser has named, which come first."""
    if name == "javac":
        # That of the Java which will run the bot, since an older one refuses the classes of a newer.
        java = find_runtime(JAVA, installed)
        has_compiler = java and java.executable.with_name(name).is_file()
        return Runtime(java.executable.with_name(name), java.readable) if java and has_compiler else None
    if not (toolchain := _TOOLCHAINS.get(name)):
        return find_runtime(name, installed)
    for candidate in _candidates(name, installed, toolchain.places):
        home = _answer(candidate, toolchain.question)
        if home.is_absolute() and (home / "bin" / name).is_file():
            parts = (home / part for part in toolchain.parts)
            return Runtime(home / "bin" / name, tuple(part.resolve() for part in parts if part.exists()))
    return None


def compiler_versions(installed: Sequence[Path] = ()) -> dict[str, str | None]:
    """For each language, and for Makefiles, what builds it here. None if nothing does."""
    versions: dict[str, str | None] = {}
    for language, name in {**COMPILERS, "Makefiles": "make"}.items():
        option = {"go": "version", "javac": "-version"}.get(name, "--version")
        compiler = find_compiler(name, installed)
        versions[language] = f"{name} {version_of(compiler, option) or ''}".strip() if compiler else None
    return versions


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
