"""Knows source code when it sees it, and by which of the languages' recipes its author would build it."""

import glob
import os
import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from referee.base.errors import RefusalError
from referee.base.text import printable, quoted
from referee.bots.languages import LANGUAGES, RECIPES, SOURCE_SUFFIXES
from referee.bots.languages.description import MOST_FILES_READ, Recipe, inside, speaks_to_us
from referee.bots.runtime.executables import interpreter_of, program_name, without_wrappers
from referee.bots.submission.command import own_file
from referee.bots.submission.manifest import MANIFEST
from referee.bots.submission.scripts import ANY_BOT, files_among, is_test
from referee.bots.submission.unpacking import Parts, is_executable, is_ignored, start_of, text_of

_LIBRARY_FOLDERS = ("vendor", "node_modules", "site-packages")
HEADERS = (".h", ".hh", ".hpp", ".hxx")
_ASIDES = ("tools", "scripts", "examples", "docs")  # what speaks there may only try the bot out

_SCRIPTS = (".py", ".ipynb", ".js", ".mjs", ".cjs", ".rb", ".pl")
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
    """Whether a folder is one to build, rather than one of scripts. What speaks to the referee decides."""
    projects, loose = projects_in(folder), _loose_recipes(folder)
    spoken = _spoken(folder) if projects or loose else set()
    python = {file.stem.lower() for file in folder.glob("*.py")}
    if any(not spoken or spoken & _suffixes(each) for each in projects):
        return True
    if spoken.isdisjoint(SOURCE_SUFFIXES):
        return bool(loose) and not (spoken or python)
    return bool(loose) and not (python and (".py" in spoken or python.intersection(ANY_BOT)))


def recipes_for(folder: Path) -> tuple[Recipe, ...]:
    """For source that names no command, in the order in which to try them."""
    projects, files, spoken = projects_in(folder), _loose_recipes(folder), _spoken(folder)
    loose = [each for each in files if spoken & _suffixes(each)] or list(files)
    if any(spoken & _suffixes(each) for each in (*projects, *files)):
        projects = [each for each in projects if each.is_any_language or spoken & _suffixes(each)]
    if not projects and len(loose) != 1:
        raise RefusalError(
            f"It is not plain how to build it. Add a {MANIFEST} that says so, "
            'such as: build = "gcc -O2 -o bot bot.c" and run = "./bot"'
        )
    return (*projects, *(loose if len(loose) == 1 else ()))


def recipe_asked_by(build: Sequence[str], folder: Path) -> tuple[Recipe, ...]:
    """Some tools would need the network, or more than one command. Then the league does what they would."""
    words = " ".join((program_name(build[0]), *build[1:]))
    asked = [each for each in RECIPES if re.fullmatch(each.asked_by, words)]
    return tuple(each for each in asked if each.loose or each.build_files(folder))[:1]


def projects_in(folder: Path) -> list[Recipe]:
    """Those whose build files it has, and source for them. A Makefile is first."""
    marked = [each for each in RECIPES if each.build_files(folder)]
    present = {path.suffix for path in _own_files(folder)} if marked else set()
    marked.sort(key=lambda recipe: not recipe.is_any_language)
    return [each for each in marked if present & _suffixes(each)]


def project_within(folder: Path) -> Path | None:
    """The project beneath it that has all of its source and all that speaks, as beside a README."""
    code = [file for file in _own_files(folder) if file.suffix in SOURCE_SUFFIXES] + _speakers(folder)
    above = Path(os.path.commonpath([file.parent for file in code] or [folder]))
    way = [each for each in reversed((above, *above.parents)) if each.is_relative_to(folder)]
    project = next(filter(projects_in, way), folder)
    return None if project == folder else project


def empty_submodules(folder: Path) -> list[str]:
    text = "".join(map(text_of, files_among([folder / ".gitmodules"])))
    names = filter(None, (inside(folder, "", name) for name in re.findall(r"\bpath = (.+)", text)[:5]))
    cause = "is an empty git submodule. Run `git submodule update --init`, and pack that folder."
    return [f"{quoted(name)} {cause}" for name in names if not glob.glob("*", root_dir=folder / name)]


def is_library(name: Path) -> bool:
    return any(part in _LIBRARY_FOLDERS for part in name.parts)


def unused_build_files(folder: Path, used: Sequence[Recipe] = (), *, is_told: bool = False) -> list[str]:
    """A sentence for each that was not followed, unless `bot.toml` has told how to build."""
    if is_told:
        return empty_submodules(folder)
    unknown = [path.name for pattern in _NOT_FOLLOWED for path in sorted(folder.glob(pattern))]
    # A Makefile may have started the others' tools. Beside scripts alone, it has nothing to build.
    is_made = used and used[-1].is_any_language
    others = [each for each in RECIPES if each not in used and not (is_made and each.supply)]
    if not any(path.suffix in SOURCE_SUFFIXES for path in _own_files(folder)):
        others = [each for each in others if not each.is_any_language]
    why = "another way to build it comes first" if used else "the bot is started as it is"
    names = [name for each in others for name in each.build_files(folder)[:1]]
    return [
        *empty_submodules(folder),
        *(f"{quoted(name)} is not used, as {why}." for name in names),
        *(f"{quoted(name)} is not used, as the league reads no such file." for name in unknown[:5]),
    ]


def _loose_recipes(folder: Path) -> dict[Recipe, Sequence[str]]:
    """With the files that each would build. Kotlin's include Java's."""
    found = {recipe: files for recipe in RECIPES if recipe.loose and (files := recipe.loose(folder))}
    sets = list(map(set, found.values()))
    return {recipe: files for recipe, files in found.items() if not any(set(files) < more for more in sets)}


def _own_files(folder: Path) -> list[Path]:
    found: list[Path] = []
    for above, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if name not in _LIBRARY_FOLDERS and not is_ignored(name))
        if above != str(folder) and "league.toml" in files:  # which is never stored
            folders[:], files = [], []
        found += files_among(Path(above, name) for name in sorted(files))
    return found


def _speakers(folder: Path) -> list[Path]:
    """Its source and scripts that speak to the referee. Tests do not count."""
    own = [one for one in _own_files(folder) if not any(map(is_test, one.relative_to(folder).parts))]
    kinds = ([one for one in own if one.suffix in kind] for kind in (SOURCE_SUFFIXES, HEADERS, _SCRIPTS))
    return [file for files in kinds for file in files[:MOST_FILES_READ] if speaks_to_us(file)]


def _spoken(folder: Path) -> set[str]:
    own = (file for file in _speakers(folder) if file.relative_to(folder).parts[0] not in _ASIDES)
    return {".c" if file.suffix in HEADERS else file.suffix for file in own}


def _suffixes(recipe: Recipe) -> set[str]:
    return set(next(each.suffixes for each in LANGUAGES if recipe in each.recipes) or SOURCE_SUFFIXES)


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
    found: set[Parts] = {(name,) for language in LANGUAGES for name in language.leftovers(folder)}
    for recipe in recipes:
        for home in {"", *map(os.path.dirname, recipe.build_files(folder))}:
            found |= {Path(home, name).parts for name in recipe.replaces if (folder / home / name).is_dir()}
    return found


def remove_stale_products(folder: Path, run: Sequence[str]) -> list[str]:
    """What the author compiled would make another version, and `make` would take it for up to date.

    Returns a sentence for each program that it removes.
    """
    own = files_among(one for one in sorted(folder.rglob("*")) if not is_library(one.relative_to(folder)))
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
            notes.append(f"{printable(str(path.relative_to(folder)))}: left out, as the league builds it.")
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
