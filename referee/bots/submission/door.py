"""Finds the bot in whatever was handed in: a file, loose files, a project, an archive, a report beside them.

Every way into the referee leads through here, so the same files get the same verdict from each command.
The search ends at one file, or at a folder that has a `bot.toml` or holds source. What was handed in is
only read.
"""

import io
import json
import os
import re
import shutil
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

from referee.base.errors import RefusalError
from referee.base.limits import KIB
from referee.base.text import listed, quoted
from referee.bots.languages import SOURCE_SUFFIXES
from referee.bots.languages.make import MAKEFILES
from referee.bots.runtime.executables import INTERPRETERS, PYTHON, interpreter_of
from referee.bots.submission.command import own_file
from referee.bots.submission.manifest import MANIFEST, find_manifest
from referee.bots.submission.notebook import MAX_NOTEBOOK, NOTEBOOKS, Notebook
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
GUESS = "guess"  # in the scratch folder, if the search ended at loose scripts that do not plainly play
FOR_AN_ADDRESS = "The league follows no address: download the repository as a zip, and hand that in."
IS_POINTER = "is a Git LFS pointer, not the file itself. Run `git lfs pull`, and pack that folder."

_LIST = "requirements.txt"
_ACTS = re.compile(r"(?m)^(if __name__|for |while |with |try:|[\w.]++\()")
_ADDRESS = re.compile(r"(https?|ssh|git)://|git@|git(hub|lab)\.com/")
_LINK_SUFFIXES = ("", ".txt", ".md", ".html", ".url", ".webloc", ".desktop")
_PRIVATE = re.compile(r"\.(env(\..*|rc)?|(npm|net|pypi)rc|ssh|aws|gnupg|kube|git-credentials|\w+_history)")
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
                return path, [*dict.fromkeys(notes)]
            path = inner
        elif cause := _stands_in(path):
            raise RefusalError(f"{quoted(path.name)} {cause}")
        elif path.name.endswith(NOTEBOOKS) and not (scratch / "notebook").exists():
            path = _write_out(path, None, scratch / "notebook", store, notes)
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


def tidy(copy: Path, command: Sequence[str]) -> list[str]:
    """Takes extras and unused logins out of a bot's laid-out files, and names what Git LFS kept back."""
    paths = sorted(copy.rglob("*"))
    private = {path.name for path in paths if _PRIVATE.fullmatch(path.name)}
    code = [file for file in _files_among(paths) if private and file.suffix.lower() in AUTHORED_SUFFIXES]
    for text in map(text_of, code[:_MOST_FILES_READ]):
        private -= {*re.findall(r"(?<![\w)])\.[\w.-]+", text.replace("dotenv", " .env "))}
    notes = left_out(extras := [*extras_in(copy), *(path for path in paths if path.name in private)])
    for path in chain(reversed(extras), (one for one in paths if one.is_symlink() and not one.exists())):
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
    program = copy / next(filter(None, (own_file(word, copy) for word in command)), "")
    if program.name.endswith(NOTEBOOKS):
        raise RefusalError(f"{quoted(program.name)} is a notebook, which needs no {MANIFEST}. Remove that.")
    for file in filter(is_pointer, _files_among(paths)):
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

    1. The folder has a `bot.toml`, or holds source and no folder with one.
    2. One folder in it has a `bot.toml`, and no script beside that one plays.
    3. It has a notebook that plays, or one file.
    4. It has a Python package or loose programs, for which a `bot.toml` is written.
    5. It has one folder, or else one archive, or else a file that is refused for what it is.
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
        project = project_within(folder)
        notes += left_out(path for path in (*extras, *inside) if project and path != project)
        return project or folder

    notes += left_out(extras)
    programs = [] if is_source else [file for file in files if _is_program(file)]
    if len(described) == 1 and not any(map(_plays, programs[:_MOST_FILES_READ])):
        if len(inside) > 1:
            notes.append(f"Only its folder {quoted(described[0].name)} is taken, which has the {MANIFEST}.")
        return described[0]
    if (folder / "private").is_dir() or folder.samefile(store):  # no search goes on among a league's secrets
        require_no_league(folder, store)
    if not (scratch / "notebook").exists() and (notebook := _playing_notebook(files, folders, programs)):
        return _write_out(notebook, folder, scratch / "notebook", store, notes)
    if len(inside) == 1 and files:
        return files[0]
    package = _package_start(folder, folders, programs) if len(inside) > 1 else None
    if start := package or (programs and (_main_program(programs), "")):
        copy = scratch / ("scripts" if _speaks(start[0]) else GUESS)
        notes += _copy_with_manifest(folder, *start, extras, copy, store)
        return copy
    archives = [file for file in files if file.suffix.lower() in ARCHIVE_SUFFIXES]
    within = folders if len(folders) == 1 else archives
    windows = [file for file in files if file.suffix.lower() == ".exe"]
    if not folders and all(file.suffix.lower() in (*_LINK_SUFFIXES, ".ipynb") for file in files):
        within = [file for file in files if file.name[0] != "." and _stands_in(file)][:1]
    if len(within := windows[:1] if windows and (not within or any(folder.rglob("*.dll"))) else within) == 1:
        notes += left_out(path for path in inside if path != within[0])
        return within[0]
    require_no_league(folder, store)
    nothing = " ".join(["It holds no bot.", *notes[:10]])
    raise RefusalError(_why_no_bot(archives, described) if inside else nothing)


def _stands_in(file: Path) -> str | None:
    """What is wrong with a file that only says where the real thing is."""
    is_note = file.stat().st_size < KIB and file.suffix.lower() in _LINK_SUFFIXES and not _is_packed(file)
    is_address = is_note and "#!" not in (text := text_of(file)) and _ADDRESS.search(text)
    return IS_POINTER if is_pointer(file) else f"is only an address. {FOR_AN_ADDRESS}" if is_address else None


def _playing_notebook(files: list[Path], folders: list[Path], programs: list[Path]) -> Path | None:
    """A script that plays comes first, unless a notebook wrote it. One that only defines is a helper."""
    books = [one for one in files if one.name.endswith(NOTEBOOKS) and not is_pointer(one)][:_MOST_FILES_READ]
    players = [one for one in books if _greets(text_of(one, MAX_NOTEBOOK))]
    text = text_of(players[0], MAX_NOTEBOOK) if players else ""
    scripts = [one for one in programs[:_MOST_FILES_READ] if books and f"%%writefile {one.name}" not in text]
    scripts = [one for one in scripts if one.suffix != ".py" or _ACTS.search(text_of(one))]
    deeper = (one for folder in folders for one in folder.rglob("*") if one.suffix in INTERPRETERS)
    players = players or ([] if not books or scripts or any(deeper) else books)
    rivals = [*filter(_may_start, scripts)][:5]
    return _main_program(players) if players and not any(map(_speaks, rivals)) else None


def _write_out(path: Path, beside: Path | None, copy: Path, store: Path, notes: list[str]) -> Path:
    writer, files = TreeWriter(copy), (notebook := Notebook(path)).files
    if beside:  # no notebook is kept, since outputs and metadata hold their author's name
        copy_folder(beside, writer, store, lambda parts: parts[-1].endswith(NOTEBOOKS))
    greeters = {Path(name).stem for name in files if _greets(files[name])}
    if not greeters - _imported_by(notebook.script, greeters.difference(ANY_BOT)):
        files["cells.py" if "bot.py" in {*files, *os.listdir(copy)} else "bot.py"] = notebook.script
    notes += [f"{quoted(path.name)} becomes {_names([*map(Path, files)])}.", *notebook.notes]
    if notebook.requirements:
        before = files.get(_LIST) or "".join(map(text_of, _files_among([copy / _LIST])))
        files[_LIST] = "".join((before, "\n", *notebook.requirements))
    for name, text in files.items():
        writer.add_file(path_parts(name), io.BytesIO(text.encode()))
    notes += writer.finish()
    return copy


def _package_start(folder: Path, folders: list[Path], programs: list[Path]) -> tuple[Path, str] | None:
    """The module that starts a Python project, and any function of it that `[project.scripts]` names."""
    homes = [*folders, *(sorted(folder.glob("src/*")) if folder / "src" in folders else ())]
    homes = [one for one in homes if one.name.isidentifier() and not (_is_test(one) or one.is_symlink())]
    modules = _files_among(file for one in homes for file in sorted(one.glob("*.py")))[:_MOST_FILES_READ]
    if any(map(_may_start, programs[:_MOST_FILES_READ])) or not (players := [*filter(_plays, modules)]):
        return None
    modules = [one for one in modules if one.parent == players[0].parent]
    lists = _files_among([folder / "pyproject.toml", folder / _LIST])
    scripts = dict(re.findall(r"""=[ "']{1,9}([\w.]++):(\w+)""", "".join(map(text_of, lists))))
    mains = [(one, "") for one in modules if one.stem == "__main__"]
    mains += [(one, scripts[name]) for one in modules if (name := _module_name(one)) in scripts]
    mains = [main for main in mains if main[0] in players or _imports_own_package(main[0])]
    if not mains and not all(map(_is_test, programs)):
        return None
    start = mains[0] if mains else (_main_program([*filter(_may_start, modules)]), "")
    is_project = lists and (mains or start[0].is_relative_to(folder / "src"))
    return start if is_project or _imports_own_package(start[0]) else None


def _module_name(module: Path) -> str:
    return f"{module.parent.name}.{module.stem}".removesuffix(".__init__")


def _imports_own_package(module: Path) -> bool:
    """Then it cannot be started as a script."""
    names = {module.resolve().parent.name} - {one.stem for one in module.parent.iterdir()} | {"."}
    return not names.isdisjoint(re.findall(r"(?m)^(?:from|import) (\.|\w++)", text_of(module)))


def _speaks(program: Path) -> bool:
    """Whether it greets the referee, itself or through what it imports of the bot's own."""
    near = _files_among([*program.parent.glob("*"), *program.parent.glob("*/*.py")])[:_MOST_FILES_READ]
    greeters = {name for one in near if _greets(text_of(one)) for name in (one.stem, one.parent.name)}
    return _greets(text := text_of(program)) or bool(_imported_by(text, greeters))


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
    folder: Path, main: Path, function: str, extras: Sequence[Path], copy: Path, store: Path
) -> list[str]:
    name, module = main.relative_to(folder).as_posix(), _module_name(main)
    command, home = [*interpreter_of(main), f"./{name}"], copy
    copy.mkdir()
    if function or main.parent.parent == folder / "src":
        run = f"import runpy; runpy.run_module('{module}', run_name='__main__', alter_sys=True)"
        run = f"from {module} import {function}; {function}()" if function else run
        command = [PYTHON, "-c", f"import sys; sys.path.insert(0, 'src'); {run}"]
    elif main.suffix == ".py" and _imports_own_package(main):
        if main.parent == folder:  # which is the package itself, and whose name only its imports keep
            own, code = folder.resolve().name, _files_among(folder.glob("*.py"))[:_MOST_FILES_READ]
            home = copy / (own if any(_imported_by(text_of(one), {own}) for one in code) else "bot")
        command = [PYTHON, "-m", _module_name(home / name)]
    writer, unwanted = TreeWriter(home), {path_parts(path.name) for path in extras}
    copy_folder(folder, writer, store, unwanted.__contains__)
    dangling = writer.finish()
    for file in _files_among([home / _LIST, home / "pyproject.toml"]):
        file.rename(copy / file.name)
    (copy / MANIFEST).write_text(f"run = {json.dumps(command, ensure_ascii=False)}\n", "utf-8")
    return [*dangling, f"It has no {MANIFEST}, so it is started by {quoted(name)}."]


def _main_program(programs: Sequence[Path]) -> Path:
    """Of those that no other imports: the one that speaks to the referee, or has a bot's usual name."""
    programs = programs[:_MOST_FILES_READ]
    choice = [program for program in programs if not _is_test(program)] or list(programs)
    stems = {program.stem for program in choice}
    imported = {stem for one in choice for stem in _imported_by(text_of(one), stems - {one.stem})}
    for fits in (
        lambda one: one.stem == "__main__",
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


def _imported_by(code: str, stems: set[str]) -> set[str]:
    """Only what is asked about is kept: this runs outside the sandbox, on files of anybody's making."""
    lines = re.findall(r"(?m)^.{0,80}\b(?:import|require)\b.*", code)
    return stems.intersection(re.findall(r"\w+", " ".join(lines)))


def _is_test(program: Path) -> bool:
    return bool(re.match(r"tests?(_|$)|.*_test$|conftest", program.stem.lower()))


def _plays(program: Path) -> bool:
    """Whether it is a bot itself, and not a script that tests, trains or packs one."""
    return program.stem.lower() == "bot" or (
        not _is_test(program) and bool(_GREETS_US.search(text_of(program)))
    )


def _may_start(program: Path) -> bool:
    return program.stem.lower() in ANY_BOT or _plays(program)


def _greets(code: str) -> bool:
    return bool(_GREETS_US.search(code) and _KNOWS_US.search(code))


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
    paths = {path for path in folder.iterdir() if not is_ignored(path.name)}.difference(extras)
    return sorted(one for one in paths if next(os.walk(one), ())[1:] != ([], []))  # zips lose empty folders


def _files_among(paths: Iterable[Path]) -> list[Path]:
    return [path for path in paths if path.is_file() and not path.is_symlink()]


def _names(paths: Sequence[Path]) -> str:
    return listed([quoted(path.name) for path in paths[:5]])
