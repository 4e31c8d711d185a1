"""Reads `bot.toml`."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from referee.base.errors import InputError
from referee.base.files import read_text
from referee.base.text import quoted
from referee.base.tomlfile import MAX_TOML_SIZE, known_keys, parse_toml
from referee.bots.names import valid_name

MANIFEST = "bot.toml"
PROTOCOLS = ("lines", "grpc")

_MAX_ITEMS = 300
_EXAMPLES = {"run": 'run = ["python3", "bot.py"]', "build": 'build = "gcc -O2 -o bot bot.c"'}
_SHELL_OPERATORS = {"&&", "||", "|", ";", "&", ">", ">>", "<", "2>", "2>&1"}


@dataclass(frozen=True)
class Manifest:
    run: tuple[str, ...]  # empty leaves it to what the build makes
    name: str | None = None
    files: tuple[str, ...] | None = None  # None stores everything
    dependencies: tuple[str, ...] | None = None  # None leaves it to the bot's other files
    protocol: str | None = None  # only for messages: a bot shows its protocol as it starts
    build: tuple[str, ...] = ()


def find_manifest(folder: Path) -> Path | None:
    """The folder's `bot.toml`, also in other letter case or with the `.txt` that Notepad adds."""
    found = [path for path in folder.iterdir() if path.name.lower().removesuffix(".txt") == MANIFEST]
    return min(found, key=lambda path: (path.name != MANIFEST, path.name), default=None)


def read_manifest(path: Path) -> Manifest:
    table = parse_toml(read_text(path, MAX_TOML_SIZE), str(path))
    if [key.lower() for key in table] == ["bot"] and isinstance(section := next(iter(table.values())), dict):
        table = section
    table = known_keys(table, ("name", "run", "files", "dependencies", "protocol", "build"), str(path))
    return Manifest(
        run=_command(table, "run", path),
        build=_command(table, "build", path),
        name=_name(table["name"], path) if "name" in table else None,
        files=_texts(table, "files", '["bot.py", "data"]', path),
        dependencies=_texts(table, "dependencies", '["numpy>=2"]', path),
        protocol=_protocol(table["protocol"], path) if "protocol" in table else None,
    )


def _protocol(value: object, path: Path) -> str:
    if not isinstance(value, str) or (protocol := value.strip().lower()) not in PROTOCOLS:
        raise InputError(f'{path}: "protocol" must be "lines" or "grpc", or be left out.')
    return protocol


def _name(value: object, path: Path) -> str:
    if not isinstance(value, str):
        raise InputError(f'{path}: "name" must be text in quotes, such as: name = "greedy"')
    try:
        return valid_name(value)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _texts(table: dict[str, object], key: str, example: str, path: Path) -> tuple[str, ...] | None:
    if key not in table:
        return None
    items = table[key] if isinstance(table[key], list) else [table[key]]
    if not isinstance(items, list) or not all(isinstance(item, str) and "\0" not in item for item in items):
        raise InputError(f'{path}: "{key}" must be a list of texts, such as: {key} = {example}')
    if len(items) > _MAX_ITEMS:
        raise InputError(f'{path}: "{key}" has more than {_MAX_ITEMS} entries. Shorten it.')
    return tuple(item.strip() for item in items)


def _command(table: dict[str, object], key: str, path: Path) -> tuple[str, ...]:
    if key not in table:
        return ()
    value, example = table[key], _EXAMPLES[key]
    words = _split(value, key, path) if isinstance(value, str) else value
    if not isinstance(words, list) or not all(isinstance(word, str) and "\0" not in word for word in words):
        raise InputError(f'{path}: "{key}" must be one text or a list of texts, such as: {example}')
    if not words or not words[0].strip():
        raise InputError(f'{path}: "{key}" is empty. Give a command, such as: {example}')
    if len(words) > _MAX_ITEMS:
        raise InputError(f'{path}: "{key}" has more than {_MAX_ITEMS} words. Shorten it.')
    return (words[0].strip(), *words[1:])


def _split(line: str, key: str, path: Path) -> list[str]:
    if key == "build":  # often copied from a course's page
        line = line.replace("\N{NO-BREAK SPACE}", " ")
    if not re.search("['\"]", line):
        # A shell would swallow the backslashes of a Windows path.
        line = re.sub(r"\\(?=\w)", "/", line)
    try:
        words = shlex.split(line)
    except ValueError as error:
        raise InputError(f'{path}: "{key}" cannot be split into words: {str(error).lower()}.') from error
    for index, word in enumerate(words):
        if word in _SHELL_OPERATORS or (index == 0 and re.match(r"\w+=", word)):
            script = "start.sh" if key == "run" else "build.sh"
            raise InputError(
                f'{path}: "{key}" holds {quoted(word)}, but no shell runs it. '
                f'Put the command into a script, and write: {key} = ["sh", "{script}"]'
            )
    return words
