"""The terms in which a language is described.

A description only reads an entrant's files. Whatever is to be run, it asks of a Workshop.
"""

import os
import re
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, TypeVar
from xml.etree import ElementTree

from referee.base.errors import RefusalError
from referee.base.limits import MIB
from referee.base.text import printable, quoted
from referee.bots.runtime.host import Runtime
from referee.bots.submission.unpacking import start_of, text_of
from referee.protocol import GREETING

BOT = "bot"  # the folder, in a job's home, in which it runs
RELAY = "{relay}"  # in a job that fetches, the address of the registry. It ends in no slash
_MAX_DEPENDENCIES = 300
MAX_MODULES = 50  # a project's own
MOST_FILES_READ = 200  # of one kind, to see what they are
MAX_BUILD_FILE = MIB
MAX_LOCK_FILE = 16 * MIB
_MAX_SOURCE_FILES = 1000
_MAX_PATH_BYTES = 255  # a longer name is an error to the file system

T = TypeVar("T")
Command = tuple[str, ...]
Programs = Callable[[Path, Sequence[str]], dict[str, Command]]  # of the files made, those that start


@dataclass(frozen=True)
class Tool:
    """A program of the host. With neither `parts` nor `beside`, it is among the system's files."""

    name: str
    # The option that prints it. For a tool that is slow to start, a function that reads it from its files.
    version: str | Callable[[Path], str | None] = "--version"
    package: str = "it"  # what to install
    places: tuple[str, ...] = ()  # where it may be, besides on PATH
    question: Command = ()  # makes it print its home. Otherwise that is the folder above its own
    parts: tuple[str, ...] = ()  # a home may be shared, so only these become readable. The first marks it
    beside: str | None = None  # the runtime that it comes with


@dataclass(frozen=True)
class Registry:
    key: str  # under [registries] in league.toml
    address: str  # the usual one
    lasting: str  # matches the paths whose content never changes
    front_page: str | None = None  # it must have this one, which may list further addresses of its own


@dataclass(frozen=True)
class Job:
    """A project of the referee's own making. Paths start at the job's home."""

    script: str
    files: Mapping[str, str] = field(default_factory=dict)
    keep: tuple[str, ...] = ()  # the files and folders that later jobs, and the build, will find
    notes: tuple[str, ...] = ()  # how it differs from the entrant's project, which may be why it fails


class Workshop(Protocol):
    def fetch(self, registry: Registry, tool: Tool, job: Job) -> Path:
        """Run it with the registry as its whole network. Returns the folder that holds what was kept."""

    def compile_ahead(self, tool: Tool, job: Job) -> None:
        """Run it offline, unless all that it could read is as before. If it fails, nothing is kept."""

    def share(self, folder: Path) -> Path:
        """Move something that was fetched to where each build that needs the same finds it, read-only."""

    def write(self, files: Mapping[str, str]) -> None:
        """Add files to the home of all that follows. They take the place of the entrant's."""

    def require(self, tool: Tool) -> Runtime:
        """Raises MissingCompilerError, as does `version`."""

    def version(self, tool: Tool) -> str: ...


@dataclass(frozen=True)
class Plan:
    command: Command  # empty if there is nothing to compile
    tools: tuple[Tool, ...] = ()  # which it needs, and which the entrant is told of
    notes: tuple[str, ...] = ()
    programs: Programs | None = None  # None: whatever it made that can be started


@dataclass(frozen=True)
class Recipe:
    """One way in which people lay out and build a project."""

    plan: Callable[[Path, Workshop], Plan]
    marks: tuple[str, ...] = ()  # patterns for its build files
    usual: str = ""  # the command that its authors type
    asked_by: str = "(?!)"  # matches a `build` in bot.toml that means this plan, and is not run as written
    # Fetches, for this plan and for an entrant's own command too, whose tool will find what it left.
    supply: Callable[[Path, Workshop], None] | None = None
    loose: Callable[[Path], Sequence[str]] | None = None  # the files that it builds, if it has no marks
    replaces: tuple[str, ...] = ()  # the folders that its author's run of it left beside a build file
    is_any_language: bool = False
    may_give_way: bool = False  # if it makes no bot, the next recipe that fits is tried

    def build_files(self, folder: Path) -> list[str]:
        found = (path for mark in self.marks for path in sorted(folder.glob(mark)) if path.is_file())
        return [path.relative_to(folder).as_posix() for path in found]


@dataclass(frozen=True)
class HostPart:
    """Something without which a compiler fails, and which only the organiser can add."""

    sign: str  # in the compiler's output
    tool: str
    name: str
    pattern: str  # where it would be, from the folder above the tool's


@dataclass(frozen=True)
class Language:
    compilers: Mapping[str, Tool]  # by what `referee doctor` says that each builds
    suffixes: tuple[str, ...]
    recipes: tuple[Recipe, ...]
    lone_name: Callable[[Path], str | None] = lambda file: None  # one for all, so renaming changes no digest
    registry: Registry | None = None
    environment: Mapping[str, str] = field(default_factory=dict)  # of every build
    advice: Mapping[str, str] = field(default_factory=dict)  # by a pattern in a failed build's output
    host_parts: tuple[HostPart, ...] = ()
    programs: Programs | None = None  # of its own kind, if a build made no binary or jar
    # What an author's own build left in a folder, as paths. It is not stored.
    leftovers: Callable[[Path], Iterable[str]] = lambda folder: ()
    # Patterns for what a build of that source leaves, and the bot does not need.
    intermediates: Callable[[Path], Iterable[str]] = lambda folder: ()


def loose_sources(folder: Path, suffixes: Sequence[str], *, anywhere: bool = False) -> list[str]:
    """Those at the top and beneath `src`, except tests."""
    paths = folder.rglob("*") if anywhere else {*folder.glob("*"), *folder.glob("src/**/*")}
    names = (path.relative_to(folder) for path in paths if path.suffix in suffixes and path.is_file())
    return sorted(
        name.as_posix()
        for name in names
        if not {"test", "tests"} & set(name.parts)
        and not name.name.endswith("_test.go")
        and not name.name.startswith(".")
    )


def as_arguments(files: Sequence[str]) -> list[str]:
    """A compiler must not take a file's name for an option."""
    if len(files) > _MAX_SOURCE_FILES:
        raise RefusalError(f"It has more than {_MAX_SOURCE_FILES:,} source files. Build it with a Makefile.")
    return [f"./{name}" if name.startswith(("-", "@")) else name for name in files]


def in_turn(steps: Sequence[Sequence[str]]) -> Command:
    """One command, that ends with the first of these to fail."""
    if len(steps) > 1:
        return ("sh", "-c", " && ".join(map(shlex.join, steps)))
    return tuple(steps[0] if steps else ())


def read_build_file(folder: Path, name: str, limit: int = MAX_BUILD_FILE) -> str:
    if not (folder / name).is_file():
        raise RefusalError(
            f"{quoted(name)} is missing, though the project names it. Hand in all of the project."
        )
    if (folder / name).stat().st_size > limit:
        raise RefusalError(f"{quoted(name)} is larger than {limit // MIB} MiB, the limit. Shorten it.")
    return text_of(folder / name, limit)


def read_xml(folder: Path, name: str) -> ElementTree.Element:
    """With its tags out of their namespace."""
    text, shown = read_build_file(folder, name).lstrip(), quoted(os.path.normpath(name))
    if "<!ENTITY" in text:
        raise RefusalError(f"{shown} declares entities, which are not read. Write their text out.")
    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise RefusalError(f"{shown} is not valid XML: {printable(str(error))}. Correct it.") from error
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root


def require_few(dependencies: Sized, file: str) -> None:
    if len(dependencies) > _MAX_DEPENDENCIES:
        raise RefusalError(
            f"{file} lists more than {_MAX_DEPENDENCIES} dependencies. List only those in use."
        )


def inside(folder: Path, base: str, path: str) -> str | None:
    """Where `path` leads from the bot's folder `base`, unless it leaves the bot or meets a link."""
    if re.search(r"^[/\\~]|^[A-Za-z]:|[\0\ud800-\udfff]", path) or len(path.encode()) > _MAX_PATH_BYTES:
        return None
    name = os.path.normpath(os.path.join(base, path.replace("\\", "/")))
    is_plain = name.split("/")[0] != ".." and os.path.realpath(folder / name) == str(folder.resolve() / name)
    return name if is_plain else None


def not_by_name(file: str, dependency: str, place: str) -> RefusalError:
    place = re.sub("//[^/]*@", "//", place[:500])  # a login is not to be shown
    return RefusalError(
        f"{file}: {quoted(dependency)} comes from {quoted(place, 100)}, but the league fetches only from its "
        "own registry, by name and version. Name a released version, or copy that code into the bot's folder."
    )


def narrowed(candidates: Iterable[T], *preferences: Callable[[T], object]) -> list[T]:
    """While there is a choice, each preference keeps those that meet it, unless none does."""
    left = list(candidates)
    for fits in preferences:
        if len(left) > 1:
            left = list(filter(fits, left)) or left
    return left


def speaks_to_us(file: Path) -> bool:
    """Whether source, or a program that was made of it, has the words with which a bot begins."""
    return greets(start_of(file, 16 * MIB).replace(b"\0", b"").decode("latin-1"))  # .NET's texts are UTF-16


def greets(code: str) -> bool:
    uses_sdk = "serve(" in code and ("referee.sdk" in code or "referee import sdk" in code)
    return uses_sdk or GREETING in code or "DURAK_SOCKET" in code
