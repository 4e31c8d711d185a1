"""Packs a night or a series for an entrant, and unpacks such a file to be verified."""

import re
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from pathlib import Path

from referee.base.errors import InputError, is_disk_full
from referee.base.files import require_replaceable, writing_atomically
from referee.base.limits import KIB, MIB
from referee.base.text import printable, quoted, suggestion
from referee.durak import Rules
from referee.records.documents import (
    Announcement,
    NightRecord,
    Notice,
    RenameRecord,
    RetirementRecord,
    Sealed,
    name_at,
    read_record,
)
from referee.records.formats import FindingError, Kind
from referee.records.history import (
    Attempt,
    DamageError,
    attempts,
    damaged_replays,
    listed_games,
    read_notices,
    read_records,
    rescore,
)
from referee.records.layout import EXCERPT_RECORDS, NIGHT_RECORD, NIGHTS, log_path, numbered_folders
from referee.verify.game import report_on_replay
from referee.verify.report import Verification

# Replays pack to about an eighth, and logs are stored as they are.
MAX_EXPANSION = 100
ALWAYS_UNPACKED = 64 * MIB
MAX_NAME_PARTS = 6

_MARK = b"durak-referee export"
_ABOUT_NAME = "README.txt"
_ABOUT = """This is {what} of night {night}, signed by {signer}.

Check it, packed or unpacked, with:
    referee verify --key FINGERPRINT PATH
Nothing signs this note, so take the fingerprint from your receipt or from the organiser.

Once it is unpacked, `referee replay FILE` shows a game:
"""


@dataclass(frozen=True)
class Export:
    path: Path
    night: str
    series: str | None
    replays: int
    logs: int
    signer: str | None
    lost: int  # replays whose loss is on record


def export_night(
    folder: Path, out: Path | None = None, *, series: str | None = None, bot: str | None = None
) -> Export:
    """Write a zip of the night in `folder`, or of one series. Only `bot`'s own logs go in.

    A file goes in only if a record names it, so nothing else in the folder can leak.
    """
    if not (folder / NIGHT_RECORD).exists():
        raise InputError(
            f"{folder} has no record, so it is not a night that has ended. Only those are public."
        )
    records = read_records(folder)
    record, seal = records[folder / NIGHT_RECORD]
    assert isinstance(record, NightRecord)
    night = record.plan.night
    _check_choice(record, series, bot)
    # The name says whose logs are inside, so that an export does not go to the wrong entrant.
    top = "-".join(filter(None, [night, series, bot and "for-" + re.sub(r"\W", "_", bot)[:40]]))
    out = _destination(out, f"{top}.zip", folder)
    scoreboard = rescore(records)
    chosen = (one for one in scoreboard.series.values() if series in (None, one.id))
    games = list(attempts(chosen, scoreboard.rulings))
    prefix = f"{EXCERPT_RECORDS}/" if series else ""
    listed = listed_games(records.values())
    if damaged := list(damaged_replays(folder, {game.replay: listed[game.replay] for game in games})):
        raise DamageError([finding.at(folder / name) for name, finding in damaged])
    notices = read_notices(folder) | _notices_leading_to(folder, record.sequence)
    files = {prefix + path.name: path for path in (*records, *notices)}
    lost = sum(not (folder / game.replay).exists() for game in games)
    games = [game for game in games if (folder / game.replay).exists()]
    files.update(_games_files(folder, games, bot, record.plan.conditions.rules))
    about = _about(night, seal.signer, series, games, bot)
    for notice, _ in notices.values():
        reason = "" if isinstance(notice, Announcement | RenameRecord) else f" {notice.reason}"
        about += printable(f"{notice.describe()}.{reason}") + "\n"
    _write_zip(out, top, files, about, private=bot is not None)
    suffixes = [path.suffix for path in files.values()]
    return Export(out, night, series, suffixes.count(".jsonl"), suffixes.count(".log"), seal.signer, lost)


def _notices_leading_to(folder: Path, sequence: int) -> dict[Path, Sealed[Notice]]:
    """The league's retirements and renames since the last night that used a promised secret.

    Without them this night could be checked neither against that one, nor against an earlier receipt.
    """
    notices = read_notices(folder.parent) if folder.parent.name == NIGHTS else {}
    since = _last_committed_before(folder, sequence) if notices else 0
    return {
        path: sealed
        for path, sealed in sorted(notices.items(), key=lambda item: item[1].record.sequence)
        if isinstance(sealed.record, RetirementRecord | RenameRecord)
        and since < sealed.record.sequence < sequence
    }


def _last_committed_before(folder: Path, sequence: int) -> int:
    """The place of that night's record in the chain, or 0."""
    earlier = list(takewhile(lambda other: other != folder, numbered_folders(folder.parent)))
    for other in reversed(earlier):
        with suppress(InputError):  # another night's damage does not hold up this one's export
            record = read_record(other / NIGHT_RECORD, NightRecord).record
            if record.sequence < sequence and record.plan.committed:
                return record.sequence
    return 0


def _destination(out: Path | None, default_name: str, night: Path) -> Path:
    out = out or Path(default_name)
    if out.is_dir():
        out /= default_name
    if out.suffix.lower() != ".zip":
        raise InputError(f"An export is a zip file, so end the name {out} in .zip.")
    require_replaceable(out, "an export that this league can make again", partial(_can_be_made_again, night))
    return out


def _can_be_made_again(night: Path, export: Path) -> bool:
    """Whether each file in it still lies, byte for byte, in `night` or in another night beside it."""
    nights = night.resolve().parent
    with suppress(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError), zipfile.ZipFile(export) as archive:
        top = "".join(archive.namelist()[:1]).partition("/")[0]
        home = next((other for other in nights.glob("[0-9]*-*") if top.startswith(other.name)), night)
        return archive.comment == _MARK and all(
            name == f"{top}/{_ABOUT_NAME}" or _lies_in(home, archive, name) or _lies_in(nights, archive, name)
            for name in archive.namelist()
        )
    return False


def _lies_in(folder: Path, archive: zipfile.ZipFile, name: str) -> bool:
    path = folder / name.partition("/")[2].removeprefix(f"{EXCERPT_RECORDS}/")
    if not path.is_file() or path.stat().st_size != archive.getinfo(name).file_size:
        return False
    return path.read_bytes() == archive.read(name)


def _check_choice(night: NightRecord, series: str | None, bot: str | None) -> None:
    bots = [entrant.name for entrant in night.plan.entrants]
    if series is not None:
        by_id = {entry.id: entry for entry in night.series}
        if series not in by_id:
            raise InputError(f"This night has no series {quoted(series)}. {suggestion(series, by_id)}")
        if not by_id[series].games:
            raise InputError(f"The night was abandoned before {series} began.")
        bots = list(by_id[series].bots)
    if bot is not None and bot not in bots:
        raise InputError(f"{quoted(bot)} did not play in {series or 'this night'}. {suggestion(bot, bots)}")


def _games_files(
    folder: Path, games: list[Attempt], bot: str | None, rules: Rules
) -> Iterator[tuple[str, Path]]:
    """Each file's name in the export, and its path."""
    for listed in games:
        replay, bots = folder / listed.replay, listed.series.bots
        yield listed.replay, replay
        for seat in (seat for seat in range(rules.players) if bots[rules.side_of(seat)] == bot):
            if (log := log_path(replay, seat)).is_file():
                _check_log(replay, log)
                yield log.relative_to(folder).as_posix(), log


def _check_log(replay: Path, log: Path) -> None:
    report_on_replay(replay, report := Verification())
    for problem in (problem for problem in report.problems if problem.path == log):
        raise InputError(f"{problem} Put it back from a backup, or move it away.")


def _about(night: str, signer: str | None, series: str | None, games: list[Attempt], bot: str | None) -> str:
    what = f"ONLY A PART, the series {series}," if series else "the whole"
    about = _ABOUT.format(what=what, night=night, signer=signer)
    return about + "".join(f"{_line(game)}\n" for game in games if bot is None or bot in game.series.bots)


def _line(listed: Attempt) -> str:
    game = listed.played
    winner = "" if game.winner is None else f", won by {name_at(game.winner, listed.series.bots)}"
    ruling = f". Overruled: {listed.ruling.describe()}" if listed.ruling else ""
    ruling += "".join(f". {listed.series.bots[side]} is disqualified" for side in listed.series.disqualified)
    return printable(f"    {listed.replay}  {' v '.join(listed.series.bots)}: {game.reason}{winner}{ruling}")


def _write_zip(out: Path, top: str, files: dict[str, Path], about: str, *, private: bool) -> None:
    with (
        writing_atomically(out, private=private) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive,
    ):
        archive.comment = _MARK
        archive.writestr(f"{top}/{_ABOUT_NAME}", about)
        for name, path in files.items():
            archive.write(path, f"{top}/{name}", zipfile.ZIP_STORED if path.suffix == ".log" else None)


@contextmanager
def unpacked(export: Path, take_room: Callable[[int], None] = lambda size: None) -> Iterator[Path]:
    """A temporary folder with the export's files. Raises FindingError if it is not a sound zip.

    `take_room` is first told how much of the disk they will take, and may raise.
    """
    with tempfile.TemporaryDirectory(prefix="referee-export-") as folder:
        try:
            with zipfile.ZipFile(export) as archive:
                _check_members(archive.infolist(), export.stat().st_size)
                take_room(sum(max(member.file_size, 4 * KIB) for member in archive.infolist()))
                archive.extractall(folder)  # which keeps every name inside the folder, and makes no links
        except FindingError:
            raise
        except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
            if is_disk_full(error):
                raise
            raise FindingError(Kind.UNREADABLE, None, f"it is not a sound zip file: {error}") from error
        yield Path(folder)


def _check_members(members: list[zipfile.ZipInfo], size: int) -> None:
    if sum(member.file_size for member in members) > max(ALWAYS_UNPACKED, MAX_EXPANSION * size):
        raise FindingError(Kind.UNREADABLE, None, f"it would unpack to over {MAX_EXPANSION} times its size")
    # Python unpacks the other methods without a bound on memory.
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
        raise FindingError(
            Kind.UNREADABLE, None, "it is not packed as an export is. Unpack it, and verify that"
        )
    names = [Path(member.filename.casefold()) for member in members]
    if any(len(name.parts) > MAX_NAME_PARTS or ".." in name.parts or name.anchor for name in names):
        raise FindingError(Kind.UNREADABLE, None, "it holds a path that no export has")
    if len(set(names)) < len(names):
        raise FindingError(Kind.EDITED, None, "it holds two files of one name")
