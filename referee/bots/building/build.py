"""Builds a submission's source, once and in the sandbox, or says why that failed and whose fault it is.

A build runs in a copy of the source, and what it leaves is taken in as warily as an upload.
"""

import os
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

from referee.base.errors import HostError, InputError, RefusalError
from referee.base.files import withdraw
from referee.base.text import listed, quoted, suggestion
from referee.base.units import format_size
from referee.bots.building.workshop import Outcome, Workshop
from referee.bots.languages import COMPILERS, LANGUAGES
from referee.bots.languages.description import (
    BOT,
    Command,
    Plan,
    Programs,
    Recipe,
    inside,
    narrowed,
    speaks_to_us,
)
from referee.bots.policy import BuildError, MissingCompilerError
from referee.bots.record import stored_files
from referee.bots.runtime.executables import interpreter_of
from referee.bots.submission.command import MissingFileError, settle_command, shown
from referee.bots.submission.layout import Layout
from referee.bots.submission.manifest import MANIFEST
from referee.bots.submission.sources import projects_in, unused_build_files
from referee.bots.submission.unpacking import (
    Parts,
    TooLargeError,
    TreeWriter,
    copy_folder,
    is_executable,
    start_of,
)

_NOT_FOUND = re.compile(
    r"([\w+-]+): (?:not found|[Cc]ommand not found|No such file or directory)$|linker `(\w+)` not found", re.M
)
_NO_FOLDER = re.compile(
    r"(?:can't create|cannot create(?: regular file)?|open output file|opening dependency file|error opening)"
    r" '?([\w./-]{1,200})/[\w.-]+'?: '?(?:No such file|Directory nonexistent)"
)
_MOST_FOLDERS_MADE = 8

# To lack one of these is the host's fault. Any other unknown word is more likely a slip of the entrant's.
KNOWN_TOOLS = (
    *(tool.name for tool in COMPILERS.values()),
    *("gcc", "g++", "clang", "clang++", "as", "ld", "ninja", "cargo", "jar"),
    *("fpc", "gfortran", "ghc", "nim", "ocamlopt", "zig"),
)


@dataclass(frozen=True)
class Built:
    build: Command
    command: Command  # starts it
    reading: tuple[str, ...]  # sentences on how it was built


def build(layout: Layout, source: Path, product: Path, new_workshop: Callable[[], Workshop]) -> Built:
    """Fill `product`. Raises RefusalError or HostError."""
    failures: list[tuple[Recipe, BuildError]] = []
    for recipe in layout.recipes or [_as_written(layout.build)]:
        try:
            built = _follow(recipe, layout, source, product, new_workshop())
        except BuildError as error:
            failures.append((recipe, error))
            if recipe.may_give_way:
                continue
            break
        passed_over = [f"{_files_of(each, source)} made no bot. {error.cause}" for each, error in failures]
        tried = [*(each for each, _ in failures), recipe]
        unused = unused_build_files(source, tried, is_told=layout.names_its_build)
        return replace(built, reading=(*passed_over, *built.reading, *unused))
    # What a compiler said of the project tells more than that a Makefile did nothing.
    told = next((error for each, error in reversed(failures) if each.marks), failures[0][1])
    unused = unused_build_files(source, [each for each, _ in failures], is_told=layout.names_its_build)
    raise BuildError(" ".join([told.cause, *unused]), _as_the_entrant_calls_them(told.output, layout.renamed))


def _follow(recipe: Recipe, layout: Layout, source: Path, product: Path, workshop: Workshop) -> Built:
    if layout.build:
        _require_program(layout.build[0], workshop)
    # The entrant's own command, or Makefile, may start the tool of any project that is there, or of none.
    spared, fetching = [], ""
    for each in projects_in(source) if recipe.is_any_language else [recipe]:
        try:
            if each.supply:
                each.supply(source, workshop)
        except (RefusalError, InputError) as error:
            if each is recipe:
                raise
            spared.append(f"Its build did without this: {getattr(error, 'cause', error)}")
            fetching += getattr(error, "output", "")
    plan = recipe.plan(source, workshop)
    tools = [workshop.version(tool) for tool in plan.tools]
    try:
        output, folders = _run(plan.command, source, product, workshop)
    except BuildError as error:
        raise BuildError(" ".join([error.cause, *plan.notes, *spared]), error.output + fetching) from error
    try:
        programs = _programs_in(product, source, workshop.supplied(), plan.programs)
        command = _settled(layout.command, programs, product) if layout.command else None
        command = command or _chosen(programs, product, recipe.usual or shlex.join(plan.command))
    except RefusalError as error:
        raise BuildError(" ".join([str(error), *spared]), output) from error
    subject = _files_of(recipe, source) if recipe.marks else "Its source"
    means = [*tools, *(f"packages from the {key} registry" for key in workshop.fetched_from)]
    how = f", by: {shown(plan.command)}" if plan.command else ". It has nothing to compile."
    told = f"{subject} was built{f' with {listed(means)}' if means else ''}{how}"
    made = [f"Its build needs the empty folder {quoted(folder)}, which was made." for folder in folders]
    return Built(plan.command, command, (told, *plan.notes, *made, *spared))


def _files_of(recipe: Recipe, source: Path) -> str:
    return quoted(recipe.build_files(source)[0])


def _as_written(command: Command) -> Recipe:
    tools = tuple(tool for tool in COMPILERS.values() if tool.name == command[0])
    return Recipe(lambda folder, workshop: Plan(command, tools), is_any_language=True)


def _require_program(name: str, workshop: Workshop) -> None:
    if name.startswith("./") or workshop.which(name):
        return
    if name in KNOWN_TOOLS:
        raise _missing(name)
    installed = list(filter(workshop.which, KNOWN_TOOLS))
    raise BuildError(
        f'"build" starts with {quoted(name)}, which is neither a file of the bot nor a program of this host. '
        + (suggestion(name, installed) if installed else "")
    )


def _missing(name: str) -> MissingCompilerError:
    return MissingCompilerError(name, *{tool.package for tool in COMPILERS.values() if tool.name == name})


def _run(command: Command, source: Path, product: Path, workshop: Workshop) -> tuple[str, list[str]]:
    """Returns what the build printed, and the folders that it lacked: Git and many archivers drop those."""
    folders: list[str] = []
    while True:
        with workshop.building(command, source, folders) as done:
            if done.end.succeeded:
                _take_product(done.home / BOT, source, product, workshop.limits.max_size)
                return done.output, folders
            workshop.require_no_excess(done, "Its build")
            named = (inside(source, "", name) for name in _NO_FOLDER.findall(done.output))
            lacking = next((name for name in named if name and name not in folders), None)
            if lacking is None or len(folders) == _MOST_FOLDERS_MADE:
                raise _failure(done, command, workshop)
            folders.append(lacking)


def _failure(done: Outcome, command: Command, workshop: Workshop) -> BuildError | HostError:
    for name in map("".join, _NOT_FOUND.findall(done.output)):
        if name in KNOWN_TOOLS and not workshop.which(name):
            return _missing(name)
    for part in (part for language in LANGUAGES for part in language.host_parts):
        # Without the tool itself, the words were not its own.
        tool = workshop.which(part.tool) if part.sign in done.output else None
        if tool and not any(Path(tool).parent.parent.glob(part.pattern)):
            return MissingCompilerError(part.name)
    signs = (pair for language in LANGUAGES for pair in language.advice.items())
    advice = next((f" {advice}" for sign, advice in signs if re.search(sign, done.output)), "")
    said = "" if done.output.strip() else " It printed nothing."
    return BuildError(f'It does not build: "{shown(command)}" failed.{said}{advice}', done.output)


def _as_the_entrant_calls_them(output: str, renamed: Mapping[str, str]) -> str:
    for stored, name in renamed.items():
        output = name.join(re.split(rf"(?<![\w.-]){re.escape(stored)}(?=[:(])", output))
    return output


def _take_product(copy: Path, source: Path, product: Path, max_size: int) -> None:
    if copy.is_symlink() or not copy.is_dir():
        raise BuildError("Its build removed the folder in which it ran. Leave the result in that folder.")
    withdraw(product)  # of a recipe that made no bot
    writer = TreeWriter(product, max_size)
    patterns = [pattern for language in LANGUAGES for pattern in language.intermediates(source)]
    try:
        copy_folder(copy, writer, product, partial(_is_intermediate, patterns))
        writer.finish()
    except TooLargeError as error:
        raise BuildError(
            f"Its build leaves too much. {error} Have it remove what the bot does not need, "
            f"or ask the organiser for more than {format_size(max_size)} as [build] max_size."
        ) from error
    except RefusalError as error:
        cause = str(error).replace(f"{copy}{os.sep}", "").replace(str(copy), ".")
        raise BuildError(f"What its build leaves cannot be kept. {cause}") from error


def _is_intermediate(patterns: Sequence[str], parts: Parts) -> bool:
    """It is often far larger than the bot."""
    name = "/".join(parts)
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def _programs_in(product: Path, source: Path, supplied: set[str], own: Programs | None) -> dict[str, Command]:
    files = (name for name, path in stored_files(product) if not path.is_symlink())
    made = [name for name in files if not (name in supplied or (source / name).exists())]
    finders = [own] if own else [_binaries, *(each.programs for each in LANGUAGES if each.programs)]
    return next(filter(None, (find(product, made) for find in finders)), {})


def _binaries(product: Path, made: Sequence[str]) -> dict[str, Command]:
    return {name: (*interpreter_of(product / name), f"./{name}") for name in made if _starts(product / name)}


def _starts(file: Path) -> bool:
    is_library = file.suffix in (".class", ".dylib") or ".so" in file.suffixes
    return file.suffix == ".jar" or (is_executable(start_of(file)) and not is_library)


def _settled(run: Command, programs: Mapping[str, Command], product: Path) -> Command:
    try:
        return settle_command(run, product, product)
    except MissingFileError as error:
        instead = f' It made {_listed(programs)}. Name that, or leave "run" out.' if programs else ""
        cause = f'Its build did not make {quoted(error.word)}, which "run" names.{instead}'
        raise RefusalError(cause) from error


def _chosen(programs: Mapping[str, Command], product: Path, usual_build: str) -> Command:
    """Of several, the one that is called bot, speaks to the referee, is no test, or is called main."""
    names = narrowed(
        programs,
        lambda name: Path(name).stem.lower() == "bot",
        lambda name: speaks_to_us(product / name),
        lambda name: not re.search(r"(?:\b|_)[Tt]est|[a-z]Test", Path(name).stem),
        lambda name: Path(name).stem.lower() in ("main", "mainkt"),
    )
    if len(names) == 1:
        return programs[names[0]]
    if names:
        example = shlex.join(programs[names[0]])
        raise RefusalError(
            f"Its build made several programs: {_listed(names)}. Say which is the bot in a {MANIFEST}, "
            f"such as: build = {quoted(usual_build, 200)} and run = {quoted(example, 200)}"
        )
    raise RefusalError(
        f"Its build made no program. If it should have, look for its `main`. Otherwise say in a {MANIFEST} "
        'how the bot is built and started, such as: build = "make bot" and run = "./bot"'
    )


def _listed(names: Mapping[str, Command] | Sequence[str]) -> str:
    return ", ".join(map(quoted, list(names)[:5])) + ", …" * (len(names) > 5)
