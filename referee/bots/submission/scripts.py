"""Chooses how loose scripts or a Python package are started, and writes the `bot.toml` that says so."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from referee.base.errors import RefusalError
from referee.base.text import listed, quoted
from referee.bots.languages.description import MOST_FILES_READ, narrowed, speaks_to_us
from referee.bots.runtime.executables import PYTHON, interpreter_of
from referee.bots.submission.manifest import MANIFEST
from referee.bots.submission.unpacking import TreeWriter, copy_folder, path_parts, text_of

ANY_BOT = ("bot", "main", "index", "app")  # a file so called says less than the name of its archive
REQUIREMENTS = "requirements.txt"
_WHEN_STARTED = re.compile(r"__main__|require\.main|import\.meta\.main")  # and not when it is imported


def main_program(programs: Sequence[Path]) -> Path:
    """Of those that no other imports: the one that speaks to the referee, or has a bot's usual name."""
    choice = [one for one in programs if not is_test(one.stem)] or list(programs)
    stems, speakers = {one.stem for one in choice}, {one.stem for one in choice if speaks_to_us(one)}
    imported = {stem for one in choice for stem in imported_by(text_of(one), stems - {one.stem})}
    is_whole = any(_WHEN_STARTED.search(text_of(one)) for one in choice if one.stem == "bot")
    if is_whole and "bot" in speakers and stems.intersection((*ANY_BOT, "run", "start")) == {"bot"}:
        imported.discard("bot")  # by a script that trains it
    choice = narrowed(
        choice,
        lambda one: one.stem == "__main__",
        lambda one: one.stem not in imported,
        lambda one: one.stem in speakers,
        lambda one: one.stem.lower() in ANY_BOT,
        lambda one: imported_by(text_of(one), speakers),
    )
    if len(choice) > 1:
        raise RefusalError(
            f"It is not plain which of {names_of(choice)} is the bot. Call that one bot{choice[0].suffix}, "
            f"or add a {MANIFEST}."
        )
    return choice[0]


def package_start(folder: Path, folders: list[Path], programs: list[Path]) -> tuple[Path, str] | None:
    """The module that starts a Python project, and any function of it that `[project.scripts]` names."""
    homes = [*folders, *(sorted(folder.glob("src/*")) if folder / "src" in folders else ())]
    homes = [one for one in homes if one.name.isidentifier() and not (is_test(one.name) or one.is_symlink())]
    modules = files_among(file for one in homes for file in sorted(one.glob("*.py")))[:MOST_FILES_READ]
    if any(map(may_start, programs)) or not (players := list(filter(plays, modules))):
        return None
    modules = [one for one in modules if one.parent == players[0].parent]
    lists = files_among([folder / "pyproject.toml", folder / REQUIREMENTS])
    functions = dict(re.findall(r"""=[ "']{1,9}([\w.]++):(\w+)""", "".join(map(text_of, lists))))
    named = [(one, "") for one in modules if one.stem == "__main__"]
    named += [(one, functions[name]) for one in modules if (name := _module_name(one)) in functions]
    for module, function in named:
        if _imports_own_package(module) or (lists and module in players):
            return module, function
    if not all(is_test(one.stem) for one in programs):
        return None
    module = main_program(list(filter(may_start, modules)))
    is_project = lists and module.is_relative_to(folder / "src")
    return (module, "") if is_project or _imports_own_package(module) else None


def copy_with_manifest(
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
            own, code = folder.resolve().name, files_among(folder.glob("*.py"))[:MOST_FILES_READ]
            home = copy / (own if any(imported_by(text_of(one), {own}) for one in code) else "bot")
        command = [PYTHON, "-m", _module_name(home / name)]
    writer, unwanted = TreeWriter(home), {path_parts(path.name) for path in extras}
    copy_folder(folder, writer, store, unwanted.__contains__)
    dangling = writer.finish()
    for file in files_among([home / REQUIREMENTS, home / "pyproject.toml"]):
        file.rename(copy / file.name)
    (copy / MANIFEST).write_text(f"run = {json.dumps(command, ensure_ascii=False)}\n", "utf-8")
    return [*dangling, f"It has no {MANIFEST}, so it is started by {quoted(name)}."]


def reaches_us(program: Path) -> bool:
    """Whether it speaks to the referee, itself or through what it imports of the bot's own."""
    near = files_among(sorted(program.parent.glob("*")) + sorted(program.parent.glob("*/*.py")))
    speakers = filter(speaks_to_us, near[:MOST_FILES_READ])
    names = {name for one in speakers for name in (one.stem, one.parent.name)}
    return speaks_to_us(program) or bool(imported_by(text_of(program), names))


def plays(program: Path) -> bool:
    """Whether it is a bot itself, and not a script that tests, trains or packs one."""
    return program.stem.lower() == "bot" or (not is_test(program.stem) and speaks_to_us(program))


def may_start(program: Path) -> bool:
    return program.stem.lower() in ANY_BOT or plays(program)


def acts(program: Path) -> bool:
    """Python that only defines things is a helper."""
    statement = r"(?m)^(if __name__|for |while |with |try:|[\w.]++\()"
    return program.suffix != ".py" or bool(re.search(statement, text_of(program)))


def is_test(name: str) -> bool:
    return bool(re.match(r"tests?(_|\.|$)|.*_test(\.|$)|conftest", name.lower()))


def imported_by(code: str, stems: set[str]) -> set[str]:
    """Only what is asked about is kept: this runs outside the sandbox, on files of anybody's making."""
    lines = re.findall(r"(?m)^.{0,80}\b(?:import|require)\b.*", code)
    return stems.intersection(re.findall(r"\w+", " ".join(lines)))


def files_among(paths: Iterable[Path]) -> list[Path]:
    return [path for path in paths if path.is_file() and not path.is_symlink()]


def names_of(paths: Sequence[Path]) -> str:
    return listed([quoted(path.name) for path in paths[:5]])


def _module_name(module: Path) -> str:
    return f"{module.parent.name}.{module.stem}".removesuffix(".__init__")


def _imports_own_package(module: Path) -> bool:
    """Then it cannot be started as a script. A module of the package's name would be found instead."""
    package = {module.resolve().parent.name} - {one.stem for one in module.parent.iterdir()}
    return not {".", *package}.isdisjoint(re.findall(r"(?m)^(?:from|import) (\.|\w++)", text_of(module)))
