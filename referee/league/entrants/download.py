"""Sorts the files in a download from Canvas or Moodle by who handed them in.

Canvas    doejane_LATE_1041_77001_bot-1.py: sortable name, if late, user, file, and the file's own name
Moodle    Jane Doe_2051_assignsubmission_file/bot.py, or with _ in place of the /: name and participant
"""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from referee.base.archives import MAX_ZIP_DIRECTORY, OversizedListError, is_damage, open_zip
from referee.base.errors import InputError
from referee.base.units import format_size
from referee.bots.submission.unpacking import (
    Parts,
    TreeWriter,
    copy_file,
    is_ignored,
    unpack_zip_member,
    zip_name,
)
from referee.league.entrants.details import Column
from referee.league.entrants.roster import MAX_PEOPLE

_MOODLE = re.compile(
    r"(?P<name>[^_]+)(_(?P<id>\d+))?_assignsubmission_(?P<kind>[a-z]+)(_(?P<file>.*))?", re.S
)
_CANVAS = re.compile(
    r"((?!LATE_anon_)(?P<name>\w*?)_)??(?P<late>LATE_|late_)?(?P<id>\d+|anon_[^\W_]{5})_"
    r"((?P<order>\d{1,30})_(?P<file>.+)|(text|link)\.html)",
    re.S,
)

Write = Callable[[Parts, TreeWriter], None]


@dataclass(frozen=True)
class HandedFile:
    path: str  # within the hand-in
    write: Write
    order: int = 0  # Canvas numbers files as they are uploaded


@dataclass
class HandIn:
    name: str
    key: tuple[Column, str]
    late: bool
    files: list[HandedFile] = field(default_factory=list)  # none, if it was text typed into a page

    @property
    def file_number(self) -> int:
        """0 in Moodle, which numbers no files."""
        return max((file.order for file in self.files), default=0)


def sender_of(path: str) -> tuple[Column, str] | None:
    """The person's number, if this file or its folder is named as in a download."""
    found = _owner(Path(path).parts[-2:], lambda parts, writer: None)
    return found[0].key if found else None


@contextmanager
def open_download(path: Path) -> Iterator[tuple[list[HandIn], list[str]]]:
    """The hand-ins, and the files that are nobody's. A folder will do, since some browsers unpack a zip."""
    if path.is_dir():
        yield _sort(path, _files_in(path))
        return
    if not path.is_file():
        raise InputError(f"There is no file or folder {path}. Check the path.")
    with ExitStack() as stack:
        try:
            zipped = stack.enter_context(open_zip(path))
        except OversizedListError as error:
            raise InputError(
                f"The list of files in {path} takes more than {format_size(MAX_ZIP_DIRECTORY)}, the limit. "
                "Unpack it, and import the folder."
            ) from error
        except Exception as error:
            if not is_damage(error):
                raise
            raise InputError(f"{path} is not a zip, or not the whole of one. Download it again.") from error
        members = (member for member in zipped.infolist() if not member.is_dir())
        yield _sort(path, ((zip_name(each), partial(unpack_zip_member, zipped, each)) for each in members))


def _files_in(folder: Path) -> Iterator[tuple[str, Write]]:
    for file in sorted(folder.rglob("*")):
        if file.is_symlink() or file.is_file():
            yield file.relative_to(folder).as_posix(), partial(copy_file, file)


def _sort(download: Path, files: Iterator[tuple[str, Write]]) -> tuple[list[HandIn], list[str]]:
    hand_ins: dict[tuple[Column, str], HandIn] = {}
    strays = []
    for path, write in files:
        steps = re.split(r"[/\\]", unicodedata.normalize("NFC", path))
        if any(map(is_ignored, steps)):
            continue
        if found := _owner(steps, write):
            hand_ins.setdefault(found[0].key, found[0]).files += found[1]
        else:
            strays.append(path)
    if not hand_ins:
        raise InputError(
            f"{download} has no file that is named as Canvas or Moodle names them. Use their download of "
            "all submissions as it comes. A single bot is entered with `referee submit`."
        )
    if len(hand_ins) > MAX_PEOPLE:
        raise InputError(f"{download} has the work of more than {MAX_PEOPLE:,} people, the limit.")
    return sorted(hand_ins.values(), key=lambda each: (each.name.casefold(), each.key[1])), strays


def _owner(steps: Sequence[str], write: Write) -> tuple[HandIn, list[HandedFile]] | None:
    """The first step that names someone decides, so a download may have been packed again in a folder."""
    for depth, step in enumerate(steps[:10], 1):
        if len(step) > 1000:
            break
        if found := _MOODLE.fullmatch(step):
            path = "/".join(filter(None, (found["file"], *steps[depth:])))
            hand_in = HandIn(found["name"], (Column.PARTICIPANT, found["id"] or found["name"]), False)
            return hand_in, [HandedFile(path, write)] if path and found["kind"] == "file" else []
        if depth == len(steps) and (found := _CANVAS.fullmatch(step)):
            hand_in = HandIn(
                found["name"] or found["id"], (Column.CANVAS_ID, found["id"]), bool(found["late"])
            )
            return hand_in, [HandedFile(found["file"], write, int(found["order"]))] if found["file"] else []
    return None
