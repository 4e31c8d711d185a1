"""Brings a league back from a backup, so that it can play on without using a secret that may be known."""

import os
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from os import PathLike
from pathlib import Path

from msgspec.structs import replace

from referee.base.errors import InputError
from referee.base.files import make_folder, read_bytes, sync, sync_tree, write_atomically
from referee.base.folder_lock import scratch_in
from referee.league.entrants.entries import find_entry, list_entries
from referee.league.league import League
from referee.league.nights.agenda import read_agenda, save_agenda
from referee.league.nights.chain import forget_records
from referee.league.nights.integrity import in_charge
from referee.league.nights.night import Night
from referee.league.nights.recording import retire_exposed_secret
from referee.league.results.queries import names_played
from referee.league.settings import SETTINGS_FILE
from referee.league.upkeep.backup import unpack_backup
from referee.league.upkeep.copies import Chained, Losses, record_names, replay_seal, set_aside, sound_record
from referee.league.upkeep.shortfall import damage_in
from referee.records.documents import MAX_RECORD_SIZE, NightRecord, Plan, RenameRecord
from referee.records.history import DamageError, damaged_replays, read_records, read_sound
from referee.records.layout import ANNOUNCEMENT, NIGHT_RECORD, NIGHTS, PLAN, night_number
from referee.sandbox.isolation import ensure_hidden
from referee.verify.paths import verify

_FORK = "fork"  # in set-aside/
_REMEDY = (
    "Put each back from another backup or the site. Of what is gone for good, `referee record-loss` gives "
    "up a record or a replay, and `referee roster` makes a roster. The league plays on without a receipt or "
    "an old bot."
)


@dataclass(frozen=True)
class Restored:
    league: Path
    written: str  # when the backup was
    nights: int
    from_site: int  # records and replays that only the site had
    unfinished: str | None  # a night; the secret is retired when it ends
    commitment: str | None  # of the new secret, if the old one could be retired at once
    damage: str | None  # that the league had when it was backed up
    not_entered: tuple[str, ...] = ()  # names in the site's nights: entered, or renamed, after the backup
    set_aside: tuple[str, ...] = ()  # records and nights of the backup, where the site has others
    likely_renames: tuple[tuple[str, str], ...] = ()  # an entrant, and a name not entered that had its bot


def restore(
    file: str | PathLike[str], folder: str | PathLike[str], *, site: str | PathLike[str] | None = None
) -> Restored:
    """Into a new or empty folder. `site` is the published site, from which later nights are taken."""
    folder = Path(folder)
    ensure_hidden(folder)
    is_new = not os.path.lexists(folder)
    in_use = InputError(f"{folder} is in use. Name a new or empty folder, or move that one away first.")
    if not (is_new or folder.is_dir()):
        raise in_use
    make_folder(folder)  # as `init` makes it: the parts are private, and a site may lie beside them
    try:
        with scratch_in(folder) as draft:
            if os.listdir(folder) != [draft.name]:
                raise in_use
            label, league = unpack_backup(Path(file), draft), League(draft)
            displaced, from_site = _take_in(league, Path(site)) if site else ([], 0)
            league.vault.mark_exposed(f"The league was restored from a backup of {label.written[:10]}.")
            if agenda := read_agenda(league):  # the original may have played the nights since then
                save_agenda(league, replace(agenda, since=datetime.now(UTC), delay=None, cause=None))
            _move_in(draft, folder)
        sync(folder)
    except BaseException:
        if is_new:
            with suppress(OSError):
                folder.rmdir()
        raise
    league, retirement = League(folder), None
    not_entered: list[str] = []
    renames: list[tuple[str, str]] = []
    problems: list[str] = []
    try:
        with in_charge(league) as db:
            retirement = retire_exposed_secret(league)
            is_erased = league.entrants.names().is_erased
            not_entered = [one for one in names_played(db) if not (is_erased(one) or find_entry(league, one))]
            renames = list(_likely_renames(league, db, not_entered))
    except InputError as error:
        problems.append(str(error))
    problems = damage_in(league) or problems
    unfinished = league.night_without_record() or league.announced_folder()
    return Restored(
        league=folder,
        written=label.written,
        nights=len(league.night_folders()),
        from_site=from_site,
        unfinished=unfinished.name if unfinished else None,
        commitment=retirement.next_commitment if retirement else None,
        damage=str(DamageError(problems, _REMEDY)) if problems else None,
        not_entered=tuple(not_entered),
        set_aside=tuple(displaced),
        likely_renames=tuple(renames),
    )


def _likely_renames(league: League, db: sqlite3.Connection, names: list[str]) -> Iterator[tuple[str, str]]:
    """No record tells of a rename before a bot's first night. This is a hint: two may have one program."""
    current, entries = league.entrants.names().current, list_entries(league)
    for name in names:
        digests = {digest for (digest,) in db.execute("SELECT digest FROM standings WHERE bot = ?", (name,))}
        beside = "SELECT bot FROM standings WHERE night IN (SELECT night FROM standings WHERE bot = ?)"
        met = {current(bot) for (bot,) in db.execute(beside, (name,))}
        for entry in entries:
            if entry.name not in met and any(version.digest in digests for version in entry.versions):
                yield entry.name, current(name)


def _move_in(draft: Path, folder: Path) -> None:
    for above, _, _ in os.walk(draft):
        os.chmod(above, 0o700)
    sync_tree(draft)
    for part in list(draft.iterdir()):
        if part.name != SETTINGS_FILE:
            part.rename(folder / part.name)
    sync(folder)
    (draft / SETTINGS_FILE).rename(folder / SETTINGS_FILE)  # only its settings make a folder a league


def _take_in(league: League, site: Path) -> tuple[list[str], int]:
    """What is published stands. Returns what had to give way to it, and how many files were taken."""
    nights, own = site / NIGHTS, league.nights_folder
    published = _published_records(nights, league.vault.fingerprint())
    displaced = _displaced(league, nights, published)
    if displaced:
        set_aside([own / name for name in displaced], own, _FORK)
        forget_records(league)
    losses = Losses(own)
    taken = [
        name
        for name, sealed in published.items()
        if not ((own / name).exists() or losses.cover(name, sealed))
    ]
    for name in taken:
        _copy(nights / name, own / name)
    for folder in league.night_folders():
        with suppress(InputError):  # it is damaged, and that is told of in the end
            taken += _take_replays(folder, nights / folder.name)
    with league.database() as db:  # these are indexed afresh
        db.executemany("DELETE FROM nights WHERE id = ?", {(_night_of(name),) for name in displaced + taken})
    if (announced := league.open_announcement()) and league.vault.is_next(announced.plan.commitment):
        league.vault.keep(league.vault.next_secret())
    return displaced, len(taken)


def _published_records(nights: Path, key: str) -> dict[str, Chained]:
    if not nights.is_dir():
        raise InputError(f"{nights.parent} holds no nights. Name the folder that `referee site` wrote.")
    names = record_names(nights)
    ended = [nights / _night_of(name) for name in names if name.endswith(f"/{NIGHT_RECORD}")]
    # A night that is announced, or was given up as lost, has notices and no record.
    report = verify(
        [*ended, *(path for name in names if (path := nights / name).parent not in ended)], key=key
    )
    for problem in report.problems:
        if Path(problem.path).suffix != ".jsonl":  # a bad replay is not taken, and holds up nothing else
            raise InputError(f"{nights.parent} does not verify as this league's site: {problem}")
    return {name: one for name in names if (one := sound_record(nights / name)) and one.seal.signer == key}


def _displaced(league: League, nights: Path, published: Mapping[str, Chained]) -> list[str]:
    """The league's records and nights from where its chain parts from the site's, and its damaged records."""
    root = league.nights_folder
    own = {name: sound_record(root / name) for name in record_names(root)}
    own_losses, losses = Losses(root), Losses(nights)
    news = {
        name: one
        for name, one in published.items()
        if one != own.get(name) and not own_losses.cover(name, one)
    }
    apart = {name: one for name, one in own.items() if one and one != published.get(name)}
    lost = {name for name, one in apart.items() if losses.cover(name, one)}
    first = min((one.record.sequence for one in news.values()), default=None)
    taken = {one.record.sequence for one in news.values()}
    is_fork = any(one.record.sequence in taken for name, one in apart.items() if name not in lost)
    forked = {name for name, one in apart.items() if is_fork and first and one.record.sequence >= first}
    gone = lost | forked | {name for name in news if name in own}
    whole = {_night_of(name) for name in lost | forked if name.endswith((NIGHT_RECORD, ANNOUNCEMENT))}
    if (folder := league.night_without_record()) and not _goes_on(folder, news, is_fork):
        whole.add(folder.name)
    return sorted(whole | {name for name in gone if _night_of(name) not in whole})


def _goes_on(unfinished: Path, news: Mapping[str, Chained], is_fork: bool) -> bool:
    """Whether the site has this night's end, or else nothing that was signed in its place."""
    end = news.get(f"{unfinished.name}/{NIGHT_RECORD}")
    if end and isinstance(end.record, NightRecord):
        with suppress(InputError):
            return read_sound(unfinished / PLAN, Plan).record.commitment == end.record.plan.commitment
        return False
    number = night_number(unfinished.name)
    others = (name for name, one in news.items() if not isinstance(one.record, RenameRecord))
    return not is_fork and all("/" in name and night_number(name) < number for name in others)


def _take_replays(folder: Path, published: Path) -> Iterator[str]:
    """Those that the night's records list, and those that follow from them while it is unfinished."""
    records = read_records(folder) if (folder / NIGHT_RECORD).exists() else {}
    night = Night.from_records(folder, records)
    if records:
        (folder / PLAN).unlink(missing_ok=True)
    for name, _ in list(damaged_replays(folder, night.listed)):
        if (seal := replay_seal(published / name)) and seal.sha256 == night.listed[name].sha256:
            _set_games_aside([folder / name], folder.parent)
            _copy(published / name, folder / name)
            yield f"{folder.name}/{name}"
    later = {folder / path.relative_to(published): path for path in published.glob("*/game-*.jsonl")}
    later = {copy: path for copy, path in later.items() if night.awaits_record and not copy.exists()}
    for copy, path in later.items():
        _copy(path, copy)
    unusable = Night.from_records(folder, records).unusable_replays().keys()
    for copy in unusable & later.keys():
        copy.unlink()
    yield from (copy.relative_to(folder.parent).as_posix() for copy in later.keys() - unusable)
    if not night.awaits_record:
        _set_games_aside(list(unusable), folder.parent)


def _set_games_aside(replays: list[Path], nights: Path) -> None:
    """The logs of a replay that is merely damaged fit the good copy, so they stay."""
    logs = [
        log for path in replays if replay_seal(path) for log in path.parent.glob(f"{path.stem}.seat-*.log")
    ]
    set_aside([*filter(Path.exists, replays), *logs], nights, _FORK)


def _copy(path: Path, copy: Path) -> None:
    copy.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(copy, read_bytes(path, MAX_RECORD_SIZE), private=True, durable=False)


def _night_of(name: str) -> str:
    return name.partition("/")[0]
