"""Lays a submission out as it will be stored, whether it came as a file, a folder or an archive."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from referee.base.errors import RefusalError
from referee.base.limits import MIB
from referee.base.text import counted, printable, quoted
from referee.bots.names import name_from_file
from referee.bots.runtime.scripts import INTERPRETERS, interpreter_of
from referee.bots.submission import sources
from referee.bots.submission.archives import is_archive, unpack_archive
from referee.bots.submission.command import SOURCE_SUFFIXES, missing_file, settle_command
from referee.bots.submission.folders import copy_folder, open_submitted
from referee.bots.submission.manifest import MANIFEST, Manifest, find_manifest, read_manifest
from referee.bots.submission.mending import has_shebang, mend_scripts
from referee.bots.submission.tree import TooLargeError, TreeWriter, is_executable, path_parts

_MAX_NOTES = 20
ANY_BOT = ("bot", "main", "index", "app")  # a file so called says less than the name of its archive


@dataclass(frozen=True)
class Layout:
    name: str
    command: tuple[str, ...]  # with a `build`, as it was written, and empty if it was not
    dependencies: tuple[str, ...] | None  # those in bot.toml
    mended: tuple[str, ...]
    build: tuple[str, ...] = ()  # makes the bot of these files
    renamed: Mapping[str, str] = field(default_factory=dict)  # what the entrant calls a stored file


def lay_out(submission: Path, folder: Path, unpacked: Path, store: Path) -> Layout:
    """Write the bot's files to `folder`. An archive passes through `unpacked` on its way there."""
    if submission.name.lower() == MANIFEST and submission.is_file():
        submission = submission.parent
    if submission.is_dir():
        return _from_folder(submission, Path(os.path.abspath(submission)).name, folder, store)
    if not submission.is_file():
        raise RefusalError("It is a pipe or a device. Save the bot to a file, and submit that.")
    if submission.suffix.lower() == ".jar" or not is_archive(_start_of(submission)):
        return _from_file(submission, folder)

    writer = TreeWriter(unpacked)
    unpack_archive(submission, writer)
    dangling = writer.finish()
    top = _without_wrapping(unpacked)
    own_name = submission.stem.removesuffix(".tar")
    if top.is_file() and top.name.lower() != MANIFEST:
        layout = _from_file(top, folder)
        return replace(layout, name=name_from_file(own_name)) if top.stem.lower() in ANY_BOT else layout
    source = top if top.is_dir() else top.parent
    layout = _from_folder(source, own_name, folder, store)
    return replace(layout, mended=(*_at_most_a_screen(dangling), *layout.mended))


def _start_of(file: Path, size: int = 512) -> bytes:
    with open_submitted(file) as stream:
        return stream.read(size)


def _without_wrapping(path: Path) -> Path:
    """Archivers put a folder around what they are given, and people put one around that."""
    while path.is_dir() and len(inside := list(path.iterdir())) == 1 and not inside[0].is_symlink():
        path = inside[0]
    if path.is_dir() and not find_manifest(path) and len(bots := _bots_in(path)) == 1:
        return bots[0]
    return path


def _bots_in(folder: Path) -> list[Path]:
    return sorted(path.parent for path in folder.glob(f"*/{MANIFEST}") if not path.parent.is_symlink())


def _from_file(file: Path, folder: Path) -> Layout:
    start, suffix = _start_of(file), file.suffix.lower()
    if not start:
        raise RefusalError("It is an empty file. Check that it was saved and sent whole.")
    if sources.is_lone_source(start, suffix):
        return _from_source_file(file, folder)
    if suffix not in INTERPRETERS and not (is_executable(start) or has_shebang(start) or start[:2] == b"MZ"):
        raise _not_a_bot(start, suffix)
    # One name for all, so that renaming changes no digest and `random.py` hides no module.
    stored = f"bot{suffix}" if suffix in INTERPRETERS else "bot"
    mended = _copy_file(file, folder, stored, for_build=False)
    name = name_from_file(file.stem if suffix in INTERPRETERS else file.name)
    return Layout(name, (*interpreter_of(folder / stored), f"./{stored}"), None, mended)


def _from_source_file(file: Path, folder: Path) -> Layout:
    stored = sources.lone_name(file, _start_of(file, MIB))
    mended = _copy_file(file, folder, stored, for_build=True)
    return Layout(
        name_from_file(file.stem), (), None, mended, sources.usual_build(folder), {stored: file.name}
    )


def _copy_file(file: Path, folder: Path, stored: str, *, for_build: bool) -> tuple[str, ...]:
    with open_submitted(file) as stream:
        TreeWriter(folder).add_file(path_parts(stored), stream)
    notes = mend_scripts(folder, for_build=for_build)
    return tuple(f"{printable(file.name)}:{note.partition(':')[2]}" for note in notes)


def _not_a_bot(start: bytes, suffix: str) -> RefusalError:
    if suffix in SOURCE_SUFFIXES:
        return RefusalError(
            "It is source code that is not built yet. Compile it, and submit the result, or submit a folder "
            f'whose {MANIFEST} has a "build". Only C, C++, Go, Rust and Java are built without one.'
        )
    if is_archive(start):
        return RefusalError("It is an archive inside an archive. Submit the inner one.")
    if suffix == ".ipynb":
        return RefusalError("It is a notebook. Export it as a .py file, and submit that.")
    if start.startswith(b"version https://git-lfs"):
        return RefusalError("It is a Git LFS pointer, not the file itself. Run `git lfs pull`.")
    return RefusalError(
        "It is not a program. Send a binary, a script that starts with #!, a .py, .js or .jar file, "
        f"a source file in C, C++, Go, Rust or Java, or a folder, zip or tar with a {MANIFEST}."
    )


def _from_folder(source: Path, own_name: str, folder: Path, store: Path) -> Layout:
    if not os.access(source, os.R_OK | os.X_OK):
        raise RefusalError("You may not read this folder. Change its permissions, or submit a copy.")
    if (source / "league.toml").exists() or source.samefile(store):
        raise RefusalError("It is a league, not a bot. Keep the bot in a folder of its own.")
    if not (manifest_path := find_manifest(source)):
        if _bots_in(source) or not sources.holds_source(source):
            raise _no_manifest(source)
        mended = _copy(source, Manifest(()), MANIFEST, folder, store, for_build=True)
        return _to_build(Manifest(()), own_name, folder, mended)
    if manifest_path.is_symlink():
        raise RefusalError(f"{MANIFEST} is a link. Put a copy in its place.")
    manifest = read_manifest(manifest_path)
    mended = _copy(source, manifest, manifest_path.name, folder, store, for_build=bool(manifest.build))
    if manifest_path.name != MANIFEST:
        (folder / manifest_path.name).rename(folder / MANIFEST)
        mended.append(f"{manifest_path.name}: renamed to {MANIFEST}.")
    if manifest.build:
        return _to_build(manifest, own_name, folder, mended)
    mended += mend_scripts(folder)
    command = settle_command(manifest.run, folder, source)
    return Layout(
        manifest.name or name_from_file(own_name), command, manifest.dependencies, _at_most_a_screen(mended)
    )


def _to_build(manifest: Manifest, own_name: str, folder: Path, mended: list[str]) -> Layout:
    notes = [
        *mended,
        *sources.remove_stale_products(folder, manifest.run),
        *mend_scripts(folder, for_build=True),
    ]
    build = sources.settle_build(manifest.build, folder) if manifest.build else sources.usual_build(folder)
    name = manifest.name or name_from_file(own_name)
    return Layout(name, manifest.run, manifest.dependencies, _at_most_a_screen(notes), build)


def _copy(
    source: Path, manifest: Manifest, manifest_name: str, folder: Path, store: Path, *, for_build: bool
) -> list[str]:
    listed = {path_parts(pattern): pattern for pattern in manifest.files or ()}
    patterns = [()] if manifest.files is None else [(manifest_name,), ("[Rr]equirements.txt",), *listed]
    if any("**" in parts[:-1] for parts in listed):
        raise RefusalError(f'{MANIFEST}: "files" does not know "**/". List the whole folder.')
    writer = TreeWriter(folder)
    try:
        matched = copy_folder(
            source,
            writer,
            patterns,
            store,
            lambda parts: for_build and sources.is_build_folder(source, parts),
        )
    except TooLargeError as error:
        raise RefusalError(f'{error} List only what it needs in {MANIFEST}: files = ["…"]') from error
    dangling = writer.finish()
    for parts, pattern in listed.items():
        if parts not in matched:
            raise missing_file(pattern, source)
    return dangling


def _at_most_a_screen(notes: list[str]) -> tuple[str, ...]:
    more = len(notes) - _MAX_NOTES
    return (*notes[:_MAX_NOTES], f"And {counted(more, 'more file')}.") if more > 0 else tuple(notes)


def _no_manifest(source: Path) -> RefusalError:
    if inside := _bots_in(source):
        return RefusalError(
            f"It has no {MANIFEST}, but its folder {quoted(inside[0].name)} has one. Submit that folder."
        )
    scripts = sorted(source.glob("*.py"), key=lambda path: (path.stem.lower() not in ANY_BOT, path.name))
    script = quoted(scripts[0].name if scripts else "bot.py")
    return RefusalError(
        f"It has no {MANIFEST}. Add one with the command that starts the bot, "
        f'such as: run = ["python3", {script}]'
    )
