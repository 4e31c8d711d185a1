"""Knows source code when it sees it, and how its author would build it."""

import os
import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from referee.base.errors import RefusalError
from referee.base.text import printable
from referee.bots.runtime.executables import interpreter_of, program_name, without_wrappers
from referee.bots.submission.command import SOURCE_SUFFIXES, own_file
from referee.bots.submission.manifest import MANIFEST
from referee.bots.submission.unpacking import Parts, is_executable, start_of, text_of

_CPP = (".cc", ".cpp", ".cxx")
_LONE_NAMES = {".c": "bot.c", **dict.fromkeys(_CPP, "bot.cpp"), ".go": "main.go", ".rs": "main.rs"}
_BUILT_SUFFIXES = (*_LONE_NAMES, ".java")
MAKEFILES = ("GNUmakefile", "makefile", "Makefile")

_PROJECT_FILES = (*MAKEFILES, "Cargo.toml", "go.mod")
_PUBLIC_TYPE = re.compile(
    r"^([ \t]*)public\s+(?:(?:final|abstract)\s+)*(?:class|record|enum|interface)\s+(\w{1,100})", re.MULTILINE
)
_VENDORED_CRATES = (
    *("--config", "source.crates-io.replace-with='vendored'"),
    *("--config", "source.vendored.directory='vendor'"),
)
_MAX_SOURCE_FILES = 1000


def is_lone_source(start: bytes, suffix: str) -> bool:
    """Rust's `#![allow(…)]` only looks like the first line of a script."""
    return suffix in _BUILT_SUFFIXES and (start.startswith(b"#![") or not is_executable(start))


def lone_name(file: Path) -> str:
    """One name for all, so that renaming changes no digest. Java wants that of the public class."""
    if name := _LONE_NAMES.get(file.suffix.lower()):
        return name
    found = sorted(_PUBLIC_TYPE.findall(text_of(file)), key=lambda match: len(match[0]))  # outermost first
    return f"{found[0][1] if found else 'Bot'}.java"


def holds_source(folder: Path) -> bool:
    """Whether a folder that has no `bot.toml` is one to build, rather than one of scripts."""
    if any((folder / name).is_file() for name in _PROJECT_FILES):
        return any(path.suffix in SOURCE_SUFFIXES for path in folder.rglob("*"))
    return bool(_sources_in(folder)) and not any(folder.glob("*.py"))


def usual_build(folder: Path) -> tuple[str, ...]:
    """The command for source that names none."""
    if any((folder / name).is_file() for name in MAKEFILES):
        return ("make",)
    if (folder / "Cargo.toml").is_file():
        lacks_config = (folder / "vendor").is_dir() and not any(folder.glob(".cargo/config*"))
        return ("cargo", "build", "--release", "--quiet", *(_VENDORED_CRATES if lacks_config else ()))
    if (folder / "go.mod").is_file():
        return (
            ("go", "build", "-o", "bot", ".")
            if any(folder.glob("*.go"))
            else ("go", "build", "-o", "bin/", "./...")
        )
    files = _sources_in(folder)
    suffixes = {Path(name).suffix for name in files}
    main = files if len(files) == 1 else [name for name in files if Path(name).stem in ("main", "bot")]
    if files and len(files) <= _MAX_SOURCE_FILES:
        if suffixes <= {".c", *_CPP}:
            compiler = ("cc",) if suffixes == {".c"} else ("c++", "-std=gnu++20")
            return (*compiler, "-O2", "-o", "bot", *files, "-lm", "-pthread")
        if suffixes == {".go"}:
            return ("go", "build", "-o", "bot", *files)
        if suffixes == {".java"}:
            return ("javac", "-encoding", "UTF-8", "-d", "classes", *files)
        if suffixes == {".rs"} and len(main) == 1:
            return ("rustc", "--edition=2021", "-O", "-Cstrip=debuginfo", "-o", "bot", *main)
    raise RefusalError(
        f"It is not plain how to build it. Add a {MANIFEST} that says so, "
        'such as: build = "gcc -O2 -o bot bot.c" and run = "./bot"'
    )


def settle_build(words: Sequence[str], folder: Path) -> tuple[str, ...]:
    """As for `run`, the first word becomes a file of the bot's or a bare name. `*.c` is spelled out."""
    first, *rest = without_wrappers(words)
    arguments = [name for word in rest for name in _matches(word, folder) or [word]]
    if script := own_file(first, folder):
        return (*interpreter_of(folder / script), f"./{script}", *arguments)
    return (first if first.startswith("./") else program_name(first), *arguments)


def build_folders(folder: Path) -> set[Parts]:
    """Where the author's own tools have built it. Such a folder can take gigabytes."""
    marks = ("CACHEDIR.TAG", "CMakeCache.txt", ".rustc_info.json", "maven-status")
    return {(name,) for name in os.listdir(folder) for mark in marks if os.path.exists(folder / name / mark)}


def remove_stale_products(folder: Path, run: Sequence[str]) -> list[str]:
    """What the author compiled would make another version, and `make` would take it for up to date.

    Returns a sentence for each program that it removes.
    """
    files = [path for path in sorted(folder.rglob("*")) if path.is_file() and not path.is_symlink()]
    own = [path for path in files if path.relative_to(folder).parts[0] != "vendor"]
    if not (stems := {path.stem for path in own if path.suffix in SOURCE_SUFFIXES}):
        return []
    programs = (*run[:1], *(word for before, word in pairwise(run) if before == "-jar"))
    started = {folder / name for word in programs if (name := own_file(word, folder))}
    notes = []
    for path in own:
        if path.suffix in (".o", ".class"):
            if path.stem.partition("$")[0] in stems:
                path.unlink()
        elif (path in started or not run) and _is_compiled(path, is_started=path in started):
            path.unlink()
            notes.append(
                f"{printable(path.relative_to(folder).as_posix())}: left out, as the league builds it."
            )
    # No archive keeps these for sure, and the same source must build in the same way.
    for above, _, _ in os.walk(folder, topdown=False):
        if not os.listdir(above):
            os.rmdir(above)
    return notes


def _is_compiled(file: Path, *, is_started: bool) -> bool:
    if file.suffix not in ("", ".out", ".exe") and not is_started:
        return False
    start = start_of(file)
    return file.suffix in (".jar", ".exe") or (is_executable(start) and not start.startswith(b"#!"))


def _sources_in(folder: Path) -> list[str]:
    paths = {*folder.glob("*"), *folder.glob("src/**/*"), *folder.rglob("*.java")}
    names = (path.relative_to(folder) for path in paths if path.suffix in _BUILT_SUFFIXES)
    return sorted(
        name.as_posix()
        for name in names
        if not {"test", "tests"} & set(name.parts)
        and not name.name.endswith("_test.go")
        and not name.name.startswith(".")
    )


def _matches(word: str, folder: Path) -> list[str]:
    if "*" not in word or not re.fullmatch(r"(\./)?(\w[\w.-]*/)*[\w.*-]+", word) or "**" in word:
        return []
    return sorted(path.relative_to(folder).as_posix() for path in folder.glob(word))
