"""Works out which program runs a file or a command, from names and `#!` lines alone."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

PYTHON, NODE, JAVA, DOTNET = "python3", "node", "java", "dotnet"

INTERPRETERS = {
    ".py": (PYTHON,),
    ".js": (NODE,),
    ".mjs": (NODE,),
    ".cjs": (NODE,),
    ".jar": (JAVA, "-jar"),
    ".rb": ("ruby",),
    ".pl": ("perl",),
    ".sh": ("sh",),
    ".wasm": (),
}


def program_name(word: str) -> str:
    """The program that is meant, wherever its author keeps it: `.venv/bin/python3.12` is `python3`."""
    name = PurePosixPath(word.replace("\\", "/")).name
    plain = name.lower().removesuffix(".exe")
    if re.fullmatch(r"py|python(3(\.\d+)?)?", plain):
        return PYTHON
    return {"node": NODE, "nodejs": NODE, "java": JAVA}.get(plain, name)


def interpreter_of(file: Path) -> tuple[str, ...]:
    """The words that go before `file` to run it. There are none for a binary."""
    with file.open("rb") as stream:
        line = stream.readline(256)
    if file.suffix.lower() != ".jar" and line.startswith(b"#!") and (words := _shebang_words(line)):
        program, *options = without_wrappers(words)
        return (program_name(program), *options)
    return INTERPRETERS.get(file.suffix.lower(), ())


def without_wrappers(words: Sequence[str]) -> tuple[str, ...]:
    """Drop `env`, `uv run` and `wasmtime`, which only find an interpreter. The referee finds it itself."""
    first, *rest = words
    if program_name(first) == "env" and rest[:1] == ["-S"]:
        del rest[0]
    if program_name(first) == "env" and rest and not re.search("^-|=", rest[0]):
        first, *rest = rest
    if program_name(first) == "uv" and rest[:1] == ["run"]:
        rest = [word for word in rest[1:] if word not in ("--script", "-s", "--quiet", "-q", "--no-project")]
        return (PYTHON, *(rest[1:] if rest and program_name(rest[0]) == PYTHON else rest))
    if program_name(first) == "wasmtime":
        after = rest[1:] if rest[:1] == ["run"] else rest
        if after and not after[0].startswith("-"):
            return tuple(after)
    return (first, *rest)


def _shebang_words(line: bytes) -> list[str]:
    text = line[2:].decode(errors="replace").replace("\0", " ")
    try:
        return shlex.split(text.replace("\\", "/"))
    except ValueError:
        return text.split()
