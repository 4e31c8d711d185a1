"""Finds the bot in whatever was handed in: a file, loose files, a project, an archive, a report beside them.

Every way into the referee leads through here, so the same files get the same verdict from each command.
The search ends at one file, or at a folder that has a `bot.toml` or holds source. What was handed in is
only read.
"""

import json
import os
import re
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

from referee.base.errors import RefusalError
from referee.base.text import listed, quoted
from referee.bots.languages import SOURCE_SUFFIXES
from referee.bots.languages.make import MAKEFILES
from referee.bots.runtime.executables import INTERPRETERS, interpreter_of
from referee.bots.submission.manifest import MANIFEST, find_manifest
from referee.bots.submission.sources import holds_source, project_within
from referee.bots.submission.unpacking import (
    ARCHIVE_SUFFIXES,
    TreeWriter,
    copy_folder,
    is_archive,
    is_executable,
    is_ignored,
    path_parts,
    start_of,
    text_of,
    unpack_archive,
)

ANY_BOT = ("bot", "main", "index", "app")  # a file so called says less than the name of its archive
AUTHORED_SUFFIXES = (*INTERPRETERS, *SOURCE_SUFFIXES, ".toml")

_REPORTS = (".pdf", ".doc", ".docx", ".odt", ".rtf", ".pages", ".ppt", ".pptx")
_RECEIPT = re.compile(r"receipt-[0-9a-f]{12}-[0-9a-f]{8}.*\.json")  # which `submit . --to` leaves there
_GREETS_US = re.compile(r"durak ready|DURAK_SOCKET|\bserve\(")
_KNOWS_US = re.compile(r"durak ready|DURAK_SOCKET|referee\.sdk")
_MOST_ARCHIVES = 3  # one within another
_MOST_FILES_READ = 200


def locate_bot(path: Path, scratch: Path, store: Path) -> tuple[Path, list[str]]:
    """The bot, within `path` or a new folder in `scratch`, and a sentence for each thing that was decided."""
    notes: list[str] = []
    archives = 0
    while True:
        if path.is_dir():
            if (inner := _step_into(path, scratch, store, notes)) == path:
                return path, notes
            path = inner
        elif not _is_packed(path):
            return path, notes
        elif (archives := archives + 1) > _MOST_ARCHIVES:
            raise RefusalError(f"It has more than {_MOST_ARCHIVES} archives, one in another. Send the last.")
        else:
            writer = TreeWriter(unpacked := scratch / f"archive-{archives}")
            unpack_archive(path, writer)
            notes += writer.finish()
            shutil.rmtree(scratch / f"archive-{archives - 1}", ignore_errors=True)
            path = unpacked


def unwrapped(folder: Path, *, was_packed: bool) -> Path:
    """Java is found at any depth, so what holds source may be a mere wrapping around the project.

    An archiver may have been given `src` alone, or one file. Otherwise those are built where they lie,
    but for a lone Java file, which must be named after its class.
    """
    while folder.is_dir() and not find_manifest(folder):
        inside = _contents(folder, extras := extras_in(folder))
        if len(inside) != 1 or (inner := inside[0]).is_symlink():
            break
        is_project = inner.name != "src" if inner.is_dir() else inner.suffix == ".java"
        if (inner.is_dir() and not holds_source(inner)) or not (is_project or (was_packed and not extras)):
            break
        folder = inner
    return folder


def extras_in(folder: Path) -> list[Path]:
    """What lies beside a bot and is no part of it: virtual environments, receipts, and unused reports."""
    paths = [path for path in sorted(folder.iterdir()) if not is_ignored(path.name)]
    extras = [path for path in paths if _RECEIPT.fullmatch(path.name)]
    # After `python -m venv .` the project is an environment itself.
    extras += [path for path in paths if len(paths) > 1 and _is_environment(path) and not _has_manifest(path)]
    if reports := [path for path in paths if path.suffix.lower() in _REPORTS and path.is_file()]:
        code = _files_among([*paths, *sorted(folder.glob("src/**/*"))])
        used = _named_in(code, {name for path in reports for name in (path.name, f"*{path.suffix}")})
        extras += [path for path in reports if not {path.name, f"*{path.suffix}"} & used]
    return sorted(extras)


def require_no_league(folder: Path, store: Path) -> None:
    if (folder / "league.toml").exists() or folder.samefile(store):
        raise RefusalError("It is a league, not a bot. Keep the bot in a folder of its own.")


def left_out(paths: Iterable[Path]) -> list[str]:
    return [f"{quoted(path.name)} is left out." for path in paths]


def _step_into(folder: Path, scratch: Path, store: Path, notes: list[str]) -> Path:
    """One step nearer to the bot, or the folder itself if it is the bot. The first of these decides:

    1. The folder has a `bot.toml`, or holds source and no folder with one.
    2. One folder in it has a `bot.toml`, and no script beside that one plays.
    3. It has one file, or loose programs, for which a `bot.toml` is written.
    4. It has one folder, or else one archive.
    """
    if not os.access(folder, os.R_OK | os.X_OK):
        raise RefusalError("You may not read this folder. Change its permissions, or submit a copy.")
    if find_manifest(folder):
        return folder
    extras = extras_in(folder)
    inside = _contents(folder, extras)
    files = _files_among(inside)
    folders = [path for path in inside if path.is_dir() and not path.is_symlink()]
    described = [path for path in folders if _has_manifest(path)]
    is_wrapping = len(inside) == len(folders) == 1 and any(folder.rglob(MANIFEST))
    is_source = not is_wrapping and holds_source(folder)
    if is_source and not described:
        if not (project := project_within(folder)):
            return folder
        notes += left_out(path for path in (*extras, *inside) if path != project)
        return project

    notes += left_out(extras)
    programs = [] if is_source else [file for file in files if _is_program(file)]
    if len(described) == 1 and not any(map(_plays, programs[:_MOST_FILES_READ])):
        if len(inside) > 1:
            notes.append(f"Only its folder {quoted(described[0].name)} is taken, which has the {MANIFEST}.")
        return described[0]
    if (folder / "private").is_dir() or folder.samefile(store):  # no search goes on among a league's secrets
        require_no_league(folder, store)
    if len(inside) == 1 and files:
        return files[0]
    if programs:
        notes += _copy_with_manifest(folder, _main_program(programs), extras, scratch / "scripts", store)
        return scratch / "scripts"
    archives = [file for file in files if file.suffix.lower() in ARCHIVE_SUFFIXES]
    if len(within := folders if len(folders) == 1 else archives) == 1:
        notes += left_out(path for path in inside if path != within[0])
        return within[0]
    require_no_league(folder, store)
    raise RefusalError(
        _why_no_bot(archives, described) if inside else " ".join(["It holds no bot.", *notes[:10]])
    )


def _why_no_bot(archives: Sequence[Path], described: Sequence[Path]) -> str:
    if archives:
        return f"It has several archives, {_names(archives)}. Hand in one."
    if described:
        return f"It has no {MANIFEST}, but {_names(described)} each have one. Submit one of them."
    return (
        f"It has no program, and no {MANIFEST}. Add one with the command that starts the bot, "
        'such as: run = ["python3", "bot.py"]'
    )


def _copy_with_manifest(
    folder: Path, main: Path, extras: Sequence[Path], copy: Path, store: Path
) -> list[str]:
    writer, unwanted = TreeWriter(copy), {path_parts(path.name) for path in extras}
    copy_folder(folder, writer, store, unwanted.__contains__)
    dangling = writer.finish()
    command = [*interpreter_of(main), f"./{main.name}"]
    (copy / MANIFEST).write_text(f"run = {json.dumps(command, ensure_ascii=False)}\n", "utf-8")
    return [*dangling, f"It has no {MANIFEST}, so it is started by {quoted(main.name)}."]


def _main_program(programs: Sequence[Path]) -> Path:
    """Of those that no other imports: the one that speaks to the referee, or has a bot's usual name."""
    programs = programs[:_MOST_FILES_READ]
    choice = [program for program in programs if not _is_test(program)] or list(programs)
    stems = {program.stem for program in choice}
    imported = {stem for one in choice for stem in _imported_by(one, stems - {one.stem})}
    for fits in (
        lambda one: one.stem not in imported,
        lambda one: _KNOWS_US.search(text_of(one)),
        lambda one: one.stem.lower() in ANY_BOT,
    ):
        choice = list(filter(fits, choice)) or choice
    if len(choice) > 1:
        raise RefusalError(
            f"It is not plain which of {_names(choice)} is the bot. Call that one bot{choice[0].suffix}, "
            f"or add a {MANIFEST}."
        )
    return choice[0]


def _imported_by(program: Path, stems: set[str]) -> set[str]:
    """Only what is asked about is kept: this runs outside the sandbox, on files of anybody's making."""
    lines = re.findall(r"(?m)^.{0,80}\b(?:import|require)\b.*", text_of(program))
    return stems.intersection(re.findall(r"\w+", " ".join(lines)))


def _is_test(program: Path) -> bool:
    return bool(re.match(r"tests?(_|$)|.*_test$|conftest", program.stem.lower()))


def _plays(program: Path) -> bool:
    """Whether it is a bot itself, and not a script that tests, trains or packs one."""
    return program.stem.lower() == "bot" or (
        not _is_test(program) and bool(_GREETS_US.search(text_of(program)))
    )


def _is_program(file: Path) -> bool:
    is_library = file.suffix in (".so", ".o")
    return file.suffix.lower() in INTERPRETERS or (not is_library and is_executable(start_of(file)))


def _is_packed(file: Path) -> bool:
    """By its content, since names often lie. By its name too, so that a broken zip is called one."""
    start, suffix = start_of(file), file.suffix.lower()
    is_so_named = suffix in ARCHIVE_SUFFIXES and bool(start) and not is_executable(start)
    return suffix != ".jar" and (is_archive(start) or is_so_named)


def _has_manifest(folder: Path) -> bool:
    return os.access(folder, os.R_OK | os.X_OK) and bool(find_manifest(folder))


def _is_environment(path: Path) -> bool:
    return os.path.exists(path / "pyvenv.cfg") and not path.is_symlink()


def _named_in(files: Sequence[Path], names: set[str]) -> set[str]:
    """Those that code has in quotes outside its comment lines, or that are a word of a Makefile."""
    found: set[str] = set()
    for file in files[:_MOST_FILES_READ]:
        if file.name in MAKEFILES:
            found |= names.intersection(text_of(file).split())
        elif file.suffix.lower() in AUTHORED_SUFFIXES:
            code = re.sub(r"(?m)^[ \t]*(#|//).*", "", text_of(file))
            found |= names.intersection(re.split("[\"'/]", code))
    return found


def _contents(folder: Path, extras: Iterable[Path]) -> list[Path]:
    return sorted({path for path in folder.iterdir() if not is_ignored(path.name)}.difference(extras))


def _files_among(paths: Iterable[Path]) -> list[Path]:
    return [path for path in paths if path.is_file() and not path.is_symlink()]


def _names(paths: Sequence[Path]) -> str:
    return listed([quoted(path.name) for path in paths[:5]])
