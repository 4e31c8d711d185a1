"""Knows source code when it sees it, and by which of the languages' recipes its author would build it."""

import os
import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from referee.base.errors import RefusalError
from referee.base.text import printable, quoted
from referee.bots.languages import LANGUAGES, RECIPES, SOURCE_SUFFIXES
from referee.bots.languages.description import Recipe, speaks_to_us
from referee.bots.runtime.executables import interpreter_of, program_name, without_wrappers
from referee.bots.submission.command import own_file
from referee.bots.submission.manifest import MANIFEST
from referee.bots.submission.unpacking import Parts, is_executable, is_ignored, start_of

LIBRARY_FOLDERS = ("vendor", "node_modules", "site-packages")

_MOST_FILES_READ = 200
_NOT_FOLLOWED = (
    *("build.xml", "build.sbt", "build.zig", "meson.build", "BUILD.bazel", "SConstruct", "configure.ac"),
    *("*.vcxproj", "conanfile.*", "vcpkg.json", "stack.yaml", "*.cabal", "deno.json", "Gemfile"),
    *("setup.py", "Pipfile", "environment.yml", "Dockerfile", "build.sh", "build.bat"),
)


def lone_name(file: Path) -> str | None:
    """What a source file that comes alone is stored as. None if it is no such file."""
    start, suffix = start_of(file), file.suffix.lower()
    if is_executable(start) and not start.startswith(b"#!["):  # which is how Rust may begin
        return None
    return next(filter(None, (each.lone_name(file) for each in LANGUAGES if suffix in each.suffixes)), None)


def holds_source(folder: Path) -> bool:
    """Whether a folder that has no `bot.toml` is one to build, rather than one of scripts."""
    return bool(projects_in(folder) or (_loose_recipes(folder) and not any(folder.glob("*.py"))))


def recipes_for(folder: Path) -> tuple[Recipe, ...]:
    """For source that names no command, in the order in which to try them."""
    projects, files = projects_in(folder), _loose_recipes(folder)
    loose = [each for each in files if _any_speaks([folder / name for name in files[each]])] or list(files)
    if not projects and len(loose) != 1:
        raise RefusalError(
            f"It is not plain how to build it. Add a {MANIFEST} that says so, "
            'such as: build = "gcc -O2 -o bot bot.c" and run = "./bot"'
        )
    return (*projects, *(loose if len(loose) == 1 else ()))


def recipe_asked_by(build: Sequence[str], folder: Path) -> tuple[Recipe, ...]:
    """Some tools would need the network, or more than one command. Then the league does what they would."""
    words = " ".join((program_name(build[0]), *build[1:]))
    return tuple(
        each
        for each in RECIPES
        if re.fullmatch(each.asked_by, words) and (each.loose or each.build_files(folder))
    )[:1]


def projects_in(folder: Path) -> list[Recipe]:
    """Those whose build files it has, and source for them. A Makefile is first, then one that has the bot."""
    marked = [(each, recipe) for each in LANGUAGES for recipe in each.recipes if recipe.build_files(folder)]
    files = _own_files(folder) if marked else []
    speaks = {
        recipe: _any_speaks(code)
        for language, recipe in marked
        if (code := [path for path in files if path.suffix in (language.suffixes or SOURCE_SUFFIXES)])
    }
    if not any(speaks.values()) and _any_speaks(sorted(filter(Path.is_file, folder.glob("*.py")))):
        return []
    return sorted(speaks, key=lambda recipe: (not recipe.is_any_language, not speaks[recipe]))


def project_within(folder: Path) -> Path | None:
    """The one project among its folders, if all of its source lies there, as beside a README."""
    if projects_in(folder):
        return None
    tops = {
        path.relative_to(folder).parts[0] for path in _own_files(folder) if path.suffix in SOURCE_SUFFIXES
    }
    inner = folder / tops.pop() if len(tops) == 1 else None
    is_folder = inner and inner.is_dir() and not inner.is_symlink()
    return inner if inner and is_folder and (projects_in(inner) or project_within(inner)) else None


def unused_build_files(folder: Path, used: Sequence[Recipe] = (), *, is_told: bool = False) -> list[str]:
    """A sentence for each that was not followed, unless `bot.toml` has told how to build."""
    if is_told:
        return []
    unknown = [path.name for pattern in _NOT_FOLLOWED for path in sorted(folder.glob(pattern))]
    # A Makefile may have started the others' tools. Beside scripts alone, it has nothing to build.
    others = [
        each
        for each in RECIPES
        if each not in used and not (used and used[-1].is_any_language and each.supply)
    ]
    if not any(path.suffix in SOURCE_SUFFIXES for path in _own_files(folder)):
        others = [each for each in others if not each.is_any_language]
    why = "another way to build it comes first" if used else "the bot is started as it is"
    return [
        *(
            f"{quoted(name)} is not used, as {why}."
            for each in others
            for name in each.build_files(folder)[:1]
        ),
        *(f"{quoted(name)} is not used, as the league reads no such file." for name in unknown[:5]),
    ]


def _loose_recipes(folder: Path) -> dict[Recipe, Sequence[str]]:
    """With the files that each would build. Kotlin's include Java's."""
    found = {recipe: files for recipe in RECIPES if recipe.loose and (files := recipe.loose(folder))}
    return {
        recipe: files
        for recipe, files in found.items()
        if not any({*files} < {*more} for more in found.values())
    }


def _own_files(folder: Path) -> list[Path]:
    found: list[Path] = []
    for above, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if name not in LIBRARY_FOLDERS and not is_ignored(name))
        found += filter(Path.is_file, (Path(above, name) for name in sorted(files)))
    return found


def _any_speaks(files: Sequence[Path]) -> bool:
    return any(map(speaks_to_us, files[:_MOST_FILES_READ]))


def settle_build(words: Sequence[str], folder: Path) -> tuple[str, ...]:
    """As for `run`, the first word becomes a file of the bot's or a bare name. `*.c` is spelled out."""
    first, *rest = without_wrappers(words)
    arguments = [name for word in rest for name in _matches(word, folder) or [word]]
    if script := own_file(first, folder):
        return (*interpreter_of(folder / script), f"./{script}", *arguments)
    return (first if first.startswith("./") else program_name(first), *arguments)


def leftovers(folder: Path, build: Sequence[str]) -> set[Parts]:
    """What the author's own tools have built or fetched. It can take gigabytes."""
    recipes = recipe_asked_by(build, folder) if build else projects_in(folder)
    homes = (
        (each, home) for each in recipes for home in {"", *map(os.path.dirname, each.build_files(folder))}
    )
    replaced = (folder / home / name for each, home in homes for name in each.replaces)
    names = (name for language in LANGUAGES for name in language.leftovers(folder))
    return {
        *((name,) for name in names),
        *(path.relative_to(folder).parts for path in replaced if path.is_dir()),
    }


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


def _matches(word: str, folder: Path) -> list[str]:
    if "*" not in word or not re.fullmatch(r"(\./)?(\w[\w.-]*/)*[\w.*-]+", word) or "**" in word:
        return []
    return sorted(path.relative_to(folder).as_posix() for path in folder.glob(word))
