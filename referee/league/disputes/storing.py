"""Disputes on the disk, as private/disputes/NUMBER.json. Whoever writes one holds the entries lock."""

import logging
import re
from functools import cache
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from referee.base.errors import InputError
from referee.base.files import make_folder, read_bytes, write_atomically
from referee.base.limits import MIB
from referee.base.text import printable
from referee.league.folder import League
from referee.records.documents import FolderName
from referee.records.formats import decode, encode_line
from referee.records.layout import replay_name
from referee.records.lines import Ordinal

MAX_TEXT_LENGTH = 2_000  # of a dispute, and of a refusal

_FILE_NAME = re.compile(r"[1-9][0-9]{0,8}\.json")

_log = logging.getLogger(__name__)


class Refusal(Struct, frozen=True):
    reason: str
    written: str


class StoredDispute(Struct, frozen=True, kw_only=True):
    """A ruling is not noted here but found in the night's records, so the two can never disagree."""

    format: int = 1
    number: int
    bot: str  # these two as the night names them
    opponents: tuple[str, ...]
    night: FolderName
    series: FolderName
    game: Ordinal
    attempt: Ordinal
    move: int  # 0 for the deal and the start
    text: str | None  # None once its author is erased
    filed: str
    after_record: int  # the place in the league's chain of the night's last ruling by then, or 0
    to_disqualify: str | None = None  # if the organiser has set out to answer it so
    refusal: Refusal | None = None

    def replay_in(self, league: League) -> Path:
        return league.nights_folder / self.night / replay_name(self.series, self.game, self.attempt)


def read_disputes(league: League, name: str | None = None) -> list[StoredDispute]:
    """Oldest first: all, or those of one entrant, under any of its names."""
    stored = filter(None, (read_dispute(league, number) for number in _numbers(league)))
    if name is None:
        return list(stored)
    former = league.entrants.names()
    return [each for each in stored if former.are_one(each.bot, name)]


def read_dispute(league: League, number: int) -> StoredDispute | None:
    """One that cannot be read is passed over with a warning, so that it holds up no other."""
    path = _folder(league) / f"{number}.json"
    if not (_FILE_NAME.fullmatch(path.name) and path.exists()):
        return None
    try:
        stored = decode(read_bytes(path, MIB), StoredDispute)
    except (InputError, ValueError) as error:
        _warn_once(f"{path} is damaged ({error}). Put it back from a backup.")
        return None
    if stored.format != 1:
        _warn_once(f"{path} was written by a newer durak-referee. Upgrade this one.")
        return None
    return replace(stored, number=number)


def next_number(league: League) -> int:
    return max(_numbers(league), default=0) + 1


def save_dispute(league: League, stored: StoredDispute) -> None:
    league.require_inside()
    make_folder(_folder(league), private=True)
    write_atomically(_folder(league) / f"{stored.number}.json", encode_line(stored), private=True)


def erase_disputes(league: League, name: str) -> None:
    """What the entrant wrote, and what was written to them. The files stay, so that no number comes twice."""
    for stored in read_disputes(league, name):
        save_dispute(league, replace(stored, text=None, refusal=None))


def as_text(text: str) -> str:
    """In lines, with whatever else a terminal or a page would obey spelled out."""
    return printable("\n".join(text.strip().splitlines()), keep="\n\t")


def _folder(league: League) -> Path:
    return league.private_folder / "disputes"


def _numbers(league: League) -> list[int]:
    return sorted(int(path.stem) for path in _folder(league).glob("*") if _FILE_NAME.fullmatch(path.name))


@cache
def _warn_once(problem: str) -> None:
    _log.warning("%s", problem)
