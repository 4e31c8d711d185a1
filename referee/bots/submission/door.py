"""Finds the bot in whatever was handed in: a file, loose files, a project, an archive, a report beside them.

Every way into the referee leads through here, so the same files get the same verdict from each command.
The search ends at one file, or at a folder that has a `bot.toml` or holds source. What was handed in is
only read.
"""

import os
import re
import shutil
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

from referee.base.errors import RefusalError
from referee.base.limits import KIB
from referee.base.text import quoted
from referee.bots.languages import SOURCE_SUFFIXES
from referee.bots.languages.description import MOST_FILES_READ
from referee.bots.languages.make import MAKEFILES
from referee.bots.runtime.executables import INTERPRETERS
from referee.bots.submission import scripts, sources
from referee.bots.submission.command import own_file
from referee.bots.submission.manifest import MANIFEST, find_manifest
from referee.bots.submission.notebook import NOTEBOOKS, playing_notebook, write_out
from referee.bots.submission.scripts import files_among
from referee.bots.submission.unpacking import (
    ARCHIVE_SUFFIXES,
    TreeWriter,
    is_archive,
    is_executable,
    is_ignored,
    start_of,
    text_of,
    unpack_archive,
)

AUTHORED_SUFFIXES = (*INTERPRETERS, *SOURCE_SUFFIXES, ".toml")
GUESS = "guess"  # in the scratch folder, if the search ended at loose scripts that do not plainly play
FOR_AN_ADDRESS = "The league follows no address: download the repository as a zip, and hand that in."
IS_POINTER = "is a Git LFS pointer, not the file itself. Run `git lfs pull`, and pack that folder."

_ADDRESS = re.compile(r"(https?|ssh|git)://|git@|git(hub|lab)\.com/")
_LINK_SUFFIXES = ("", ".txt", ".md", ".html", ".url", ".webloc", ".desktop")
_PRIVATE = re.compile(r"\.(env(\..*|rc)?|(npm|net|pypi)rc|ssh|aws|gnupg|kube|git-credentials|\w+_history)")
_REPORTS = (".pdf", ".doc", ".docx", ".odt", ".rtf", ".pages", ".ppt", ".pptx")
_RECEIPT = re.compile(r"receipt-[0-9a-f]{12}-[0-9a-f]{8}.*\.json")  # which `submit . --to` leaves there
_BUILD_SCRIPTS = (*MAKEFILES, "CMakeLists.txt", "package.json")
_CHORE = re.compile(r"(build|compile|make|clean|install|setup|tests?)\.sh|gradlew|mvnw")
_MOST_ARCHIVES = 3  # one within another


def locate_bot(path: Path, scratch: Path, store: Path) -> tuple[Path, list[str]]:
    """The bot, within `path` or a new folder in `scratch`, and a sentence for each thing that was decided."""
    notes: list[str] = []
    archives = 0
    while True:
        if path.is_dir():
            if (inner := _step_into(path, scratch, store, notes)) == path:
                return path, [*dict.fromkeys(notes)]
            path = inner
        elif cause := _stands_in(path):
            raise RefusalError(f"{quoted(path.name)} {cause}")
        elif path.name.endswith(NOTEBOOKS) and not (scratch / "notebook").exists():
            notes += write_out(path, None, scratch / "notebook", store)
            path = scratch / "notebook"
        elif not _is_packed(path):
            return path, [*dict.fromkeys(notes)]
        elif (archives := archives + 1) > _MOST_ARCHIVES:
            raise RefusalError(f"It has more than {_MOST_ARCHIVES} archives, one in another. Send the last.")
        else:
            writer = TreeWriter(unpacked := scratch / f"archive-{archives}")
            unpack_archive(path, writer)
            notes += writer.finish()
            shutil.rmtree(scratch / f"archive-{archives - 1}", ignore_errors=True)
            path = unpacked


def unwrapped(folder: Path, *, was_packed: bool = False) -> Path:
    """The one folder or file within mere wrappings. `src` is a project's own, unless it was packed alone."""
    while folder.is_dir() and not find_manifest(folder):
        inside = _contents(folder, extras := extras_in(folder))
        if len(inside) != 1 or inside[0].is_symlink() or not os.access(inside[0], os.R_OK):
            break
        if inside[0].name == "src" and (extras or not was_packed):
            break
        folder, was_packed = inside[0], False
    return folder


def extras_in(folder: Path) -> list[Path]:
    """What lies beside a bot and is no part of it: virtual environments, receipts, and unused reports."""
    paths = [path for path in sorted(folder.iterdir()) if not is_ignored(path.name)]
    extras = [path for path in paths if _RECEIPT.fullmatch(path.name)]
    # After `python -m venv .` the project is an environment itself.
    environments = [one for one in paths if os.path.exists(one / "pyvenv.cfg") and not one.is_symlink()]
    extras += [path for path in environments if len(paths) > 1 and not _has_manifest(path)]
    if reports := [path for path in paths if path.suffix.lower() in _REPORTS and path.is_file()]:
        code = _code_among([*paths, *sorted(folder.glob("src/**/*"))])
        used = _named_in(code, {name for path in reports for name in (path.name, f"*{path.suffix}")})
        extras += [path for path in reports if not {path.name, f"*{path.suffix}"} & used]
    return sorted(extras)


def tidy(copy: Path, command: Sequence[str]) -> list[str]:
    """Takes extras and unused logins out of a bot's laid-out files, and names what Git LFS kept back."""
    paths = sorted(copy.rglob("*"))
    own = [path for path in paths if not sources.is_library(path.relative_to(copy))]
    logins = {path.name for path in own if _PRIVATE.fullmatch(path.name)}
    for file in _code_among(own) if logins else ():
        logins -= set(re.findall(r"(?<![\w)])\.[\w.-]+", text_of(file).replace("dotenv", " .env ")))
    unwanted = [*extras_in(copy), *(path for path in own if path.name in logins)]
    notes, dangling = left_out(unwanted), (path for path in paths if path.is_symlink() and not path.exists())
    for path in chain(reversed(unwanted), dangling):
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
    program = copy / next(filter(None, (own_file(word, copy) for word in command)), "")
    if program.name.endswith(NOTEBOOKS):
        raise RefusalError(f"{quoted(program.name)} is a notebook, which needs no {MANIFEST}. Remove that.")
    for file in filter(is_pointer, files_among(paths)):
        notes.append(f"{quoted(file.relative_to(copy).as_posix())} {IS_POINTER}")
        if file == program:
            raise RefusalError(notes[-1])
    return notes


def is_pointer(file: Path) -> bool:
    return file.lstat().st_size < KIB and start_of(file).startswith(b"version https://git-lfs")


def require_no_league(folder: Path, store: Path) -> None:
    if (folder / "league.toml").exists() or folder.samefile(store):
        raise RefusalError("It is a league, not a bot. Keep the bot in a folder of its own.")


def left_out(paths: Iterable[Path]) -> list[str]:
    return [f"{quoted(path.name)} is left out." for path in paths]


def _step_into(folder: Path, scratch: Path, store: Path, notes: list[str]) -> Path:
    """One step nearer to the bot, or the folder itself if it is the bot. The first of these decides:

    1. The folder has a `bot.toml`, or one folder in it has, and no script beside that one plays.
    2. It holds source, or a project beside which no script may be the bot.
    3. It has a notebook that plays, or one file.
    4. It has a Python package or loose programs, for which a `bot.toml` is written.
    5. It has one folder, or else one archive, or else a file that is refused for what it is.
    """
    if not os.access(folder, os.R_OK | os.X_OK):
        raise RefusalError("You may not read this folder. Change its permissions, or submit a copy.")
    if find_manifest(folder):
        return folder
    inside = _contents(folder, extras := extras_in(folder))
    files, folders = files_among(inside), [one for one in inside if one.is_dir() and not one.is_symlink()]
    described = list(filter(_has_manifest, folders))
    is_wrapping = len(inside) == len(folders) == 1 and any(folder.rglob(MANIFEST))
    is_source = not is_wrapping and sources.holds_source(folder)
    programs = [] if is_source else list(filter(_is_program, files))[:MOST_FILES_READ]
    if len(described) == 1 and not any(map(scripts.plays, programs)):
        only = f"Only its folder {quoted(described[0].name)} is taken, which has the {MANIFEST}."
        notes += [*left_out(extras), *([only] if len(inside) > 1 else ())]
        return described[0]
    if (folder / "private").is_dir() or folder.samefile(store):  # no search goes on among a league's secrets
        require_no_league(folder, store)
    is_script = any(one.suffix != ".py" or scripts.may_start(one) for one in programs)
    has_choice = is_source or programs or len(folders) > 1
    if has_choice and not (described or is_script) and (inner := _towards_source(folder, is_source)):
        return _only(inner, folder, notes)

    notes += left_out(extras)
    archives = [file for file in files if file.suffix.lower() in ARCHIVE_SUFFIXES]
    books = [file for file in files if file.name.endswith(NOTEBOOKS) and not is_pointer(file)]
    if books and not (scratch / "notebook").exists():
        has_code = bool(archives or _code_among(path for each in folders for path in each.rglob("*")))
        if book := playing_notebook(books[:MOST_FILES_READ], programs, has_other_code=has_code):
            notes += write_out(book, folder, scratch / "notebook", store)
            return scratch / "notebook"
    if len(inside) == 1 and files:
        return files[0]
    package = scripts.package_start(folder, folders, programs) if len(inside) > 1 else None
    if package or programs:
        main, function = package or (scripts.main_program(programs), "")
        copy = scratch / ("scripts" if scripts.reaches_us(main) else GUESS)
        notes += scripts.copy_with_manifest(folder, main, function, extras, copy, store)
        return copy
    if last := _last_resort(folder, files, folders, archives):
        return _only(last, folder, notes)
    require_no_league(folder, store)
    nothing = " ".join(["It holds no bot.", *notes[:10]])
    raise RefusalError(_why_no_bot(folder, archives, described) if inside else nothing)


def _towards_source(folder: Path, is_source: bool) -> Path | None:
    """Wrappings stay around Java, which is found at any depth: earlier imports are known again by them."""
    if (core := unwrapped(folder)) == folder or core.is_file():
        return sources.project_within(folder) or (folder if is_source else None)
    return folder if sources.holds_source(core) and not sources.project_within(core) else core


def _only(inner: Path, folder: Path, notes: list[str]) -> Path:
    """Says what lies beside the way from `folder` to `inner`."""
    way = [above for above in reversed(inner.parents) if above.is_relative_to(folder)]
    notes += left_out(path for above in way for path in _contents(above, [*way, inner]))
    return inner


def _last_resort(folder: Path, files: list[Path], folders: list[Path], archives: list[Path]) -> Path | None:
    within = folders if len(folders) == 1 else archives
    if not folders and all(file.suffix.lower() in (*_LINK_SUFFIXES, ".ipynb") for file in files):
        within = [file for file in files if file.name[0] != "." and _stands_in(file)][:1]
    windows = [file for file in files if file.suffix.lower() == ".exe"]
    if windows and (not within or any(folder.rglob("*.dll"))):
        return windows[0]
    return within[0] if len(within) == 1 else None


def _why_no_bot(folder: Path, archives: Sequence[Path], described: Sequence[Path]) -> str:
    if archives:
        return f"It has several archives, {scripts.names_of(archives)}. Hand in one."
    if described:
        return f"It has no {MANIFEST}, but {scripts.names_of(described)} each have one. Submit one of them."
    return " ".join(sources.empty_submodules(folder)) or (
        f"It has no program, and no {MANIFEST}. Add one with the command that starts the bot, "
        'such as: run = ["python3", "bot.py"]'
    )


def _stands_in(file: Path) -> str | None:
    """What is wrong with a file that only says where the real thing is."""
    if is_pointer(file):
        return IS_POINTER
    is_note = file.stat().st_size < KIB and file.suffix.lower() in _LINK_SUFFIXES and not _is_packed(file)
    text = text_of(file) if is_note else ""
    return f"is only an address. {FOR_AN_ADDRESS}" if _ADDRESS.search(text) and "#!" not in text else None


def _is_program(file: Path) -> bool:
    if _CHORE.fullmatch(file.name):
        return False
    is_library = file.suffix in (".so", ".o")
    return file.suffix.lower() in INTERPRETERS or (not is_library and is_executable(start_of(file)))


def _is_packed(file: Path) -> bool:
    """By its content, since names often lie. By its name too, so that a broken zip is called one."""
    start, suffix = start_of(file), file.suffix.lower()
    is_so_named = suffix in ARCHIVE_SUFFIXES and bool(start) and not is_executable(start)
    return suffix != ".jar" and (is_archive(start) or is_so_named)


def _has_manifest(folder: Path) -> bool:
    return os.access(folder, os.R_OK | os.X_OK) and bool(find_manifest(folder))


def _code_among(paths: Iterable[Path]) -> list[Path]:
    code = (path for path in paths if path.suffix.lower() in AUTHORED_SUFFIXES or path.name in _BUILD_SCRIPTS)
    return files_among(code)[:MOST_FILES_READ]


def _named_in(code: Sequence[Path], names: set[str]) -> set[str]:
    """Those that it has in quotes outside its comment lines, or that are a word of a build script."""
    found: set[str] = set()
    for file in code:
        text = re.sub(r"(?m)^[ \t]*(#|//).*", "", text_of(file))
        found |= names.intersection(re.split(r'[\s"()/]' if file.name in _BUILD_SCRIPTS else "[\"'/]", text))
    return found


def _contents(folder: Path, extras: Iterable[Path]) -> list[Path]:
    paths = {path for path in folder.iterdir() if not is_ignored(path.name)}.difference(extras)
    return sorted(one for one in paths if next(os.walk(one), ())[1:] != ([], []))  # zips lose empty folders
