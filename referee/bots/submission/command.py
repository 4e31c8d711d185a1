"""Settles a bot's `run` into a command that means the same on every host.

Its first word is `./path` for a binary of the bot's own, or the bare name of a program of the host. No path
of the entrant's machine is left, so `run` and `#!` cannot point at anything else on ours.
"""

import os
import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from referee.base.errors import InputError, RefusalError
from referee.base.text import printable, quoted, suggestion
from referee.bots.languages import RECIPES, SOURCE_SUFFIXES
from referee.bots.runtime.executables import (
    INTERPRETERS,
    JAVA,
    NODE,
    PYTHON,
    interpreter_of,
    program_name,
    without_wrappers,
)
from referee.bots.runtime.host import find_runtime
from referee.bots.submission.manifest import find_manifest, read_manifest
from referee.bots.submission.unpacking import is_ignored, path_parts

_BUILD_TOOLS = {"cargo", "go", "gradle", "make", "mvn", "npm", "npx", "pnpm", "poetry", "yarn"}
_ABSOLUTE = re.compile(r"[/\\~]|[A-Za-z]:")
_PATH_LIKE = re.compile(r"[^-*{=;\n][^*{=;\n]*")

_SECONDS_OF_GRACE = 2  # copying or unpacking a folder writes its files in any order


class MissingFileError(RefusalError):
    """Says why the file that `bot.toml` names is not there."""

    def __init__(self, word: str, source: Path) -> None:
        super().__init__(_why_missing(word, source))
        self.word = word


def settle_command(run: Sequence[str], folder: Path, source: Path) -> tuple[str, ...]:
    """`folder` holds what will be stored, and `source` all that was submitted."""
    first, *arguments = without_wrappers(run)
    if first not in (PYTHON, NODE, JAVA) and (target := own_file(first, folder)):
        return (*interpreter_of(folder / target), f"./{target}", *arguments)
    program = program_name(first)
    if program not in (PYTHON, NODE, JAVA):
        _check_host_program(first, arguments, source)
    for index, word in enumerate(arguments):
        # Python's script may have any name, and its inline metadata is found by the "./".
        if (_is_script(word) or program == PYTHON) and (script := own_file(word, folder)):
            arguments[index] = f"./{script}"
        elif _is_script(word):
            raise MissingFileError(word, source)
        if not word.startswith("-") or word in ("-c", "-e", "-m", "-cp", "-classpath"):
            break
    return (program, *arguments)


def shown(command: Sequence[str]) -> str:
    text = command[2] if [*command[:2]] == ["sh", "-c"] and len(command) == 3 else shlex.join(command)
    return printable(text if len(text) <= 200 else f"{text[:200]}…")


def _check_host_program(word: str, arguments: Sequence[str], source: Path) -> None:
    """Refuse a first word that is none of the bot's files, unless it can mean a program of the host."""
    if " " in word and not word.startswith("./"):
        raise RefusalError(
            f'"run" starts with {quoted(word)} as one word. Give each word its own quotes, '
            'such as: run = ["python3", "bot.py"]'
        )
    if program_name(word) in _BUILD_TOOLS:
        raise RefusalError(
            f'"run" starts with the build tool {quoted(word)}, but a bot is built only once. Give the '
            'command as "build", and let "run" name the result, such as: build = "make" and run = "./bot"'
        )
    is_relative_path = re.search(r"[/\\]", word) and not _ABSOLUTE.match(word)
    if is_relative_path or _is_script(word) or not (arguments or find_runtime(program_name(word))):
        raise MissingFileError(word, source)


def own_file(word: str, folder: Path) -> str | None:
    """The path of the bot's file that `word` names. Windows and macOS forgive wrong letter case."""
    try:
        parts = path_parts(word)
    except RefusalError:
        return None
    path = folder
    for part in parts:
        names = sorted(os.listdir(path)) if path.is_dir() else []
        alike = [name for name in names if name.casefold() == part.casefold()]
        if not alike:
            return None
        path /= part if part in alike else alike[0]
    return path.relative_to(folder).as_posix() if path.is_file() else None


def _why_missing(word: str, source: Path) -> str:
    if (left_out := own_file(word, source)) and (source / left_out).is_symlink():
        return f'{quoted(word)} is a link. List both it and its target in the "files" of bot.toml.'
    if left_out:
        return f'{quoted(word)} is not among the "files" of bot.toml. Add it to that list.'
    if _ABSOLUTE.match(word) or word.startswith(".."):
        return f"{quoted(word)} lies outside the bot's folder. Use only paths inside it."
    if own_file(f"{word}.exe", source):
        return f"{quoted(word + '.exe')} is built for Windows. Build {quoted(word)} for Linux."
    if not word.endswith((".py", ".sh")) and (advice := _build_advice(source)):
        return f"It is not built yet: {quoted(word)} is missing. {advice}"
    present = sorted(path.name for path in source.iterdir() if not is_ignored(path.name))
    return f"bot.toml names {quoted(word)}, which is missing. {suggestion(word, present)}"


def _build_advice(source: Path) -> str | None:
    """How to build the folder, if it looks as if it needs that."""
    for recipe in sorted(RECIPES, key=lambda recipe: not recipe.is_any_language):
        if recipe.build_files(source):
            return f'Run `{recipe.usual}` in its folder, or add to bot.toml: build = "{recipe.usual}"'
    if any(path.suffix in SOURCE_SUFFIXES for path in (*source.glob("*"), *source.glob("src/*"))):
        return 'Compile it, or add the command to bot.toml, such as: build = "gcc -O2 -o bot bot.c"'
    return None


def _is_script(word: str) -> bool:
    return bool(_PATH_LIKE.fullmatch(word)) and Path(word).suffix.lower() in INTERPRETERS


# A bot may have been edited, and not built again.


def stale_build(path: Path) -> str | None:
    """A warning, if the folder's source is newer than what it runs. The store names any other trouble."""
    with suppress(OSError, InputError, RefusalError):
        manifest = find_manifest(path)
        said = read_manifest(manifest) if manifest else None
        words = said.run if said and not said.build else ()
        built = next(filter(None, (own_file(word, path) for word in words)), None)
        if built is None or built.endswith((".py", ".sh")):
            return None
        built_at = (path / built).stat().st_mtime
        for source in (*path.glob("*"), *path.glob("src/**/*")):
            if source.suffix in SOURCE_SUFFIXES and source.stat().st_mtime - built_at > _SECONDS_OF_GRACE:
                return f"{quoted(source.name)} is newer than {path / built}. Build it again."
    return None
