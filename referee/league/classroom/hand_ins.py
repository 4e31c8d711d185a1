"""Makes one submission of whatever a person handed in: loose files, an archive, a report beside them."""

import json
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from referee.base.errors import RefusalError
from referee.base.limits import MIB
from referee.base.text import listed, quoted
from referee.bots.runtime.scripts import INTERPRETERS, interpreter_of
from referee.bots.submission.archives import unpack_archive
from referee.bots.submission.command import SOURCE_SUFFIXES
from referee.bots.submission.layout import ANY_BOT
from referee.bots.submission.manifest import MANIFEST, find_manifest
from referee.bots.submission.sources import holds_source
from referee.bots.submission.tree import TreeWriter, is_executable, path_parts
from referee.league.classroom.download import HandIn

_REPORTS = (".pdf", ".doc", ".docx", ".odt", ".rtf", ".pages", ".ppt", ".pptx")
_ARCHIVES = (".zip", ".tar", ".tgz", ".gz", ".bz2", ".xz", ".7z", ".rar")
_LATER_ATTEMPT = re.compile(r"-\d{1,3}(?=(\.tar)?\.[^.]+$|$)")
_MOST_NESTED_ARCHIVES = 2
_MOST_SCRIPTS = 200


def assemble(hand_in: HandIn, scratch: Path) -> tuple[Path, list[str]]:
    """The file or folder to submit, within `scratch`, and a sentence for each thing that was decided."""
    if not hand_in.files:
        raise RefusalError("It is text or a link, with no file. Hand in the bot as a file.")
    writer = TreeWriter(top := scratch / "bot")
    for file in hand_in.files:
        file.write(path_parts(file.path), writer)
    notes = writer.finish() + _restore_names(hand_in, top)
    for depth in range(_MOST_NESTED_ARCHIVES + 1):
        top = _tidy(top, notes)
        archives = [file for file in _files_in(top) if file.suffix.lower() in _ARCHIVES]
        if not archives or depth == _MOST_NESTED_ARCHIVES or _is_described(top) or _programs_in(top):
            break
        if len(archives) > 1:
            raise RefusalError(f"It has several archives, {_names(archives)}. Hand in one.")
        writer = TreeWriter(top := scratch / str(depth))
        unpack_archive(archives[0], writer)
        notes += writer.finish()
    # The store notes what a submission was called, and people call their files after themselves.
    submission = _submission_in(top, notes)
    (ready := scratch / "ready").mkdir()
    return submission.rename(ready / f"bot{submission.suffix if submission.is_file() else ''}"), notes


def _restore_names(hand_in: HandIn, folder: Path) -> list[str]:
    """Canvas adds -1, -2 to a name that the person has used before, and the bot knows nothing of that."""
    uploaded = [each.path for each in sorted(hand_in.files, key=lambda each: each.order) if each.order]
    texts = [_text_of(file) for file in _files_in(folder)] if uploaded else []
    names = {name: _LATER_ATTEMPT.sub("", name, count=1) or name for name in uploaded}
    notes = []
    for name, own in names.items():
        is_alone = list(names.values()).count(own) == 1
        is_versioned = Path(own).suffix.lower() in (*INTERPRETERS, *SOURCE_SUFFIXES, *_ARCHIVES, ".toml")
        if name != own and (is_alone or is_versioned) and not any(name in text for text in texts):
            if (folder / own).exists():
                notes.append(f"{quoted(name)} is taken for the later version of {quoted(own)}.")
            if (folder / name).is_file():
                (folder / name).replace(folder / own)
    return notes


def _tidy(folder: Path, notes: list[str]) -> Path:
    """Without reports, virtual environments and the folders around it."""
    while True:
        for path in sorted(folder.iterdir()):
            if path.is_file() and path.suffix.lower() in _REPORTS:
                path.unlink()
            elif (path / "pyvenv.cfg").exists() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                continue
            notes.append(f"{quoted(path.name)} is left out.")
        inside = [path for path in folder.iterdir() if path.is_dir() and not path.is_symlink()]
        described = [path for path in inside if find_manifest(path)]
        if _is_described(folder) or _programs_in(folder) or len(described or inside) != 1:
            return folder
        folder = (described or inside)[0]


def _submission_in(folder: Path, notes: list[str]) -> Path:
    inside = list(folder.iterdir())
    if not inside:
        raise RefusalError(f"It holds no bot. {' '.join(notes)}".strip())
    if len(inside) == 1 and inside[0].is_file():
        return inside[0]
    if _is_described(folder):
        return folder
    main = _main_program(_programs_in(folder))
    command = [*interpreter_of(main), f"./{main.name}"]
    (folder / MANIFEST).write_text(f"run = {json.dumps(command, ensure_ascii=False)}\n", "utf-8")
    notes.append(f"It has no {MANIFEST}, so it is started by {quoted(main.name)}.")
    return folder


def _main_program(programs: list[Path]) -> Path:
    """Of those that no other imports: the one that speaks to the referee, or has a bot's usual name."""
    if not programs:
        raise RefusalError(f"It has no program, and no {MANIFEST} that says how to start one.")
    texts = {program: _text_of(program) for program in programs[:_MOST_SCRIPTS]}
    tests = [program for program in texts if re.match(r"tests?(_|$)|.*_test$|conftest", program.stem.lower())]
    choice = [program for program in texts if program not in tests] or list(texts)
    imports = {one: re.findall(r"(?m)^.{0,80}\b(?:import|require)\b.*", texts[one]) for one in choice}
    words = {one: set(re.findall(r"\w+", " ".join(lines))) for one, lines in imports.items()}
    for fits in (
        lambda one: not any(one.stem in words[other] for other in words if other != one),
        lambda one: re.search(r"referee\.sdk|durak ready|DURAK_SOCKET", texts[one]),
        lambda one: one.stem.lower() in ANY_BOT,
    ):
        choice = list(filter(fits, choice)) or choice
    if len(choice) > 1:
        raise RefusalError(
            f"It is not plain which of {_names(choice)} is the bot. Call that one bot{choice[0].suffix}, "
            f"or add a {MANIFEST}."
        )
    return choice[0]


def _is_described(folder: Path) -> bool:
    return bool(find_manifest(folder)) or holds_source(folder)


def _files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.is_file() and not path.is_symlink())


def _programs_in(folder: Path) -> list[Path]:
    return [file for file in _files_in(folder) if file.suffix.lower() in INTERPRETERS or _starts_itself(file)]


def _starts_itself(file: Path) -> bool:
    with file.open("rb") as stream:
        return file.suffix not in (".so", ".o") and is_executable(stream.read(4))


def _text_of(file: Path) -> str:
    with file.open("rb") as stream:
        return stream.read(MIB).decode(errors="replace")


def _names(files: Iterable[Path]) -> str:
    return listed([quoted(file.name) for file in files][:5])
