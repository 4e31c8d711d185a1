"""The sample bots and the protocol's files, in a checkout or in an installed wheel.

A starter bot is a copy of one language's sample that builds on its own.
"""

import json
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import referee
from referee.base.errors import InputError
from referee.base.text import quoted, suggestion
from referee.bots.names import valid_name
from referee.bots.submission.manifest import PROTOCOLS

LANGUAGES = ("python", "go", "rust", "cpp", "java", "typescript")
_ONLY_LINES = ("c", "csharp", "kotlin")
LINES_LANGUAGES = (*LANGUAGES, *_ONLY_LINES)
WASM_LANGUAGES = ("rust", "go", "c")

_OTHER_NAMES = {
    "python": ("py", "python3"),
    "go": ("golang",),
    "rust": ("rs",),
    "cpp": ("c++", "cxx", "cc", "cplusplus"),
    "csharp": ("c#", "cs", "dotnet"),
    "kotlin": ("kt",),
    "typescript": ("ts", "javascript", "js", "node", "nodejs", "node.js"),
}

# `git init` and the Finder put these into a folder that its owner thinks of as empty.
_UNSEEN = {".git", ".DS_Store"}


class NoSuchBotError(InputError):
    def __init__(self, name_or_path: str, advice: str) -> None:
        super().__init__(
            f"There is no file, folder or sample bot called {quoted(name_or_path, 200)}. {advice}"
        )
        self.advice = advice


def sample_names() -> list[str]:
    return sorted(manifest.parent.name for manifest in shipped("sample_bots").glob("*/bot.toml"))


def sample_path(name: str) -> Path:
    names = sample_names()
    for sample in names:
        if sample.casefold() == name.casefold():
            return shipped("sample_bots") / sample
    raise InputError(f"There is no sample bot called {quoted(name)}. {suggestion(name, names)}")


def proto_path() -> Path:
    """The folder that holds `durak/v1/`."""
    return shipped("proto")


def find_bot(name_or_path: str) -> Path:
    """The file or folder of that name if there is one, and otherwise the sample bot."""
    if name_or_path and os.path.exists(name_or_path):
        return Path(name_or_path)
    try:
        return sample_path(name_or_path)
    except InputError:
        is_path = Path(name_or_path).name != name_or_path or "." in name_or_path
        advice = "Check the path." if is_path else suggestion(name_or_path, sample_names())
        raise NoSuchBotError(name_or_path, advice) from None


def shipped(folder: str) -> Path:
    """A folder at the top of the checkout, or its copy in an installed wheel."""
    package = Path(referee.__file__).resolve().parent
    in_wheel = package / "shipped" / folder
    return in_wheel if in_wheel.is_dir() else package.parent / folder


@dataclass(frozen=True)
class Starter:
    name: str
    language: str
    protocol: str
    files: tuple[str, ...]

    @property
    def needs_build(self) -> bool:
        """Whether its author must build it. The league builds the others that need it."""
        return self.protocol == "grpc" and self.language != "python"


def write_starter(folder: Path, language: str, protocol: str | None = None, *, wasm: bool = False) -> Starter:
    """Fill a new or empty folder with a bot that is named after it."""
    language = language_named(language)
    protocol = _protocol_for(language, protocol or "lines" if wasm else protocol)
    if wasm and (language not in WASM_LANGUAGES or protocol != "lines"):
        raise InputError(
            "The WebAssembly starters speak lines. Give --language rust, go or c, and no --protocol."
        )
    try:
        _require_empty(folder)
        name = valid_name(folder.resolve().name)
        files = starter_files(language, protocol, name, wasm=wasm)
        _write_all(folder, files)
    except OSError as error:
        raise InputError(f"Cannot write a bot to {folder}: {error.strerror}.") from error
    return Starter(name, language, protocol, tuple(sorted(files)))


def language_named(text: str) -> str:
    """The one of LINES_LANGUAGES that a person means by `text`."""
    typed = text.strip().casefold()
    for language in LINES_LANGUAGES:
        if typed == language or typed in _OTHER_NAMES.get(language, ()):
            return language
    raise InputError(
        f"There is no starter for {quoted(text)}. {suggestion(typed, LINES_LANGUAGES)} "
        f"A bot in any other language can read and print lines, or be built from {proto_path()}."
    )


def _protocol_for(language: str, asked: str | None) -> str:
    if asked is None:
        return "lines" if language in _ONLY_LINES else "grpc"
    if (protocol := asked.strip().casefold()) not in PROTOCOLS:
        raise InputError(f"There is no protocol called {quoted(asked)}. {suggestion(asked, PROTOCOLS)}")
    if protocol != "lines" and language in _ONLY_LINES:
        raise InputError(f"The starter for {language} speaks only lines. Leave out --protocol.")
    return protocol


def _require_empty(folder: Path) -> None:
    if folder.is_dir():
        if any(entry.name not in _UNSEEN for entry in folder.iterdir()):
            raise InputError(f"{folder} is not empty. Name a new folder for the bot.")
    elif folder.exists() or folder.is_symlink():
        raise InputError(f"{folder} exists and is not a folder. Name a new folder for the bot.")


def starter_files(language: str, protocol: str, name: str, *, wasm: bool) -> dict[str, str]:
    samples = sample_path("python").parent
    sample = samples / "lines" / language if protocol == "lines" else samples / language
    # A starter's .gitignore holds plain names, and is the one list of what its build leaves behind.
    ignored = _UNSEEN | {line.strip("/") for line in (sample / ".gitignore").read_text("utf-8").splitlines()}
    files = dict(_texts_in(sample, ignored))
    for path in proto_path().rglob("*.proto"):  # an installer leaves compiled Python beside them
        files[f"proto/{path.relative_to(proto_path()).as_posix()}"] = path.read_text("utf-8")
    if wasm:  # the same source, built in another way
        files.update(_texts_in(samples / "wasm" / language, ignored))
        files["README.md"] += (samples / "wasm" / "README.md").read_text("utf-8")
    named = f"name = {json.dumps(name, ensure_ascii=False)}"  # a JSON string is a TOML string too
    files["bot.toml"] = re.sub(r"(?m)^name = .*", lambda _: named, files["bot.toml"], count=1)
    return files


def _texts_in(folder: Path, ignored: set[str], above: str = "") -> Iterator[tuple[str, str]]:
    for path in (path for path in folder.iterdir() if path.name not in ignored):
        if path.is_dir():
            yield from _texts_in(path, ignored, f"{above}{path.name}/")
        else:
            yield above + path.name, path.read_text("utf-8")


def _write_all(folder: Path, files: dict[str, str]) -> None:
    """Write all the files or none, so that the same command can be tried again."""
    with ExitStack() as undo:
        for name, text in files.items():
            path = folder / name
            for parent in reversed(path.parents):
                if not parent.is_dir():
                    parent.mkdir()
                    undo.callback(_remove_if_empty, parent)
            with path.open("x", encoding="utf-8", newline="\n") as file:
                undo.callback(path.unlink)
                file.write(text)
        undo.pop_all()


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
