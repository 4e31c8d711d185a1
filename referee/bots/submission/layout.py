"""Lays a submission out as it will be stored, whether it came as a file, a folder or an archive.

What editors do to scripts is undone, where it would keep them from running.
"""

import codecs
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from referee.base.errors import RefusalError
from referee.base.files import decoded
from referee.base.limits import MIB
from referee.base.text import counted, printable, quoted
from referee.bots.languages import SOURCE_SUFFIXES
from referee.bots.languages.description import Recipe
from referee.bots.names import name_from_file
from referee.bots.runtime.executables import INTERPRETERS, interpreter_of
from referee.bots.submission import sources
from referee.bots.submission.command import MissingFileError, settle_command
from referee.bots.submission.door import locate_bot, require_no_league, tidy, unwrapped
from referee.bots.submission.manifest import MANIFEST, Manifest, find_manifest, read_manifest
from referee.bots.submission.scripts import ANY_BOT
from referee.bots.submission.unpacking import (
    TooLargeError,
    TreeWriter,
    copy_folder,
    is_executable,
    open_submitted,
    path_parts,
    start_of,
)

_MAX_NOTES = 20

_MAX_SCRIPT_SIZE = 16 * MIB
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_SCRIPT_SUFFIXES = (".py", ".js", ".mjs", ".cjs", ".sh")
_COMPILED_SUFFIXES = (*SOURCE_SUFFIXES, *sources.HEADERS)
_PRODUCT_SUFFIXES = ("", ".out", ".exe", ".jar", ".o", ".class")  # `--to` sends none that its author built


@dataclass(frozen=True)
class Layout:
    name: str
    command: tuple[str, ...]  # with a `build`, as it was written, and empty if it was not
    dependencies: tuple[str, ...] | None  # those in bot.toml
    mended: tuple[str, ...]
    build: tuple[str, ...] = ()  # the entrant's own command that makes the bot of these files
    recipes: tuple[Recipe, ...] = ()  # or else the ways that are to be tried
    renamed: Mapping[str, str] = field(default_factory=dict)  # what the entrant calls a stored file
    names_its_build: bool = False  # in bot.toml

    @property
    def is_source(self) -> bool:
        return bool(self.build or self.recipes)


def lay_out(submission: Path, folder: Path, scratch: Path, store: Path) -> Layout:
    """Write the bot's files to `folder`. An archive passes through `scratch` on its way there."""
    if submission.name.lower() == MANIFEST and submission.is_file():
        submission = submission.parent
    is_file = submission.is_file()
    if not (is_file or submission.is_dir()):
        raise RefusalError("It is a pipe or a device. Save the bot to a file, and submit that.")
    scratch.mkdir(exist_ok=True)
    bot, decided = locate_bot(submission, scratch, store)
    bot = unwrapped(bot, was_packed=bot.parent == scratch)
    layout = _from_file(bot, folder) if bot.is_file() else _from_folder(bot, folder, store)

    is_named_by_file = is_file and (bot == submission or bot.stem.lower() not in ANY_BOT)
    if not layout.name or (bot.is_file() and not is_named_by_file):
        whole = submission.stem.removesuffix(".tar") if is_file else Path(os.path.abspath(submission)).name
        layout = replace(layout, name=name_from_file(whole))
    tidied = tidy(folder, () if layout.is_source else layout.command)
    if layout.recipes and bot.is_dir() and unwrapped(folder) != folder:  # as if only the rest had come
        rest = lay_out(folder.rename(scratch / "rest"), folder, scratch / "again", store)
        layout = replace(rest, name=layout.name, mended=(*layout.mended, *rest.mended))
    return replace(layout, mended=_at_most_a_screen([*decided, *layout.mended, *tidied]))


def _from_file(file: Path, folder: Path) -> Layout:
    start, suffix = start_of(file), file.suffix.lower()
    if not start:
        raise RefusalError("It is an empty file. Check that it was saved and sent whole.")
    is_source = bool(source_name := sources.lone_name(file))
    has_suffix = is_source or suffix in INTERPRETERS
    if not (has_suffix or is_executable(start) or _has_shebang(start) or start[:2] == b"MZ"):
        raise _not_a_bot(suffix)
    # One name for all, so that renaming changes no digest and `random.py` hides no module.
    stored = source_name or f"bot{suffix if has_suffix else ''}"
    with open_submitted(file) as stream:
        TreeWriter(folder).add_file(path_parts(stored), stream)
    notes = mend_scripts(folder, for_build=is_source)
    mended = tuple(f"{printable(file.name)}:{note.partition(':')[2]}" for note in notes)
    name = name_from_file(file.stem if has_suffix else file.name)
    if is_source:
        return Layout(name, (), None, mended, (), sources.recipes_for(folder), {stored: file.name})
    return Layout(name, (*interpreter_of(folder / stored), f"./{stored}"), None, mended)


def _not_a_bot(suffix: str) -> RefusalError:
    if suffix in SOURCE_SUFFIXES:
        return RefusalError(
            "It is source code that is not built yet. Compile it, and submit the result, or submit a folder "
            f'whose {MANIFEST} has a "build". `referee doctor` lists what is built without one.'
        )
    return RefusalError(
        "It is not a program. Send a binary, a script that starts with #!, a .py, .ipynb, .js or .jar file, "
        "a source file, or a folder, zip or tar that holds one."
    )


def _from_folder(source: Path, folder: Path, store: Path) -> Layout:
    """It has a manifest, or holds source. The name is empty unless the manifest gives one."""
    require_no_league(source, store)
    path = find_manifest(source)
    if path and path.is_symlink():
        raise RefusalError(f"{MANIFEST} is a link. Put a copy in its place.")
    manifest, spelling = (read_manifest(path), path.name) if path else (Manifest(()), MANIFEST)
    for_build = bool(manifest.build) or not manifest.run
    if path and not (manifest.run or manifest.build or sources.holds_source(source)):
        example = 'such as: run = ["python3", "bot.py"]'
        raise RefusalError(f'{MANIFEST} has no "run". Add the command that starts the bot, {example}')
    mended = _copy(source, manifest, spelling, folder, store, for_build=for_build)
    if spelling != MANIFEST:
        (folder / spelling).rename(folder / MANIFEST)
        mended.append(f"{spelling}: renamed to {MANIFEST}.")
    if for_build:
        mended += sources.remove_stale_products(folder, manifest.run)
    mended += mend_scripts(folder, for_build=for_build)
    layout = Layout(manifest.name or "", manifest.run, manifest.dependencies, tuple(mended))
    if not for_build:
        return replace(layout, command=settle_command(manifest.run, folder, source))
    if not manifest.build:
        return replace(layout, recipes=sources.recipes_for(folder))
    recipes = sources.recipe_asked_by(manifest.build, folder)
    build = () if recipes else sources.settle_build(manifest.build, folder)
    return replace(layout, build=build, recipes=recipes, names_its_build=True)


def _copy(
    source: Path, manifest: Manifest, manifest_name: str, folder: Path, store: Path, *, for_build: bool
) -> list[str]:
    listed = {path_parts(pattern): pattern for pattern in manifest.files or ()}
    always = [(manifest_name,), ("[Rr]equirements.txt",), ("pyproject.toml",)]
    patterns = [()] if manifest.files is None else [*always, *listed]
    if any("**" in parts[:-1] for parts in listed):
        raise RefusalError(f'{MANIFEST}: "files" does not know "**/". List the whole folder.')
    writer, built = TreeWriter(folder), sources.leftovers(source, manifest.build) if for_build else set()
    try:
        matched = copy_folder(source, writer, store, built.difference(listed).__contains__, patterns)
    except TooLargeError as error:
        raise RefusalError(f'{error} List only what it needs in {MANIFEST}: files = ["…"]') from error
    notes = writer.finish()
    for parts, pattern in listed.items():
        if parts in matched:
            continue
        if not (for_build and Path(pattern).suffix in _PRODUCT_SUFFIXES):
            raise MissingFileError(pattern, source)
        notes.append(f'{quoted(pattern)}, which "files" lists, is missing unless the build makes it.')
    return notes


def _at_most_a_screen(notes: Sequence[str]) -> tuple[str, ...]:
    more = len(notes) - _MAX_NOTES
    return (*notes[:_MAX_NOTES], f"And {counted(more, 'more file')}.") if more > 0 else tuple(notes)


def mend_scripts(folder: Path, *, for_build: bool = False) -> Iterator[str]:
    """Yields a sentence for each file that it changes. A build needs its source mended too."""
    suffixes = (*_SCRIPT_SUFFIXES, *(_COMPILED_SUFFIXES if for_build else ()))
    for path in sorted(folder.rglob("*")):
        if path.is_symlink() or not path.is_file() or path.stat().st_size > _MAX_SCRIPT_SIZE:
            continue
        if for_build and path.is_relative_to(folder / "vendor"):  # Cargo holds these to their checksums
            continue
        is_makefile = for_build and path.name.lower().endswith("makefile")
        if _has_shebang(start_of(path)) or path.suffix.lower() in suffixes or is_makefile:
            data, changes = _mended(path.read_bytes(), is_shell=is_makefile or path.suffix.lower() == ".sh")
            if for_build and path.suffix == ".java" and data.startswith(codecs.BOM_UTF8):
                data, changes = data.removeprefix(codecs.BOM_UTF8), ["removed the byte-order mark"]
            if changes:
                path.write_bytes(data)
                path.chmod(0o755 if data.startswith(b"#!") else 0o644)
                yield f"{printable(path.relative_to(folder).as_posix())}: {' and '.join(changes)}."


def _has_shebang(start: bytes) -> bool:
    """Whether a file starts with `#!`, also behind a byte-order mark or blank lines."""
    is_binary = b"\0" in start[:2]  # small numbers can spell it in UTF-16
    return not is_binary and decoded(start[:16]).lstrip().startswith("#!")


def _mended(data: bytes, *, is_shell: bool) -> tuple[bytes, list[str]]:
    changes = []
    if data.startswith(_UTF16_MARKS):
        data = decoded(data).encode()
        changes.append("converted UTF-16 to UTF-8")
    if not is_shell and not _has_shebang(data):
        return data, changes
    if data.startswith(codecs.BOM_UTF8):
        data = data.removeprefix(codecs.BOM_UTF8)
        changes.append("removed the byte-order mark")
    if _has_shebang(data) and data[:1].isspace():
        data = data.lstrip()
        changes.append("moved the #! line to the top")
    # Only the first line tells: further on, a script may carry binary data.
    if b"\r" in data.partition(b"\n")[0]:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        changes.append("changed the line endings to LF")
    return data, changes
