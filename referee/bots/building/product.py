"""Finds the bot among the files that a build has left."""

from collections.abc import Sequence
from pathlib import Path

from referee.base.errors import RefusalError
from referee.base.limits import MIB
from referee.base.text import quoted
from referee.bots.record import stored_files
from referee.bots.runtime.scripts import JAVA, interpreter_of
from referee.bots.submission.command import MissingFileError, settle_command
from referee.bots.submission.folders import start_of
from referee.bots.submission.manifest import MANIFEST
from referee.bots.submission.tree import Parts, is_executable

_CARGO_INTERMEDIATES = ("build", "deps", "incremental", ".fingerprint")
# How a class file spells the name and the type of `main`.
_MAIN_METHOD = (b"\x00\x04main", b"([Ljava/lang/String;)V")


def is_intermediate(parts: Parts) -> bool:
    """What compilers keep only to be quicker next time, which is often far larger than the bot."""
    is_cargo_cache = len(parts) == 3 and parts[0] == "target" and parts[2] in _CARGO_INTERMEDIATES
    return is_cargo_cache or parts[-1].endswith(".o") or "CMakeFiles" in parts


def command_for(run: Sequence[str], product: Path, source: Path) -> tuple[str, ...]:
    """`run` settled, or without one the command for the one program that the build made."""
    made = [
        name for name, path in stored_files(product) if not path.is_symlink() and not (source / name).exists()
    ]
    programs = {
        name: (*interpreter_of(product / name), f"./{name}") for name in made if _starts(product / name)
    }
    if run:
        try:
            return settle_command(run, product, product)
        except MissingFileError as error:
            instead = f" It made {_listed(programs)}." if programs else ""
            raise RefusalError(
                f'Its build did not make {quoted(error.word)}, which "run" names.{instead}'
            ) from error
    programs = programs or {name: _java_command(name, product) for name in made if _has_main(product / name)}
    called_bot = {name: words for name, words in programs.items() if Path(name).stem.lower() == "bot"}
    if len(chosen := called_bot or programs) == 1:
        return next(iter(chosen.values()))
    if programs:
        example = " ".join(next(iter(programs.values())))
        raise RefusalError(
            f"Its build made several programs: {_listed(programs)}. Say which is the bot in a {MANIFEST} "
            f'that also has the "build", such as: run = {quoted(example, 200)}'
        )
    if any(name.endswith(".class") for name in made):
        raise RefusalError("None of its classes has a `public static void main(String[] args)`. Add one.")
    raise RefusalError(
        f"Its build made no program. If it should have, look for its `main`. Otherwise say in a {MANIFEST} "
        'how the bot is built and started, such as: build = "make bot" and run = "./bot"'
    )


def _starts(file: Path) -> bool:
    is_library = file.suffix in (".class", ".dylib") or ".so" in file.suffixes
    return file.suffix == ".jar" or (is_executable(start_of(file)) and not is_library)


def _has_main(file: Path) -> bool:
    content = start_of(file, MIB) if file.suffix == ".class" else b""
    return all(sign in content for sign in _MAIN_METHOD)


def _java_command(name: str, product: Path) -> tuple[str, ...]:
    """A class file holds its own name, package and all. What its path has before that is the class path."""
    parts = name.removesuffix(".class").split("/")
    content = start_of(product / name, MIB)
    tails = ("/".join(parts[depth:]).encode() for depth in range(len(parts)))
    depth = next((at for at, tail in enumerate(tails) if len(tail).to_bytes(2) + tail in content), 0)
    return (JAVA, "-cp", "/".join(parts[:depth]) or ".", ".".join(parts[depth:]))


def _listed(names: dict[str, tuple[str, ...]]) -> str:
    return ", ".join(map(quoted, list(names)[:5])) + ", …" * (len(names) > 5)
