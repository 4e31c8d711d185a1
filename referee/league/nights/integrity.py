"""Notices damage to a league's files before anything is played or rewritten."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from referee.base.errors import InputError
from referee.base.files import require_inside
from referee.league.entrants.signed import settle_names
from referee.league.league import League
from referee.league.nights.chain import Chain, Damage
from referee.league.nights.night import Night
from referee.league.results.index import behind, catch_up, indexed_records
from referee.records.documents import (
    Announcement,
    Plan,
    read_record,
)
from referee.records.formats import FileError, Finding, FindingError, Kind
from referee.records.history import damaged_replays, read_sound, record_paths
from referee.records.layout import (
    ANNOUNCEMENT,
    NIGHT_RECORD,
    PLAN,
    RENAMES,
    notice_files,
    record_files,
    ruling_name,
)
from referee.records.seal import public_key

_STRANDED = Finding(Kind.MISSING, None, "it cannot be used without what was lost before it")


class Loss(NamedTuple):
    """What must be given up in one folder, for the league to go on."""

    folder: Path
    files: list[Damage]
    consequence: str | None  # None if no result changes


@contextmanager
def in_charge(league: League) -> Iterator[sqlite3.Connection]:
    """The right to play and to write records, in a league whose records are sound and indexed."""
    league.require_writable()
    with league.locks.night(), league.database() as db:
        with league.locks.entries():
            chain = sound_chain(league, db)
            require_key(league, chain)
            for folder in league.night_folders()[-1:]:
                if (folder / NIGHT_RECORD).exists():
                    (folder / PLAN).unlink(missing_ok=True)  # left by a stop just after its record
            chain.save()
        with league.entrants.reading() as registry:
            if registry.is_recovering():  # a bot that had been withdrawn would play
                raise InputError("The last `referee rebuild` did not finish. Run it again.")
        catch_up(league, db, chain.records_by_night())
        settle_names(league, db)
        yield db


def require_sound(league: League, *, indexed: bool = False) -> None:
    """Before results are published or graded: no record is damaged, and every rename is signed."""
    with league.database() as db:
        records = sound_chain(league, db).records_by_night()
        settle_names(league, db)
        for folder in behind(league, db, records) if indexed else ():
            raise InputError(
                f"{league.database_file} lacks the latest record of night {folder.name}. "
                "If no command is at work on that night, run `referee rebuild`."
            )


def sound_chain(league: League, db: sqlite3.Connection, *, read_all: bool = False) -> Chain:
    """Raises DamageError if a record is damaged or gone. No replay is read."""
    chain = _chain_with_damage(league, db, read_all)
    chain.require_sound()
    return chain


def require_key(league: League, chain: Chain) -> None:
    if chain.key not in (None, public_key(league.vault.key())):
        raise InputError(league.vault.WRONG_KEY.format(league.private_folder))


def require_unused_secret(league: League) -> None:
    """The next secret must be the one that was promised, and must never have been revealed."""
    chain = Chain(league)
    with league.locks.entries():
        commitment = league.next_commitment()
    remedy = 'Replace it openly with `referee retire-secret --reason "…"`.'
    if night := chain.night_that_revealed(commitment):
        raise InputError(
            f"The secret for the next night was already published with night {night}, "
            f"so anyone can work out the deals. Was the league put back from a copy? {remedy}"
        )
    if promised_commitment(league, chain) not in (None, commitment):
        raise InputError(
            f"{league.private_folder / 'next.secret'} is not the secret that was promised for the next "
            f"night, which would fail to verify. Put that file back, if you have it. {remedy}"
        )


def promised_commitment(league: League, chain: Chain) -> str | None:
    """Before a league's first record, only its receipts hold the promise."""
    if chain.key is None and (receipt := league.receipts.last()):
        return receipt.record.commitment
    return chain.promised


def find_losses(league: League, db: sqlite3.Connection) -> tuple[Chain, list[Loss]]:
    """Reads every record and every replay."""
    chain, root = _chain_with_damage(league, db, read_all=True), league.nights_folder
    by_folder: dict[Path, list[Damage]] = {folder: [] for folder in league.night_folders()}
    for damage in chain.damage:
        by_folder.setdefault(root if damage.path == root else damage.path.parent, []).append(damage)
    require_inside(league.folder, (path for one in by_folder for path in (one, *one.glob("*/"))))
    losses = [
        _loss_of_notices(root, found) if folder == root else _loss_in(folder, found, chain)
        for folder, found in by_folder.items()
    ]
    return chain, [loss for loss in losses if loss.files]


def _chain_with_damage(league: League, db: sqlite3.Connection, read_all: bool) -> Chain:
    """The database knows of unfinished nights, and of records from before the league had its memory."""
    indexed = indexed_records(db).items()
    chain = Chain(league, read_all=read_all)
    counts, damaged = chain.records_by_night(), {one.path.parent.name for one in chain.damage}
    gone = Finding(Kind.MISSING, None, "the database shows that it was written, and it is not there")
    for night, records in indexed:
        if records > counts.get(night, 0) and night not in damaged:
            chain.damage.append(Damage(_first_absent(league.nights_folder / night), gone))
    planned = {league.nights_folder / night for night, records in indexed if not records}
    for folder in planned.union(league.night_folders()[-1:], filter(None, [league.announced_folder()])):
        try:
            _check_plan(league, folder / PLAN)
        except FindingError as error:
            if not (folder / NIGHT_RECORD).exists() and folder.name not in damaged:
                chain.damage.append(Damage(folder / PLAN, error.finding))
    return chain


def _check_plan(league: League, path: Path) -> None:
    """An unfinished or announced night cannot even be abandoned without its plan and its secret."""
    if path.parent == league.announced_folder():
        commitment = read_record(path.with_name(ANNOUNCEMENT), Announcement).record.plan.commitment
    else:
        commitment = read_record(path, Plan).record.commitment
    if os.access(league.private_folder, os.R_OK) and not league.vault.holds(commitment):
        sentence = f"its secret, {commitment}.secret in {league.private_folder}, is missing or damaged"
        raise FindingError(Kind.MISSING, None, sentence)


def _first_absent(folder: Path) -> Path:
    if not (folder / NIGHT_RECORD).exists():
        return folder / NIGHT_RECORD
    return next(path for n in range(1, 2**31) if not (path := folder / ruling_name(n)).exists())


def _loss_of_notices(nights: Path, found: list[Damage]) -> Loss:
    """The registry still has what a rename said, and it is signed again."""
    are_renames = all(one.path.match(RENAMES) for one in found)
    return Loss(nights, found, None if are_renames else "What these records said no longer counts.")


def _loss_in(folder: Path, found: list[Damage], chain: Chain) -> Loss:
    damaged = {one.path: one for one in found}
    notices = set(notice_files(folder))
    if damaged.keys() & {folder / NIGHT_RECORD, folder / PLAN} or not Night.lies_in(folder):
        stranded = [*record_files(folder), *folder.glob("*/game-*.jsonl")]
        damaged = {path: chain.damage_at(path, _STRANDED) for path in stranded} | damaged
        return Loss(folder, list(damaged.values()), f"Night {folder.name} no longer counts.")
    night, usable = _night_before(folder, set(damaged))
    stranded = [path for path in record_files(folder) if path not in usable]
    damaged = {path: chain.damage_at(path, _STRANDED) for path in stranded} | damaged
    consequence = None
    if any(path.name.startswith("ruling") for path in damaged):
        consequence = (
            f"Night {folder.name} keeps only {len(night.rulings)} of its rulings. "
            "Make the others again with `referee ruling`, after `referee night --resume` if games are due."
        )
    if (night.awaits_record or consequence) and (unusable := night.unusable_replays()):
        damaged |= {path: Damage(path, finding) for path, finding in unusable.items()}
        consequence = consequence or f"`referee night --resume` plays these games of {folder.name} again."
    if not damaged.keys() & notices:  # until then it is not known which losses are on record
        for name, finding in damaged_replays(folder, night.listed):
            damaged[folder / name] = Damage(folder / name, finding, sha256=night.listed[name].sha256)
    return Loss(folder, list(damaged.values()), consequence)


def _night_before(folder: Path, damaged: set[Path]) -> tuple[Night, list[Path]]:
    """The night as far as its records can be followed, and those records."""
    if not (folder / NIGHT_RECORD).exists():
        return Night.from_records(folder, {}), []
    sound = takewhile(lambda record: record[0] not in damaged, record_paths(folder))
    records = {path: read_sound(path, kind) for path, kind in sound}
    try:
        return Night.from_records(folder, records), list(records)
    except FileError as error:
        if error.path.name == NIGHT_RECORD:
            raise
        return _night_before(folder, damaged | {error.path})
