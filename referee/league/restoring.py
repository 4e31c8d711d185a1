"""Brings a league back from a backup, so that it can play on without using a secret that may be known."""

import shutil
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from os import PathLike
from pathlib import Path

from msgspec.structs import replace

from referee.base.errors import InputError
from referee.league.agenda import read_agenda, save_agenda
from referee.league.backup_reading import unpack_backup
from referee.league.damage import in_charge
from referee.league.entries import find_entry
from referee.league.folder import League
from referee.league.former_names import FormerNames
from referee.league.recording import retire_exposed_secret
from referee.league.results.nights import names_played
from referee.league.settings import SETTINGS_FILE
from referee.replay.layout import NIGHT_RECORD, NIGHTS, notice_files, record_files
from referee.replay.verify.paths import verify
from referee.sandbox.isolation import ensure_hidden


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


def restore(
    file: str | PathLike[str], folder: str | PathLike[str], *, site: str | PathLike[str] | None = None
) -> Restored:
    """Into a new or empty folder. `site` is the published site, from which later nights are taken."""
    folder = Path(folder)
    ensure_hidden(folder)
    is_new = not folder.exists()
    if not is_new and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is in use. Name a new or empty folder, or move that one away first.")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(prefix=".restoring-", dir=folder) as draft:
            label, league = unpack_backup(Path(file), Path(draft)), League(draft)
            from_site = _take_later_nights(league, Path(site)) if site else 0
            league.vault.mark_exposed(f"The league was restored from a backup of {label.written[:10]}.")
            if agenda := read_agenda(league):  # the original may have played the nights since then
                save_agenda(league, replace(agenda, since=datetime.now(UTC), delay=None, cause=None))
            # Only its settings make a folder a league.
            for part in sorted(Path(draft).iterdir(), key=lambda part: part.name == SETTINGS_FILE):
                part.rename(folder / part.name)
    except BaseException:
        if is_new:
            with suppress(OSError):
                folder.rmdir()
        raise
    league, retirement, damage = League(folder), None, None
    played: list[str] = []
    try:
        with in_charge(league) as db:
            retirement = retire_exposed_secret(league)
            former = FormerNames(league)
            played = [name for name in names_played(db) if not former.is_erased(name)]
    except InputError as error:
        damage = str(error)
    unfinished = league.night_without_record() or league.announced_folder()
    return Restored(
        league=folder,
        written=label.written,
        nights=len(league.night_folders()),
        from_site=from_site,
        unfinished=unfinished.name if unfinished else None,
        commitment=retirement.next_commitment if retirement else None,
        damage=damage,
        not_entered=tuple(name for name in played if not find_entry(league, name)),
    )


def _take_later_nights(league: League, site: Path) -> int:
    """Without them the league would give their places in its chain to other records."""
    nights = site / NIGHTS
    if not nights.is_dir():
        raise InputError(f"{site} holds no nights. Name the folder that `referee site` wrote.")
    folders = [folder for folder in nights.glob("*/") if not folder.is_symlink()]
    ended = [folder for folder in folders if (folder / NIGHT_RECORD).exists()]
    # A night that is announced, or was given up as lost, has notices and no record.
    published = [
        path for folder in (nights, *folders) if folder not in ended for path in notice_files(folder)
    ]
    report = verify([*ended, *published], key=league.vault.fingerprint())
    if not report.ok:
        raise InputError(f"{site} does not verify as this league's site: {report.problems[0]}")
    for night in ended:
        published += [*record_files(night), *notice_files(night), *night.glob("*/game-*.jsonl")]
    copies = {path: league.folder / path.relative_to(site) for path in published}
    lacking = {path: copy for path, copy in copies.items() if not copy.exists()}
    for path, copy in lacking.items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)
    if (announced := league.open_announcement()) and league.vault.is_next(announced.plan.commitment):
        league.vault.keep(league.vault.next_secret())
    return len(lacking)
