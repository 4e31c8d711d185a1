"""What an organiser does about damage. Whatever bears on trust joins the league's chain of signed records."""

import os
import sqlite3
from dataclasses import dataclass

from referee.base.errors import InputError
from referee.league.entrants.signed import recover_entrants, recover_from_nights, settle_names
from referee.league.league import League
from referee.league.nights.chain import Chain
from referee.league.nights.integrity import Loss, find_losses, in_charge, require_key, sound_chain
from referee.league.nights.night import Night
from referee.league.nights.plan import AnnouncedError
from referee.league.nights.recording import add_retirement
from referee.league.results.index import load_and_index
from referee.league.upkeep.copies import set_aside
from referee.records.documents import LossRecord, LostFile, RetirementRecord
from referee.records.history import damaged_replays
from referee.records.layout import NIGHT_RECORD, PLAN, notice_files, notice_name
from referee.scoring.rulings import MAX_REASON_LENGTH


@dataclass(frozen=True)
class Rebuilt:
    from_receipts: bool  # the registry lacked versions
    damaged_replays: list[str]  # their results stand, since the records list them
    registry_was_behind: bool = False  # it was lost or an older copy, and what is not signed is still lost
    tokens_ended: int = 0  # since some had been revoked, and nothing says which


def rebuild(league: League) -> Rebuilt:
    """Index every night afresh, and give the registry whatever the receipts and records have beyond it."""
    league.require_inside()
    with league.locks.night(), league.locks.entries(), league.database(may_be_lost=True) as db:
        recovered = recover_entrants(league)
        damaged: list[str] = []
        sound_chain(league, db, read_all=True).save()
        for folder in league.night_folders():
            listed = load_and_index(db, folder).listed
            damaged += (finding.at(folder / name) for name, finding in damaged_replays(folder, listed))
        if recovered.was_behind or recovered.versions:
            recover_from_nights(league, db)
        settle_names(league, db)
    return Rebuilt(recovered.versions > 0, damaged, recovered.was_behind, recovered.tokens_ended)


def retire_secret(league: League, reason: str) -> RetirementRecord:
    """Give up the secret that is promised for the next night, and promise another."""
    _check_reason(reason)
    with in_charge(league), league.locks.entries():
        if announcement := league.open_announcement():
            raise AnnouncedError(announcement, "no secret can be retired")
        for folder in league.night_folders()[-1:]:
            if not (folder / NIGHT_RECORD).exists():
                raise InputError(
                    f"Night {folder.name} is unfinished. Finish it with `referee night --resume`. "
                    "If its own secret is known, give it up with `referee night --abandon`."
                )
        league.vault.mark_exposed(reason)  # so that the next night finishes this after a stop
        return add_retirement(league, reason)


def list_losses(league: League) -> list[Loss]:
    """What `record_loss` would give up."""
    with league.locks.night(), league.database() as db:
        return find_losses(league, db)[1]


def record_loss(league: League, reason: str, *, change_results: bool = False) -> list[Loss]:
    """Sign that the damaged and missing files are lost, and go on without them. Nothing is deleted."""
    _check_reason(reason)
    league.require_writable()
    with league.locks.night(), league.locks.entries(), league.database() as db:
        chain, losses = find_losses(league, db)
        require_key(league, chain)
        if not change_results and (changes := [loss.consequence for loss in losses if loss.consequence]):
            raise InputError(
                f"To go on without these files would change results. {' '.join(changes)} "
                "Put the files back if you can: --dry-run lists them. Otherwise add --change-results."
            )
        for loss in losses:
            _give_up(league, db, chain, loss, reason)
        Chain(league).save()
        settle_names(league, db)  # a rename whose record is lost is signed again
    return losses


def _give_up(league: League, db: sqlite3.Connection, chain: Chain, loss: Loss, reason: str) -> None:
    folder = loss.folder
    names = [None if one.path == folder else one.path.relative_to(folder).as_posix() for one in loss.files]
    record = LossRecord(
        **chain.next_place(),
        night=None if folder == league.nights_folder else folder.name,
        reason=reason,
        files=tuple(
            LostFile(name, one.sequence, one.sha256) for name, one in zip(names, loss.files, strict=True)
        ),
    )
    # The record comes first, so that a stop can never leave files taken out without a word.
    chain.append(folder / notice_name("loss", record.sequence), record)
    paths = [folder / name for name in names if name]
    if {NIGHT_RECORD, PLAN}.intersection(names):
        paths = sorted(set(folder.iterdir()) - set(notice_files(folder)) | set(paths))
    set_aside(filter(os.path.lexists, paths), league.nights_folder, record.sequence)
    if Night.lies_in(folder):
        load_and_index(db, folder)
    else:
        db.execute("DELETE FROM nights WHERE id = ?", (folder.name,))


def _check_reason(reason: str) -> None:
    if not reason.strip() or len(reason) > MAX_REASON_LENGTH:
        raise InputError(f"Give a reason of at most {MAX_REASON_LENGTH:,} characters. It is published.")
