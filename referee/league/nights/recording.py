"""Adds to a league's chain: a night's record, its rulings, and the retirement of a secret.

The caller holds the night lock.
"""

from collections.abc import Callable
from functools import partial

from referee.base.files import sync
from referee.league.league import League
from referee.league.nights.chain import Chain
from referee.league.nights.integrity import promised_commitment
from referee.league.nights.night import Night
from referee.league.vault import new_secret
from referee.records.documents import (
    Link,
    NightRecord,
    RetirementRecord,
    RulingRecord,
    SequelRecord,
    Status,
)
from referee.records.layout import (
    NIGHT_RECORD,
    PLAN,
    notice_name,
    ruling_name,
    sequel_name,
)
from referee.scoring.seeds import commitment_to


def close_night(league: League, night: Night, status: Status) -> None:
    """Write the night's record, which reveals its secret."""
    standings, series = tuple(night.scoreboard.standings()), night.unlisted_series()
    with league.locks.entries():
        chain = Chain(league)
        next_commitment = league.next_commitment() if league.vault.has_next() else _lost(league, chain, night)
        record = NightRecord(
            **chain.next_place(),
            plan=night.plan,
            status=status,
            secret=league.vault.secret_behind(night.plan.commitment).hex(),
            next_commitment=next_commitment if night.plan.committed else chain.promised or next_commitment,
            standings=standings,
            series=series,  # type: ignore[arg-type]  # it is only written
        )
        night.take_record(*chain.append(night.folder / NIGHT_RECORD, record))
        night.mark_listed()
        (night.folder / PLAN).unlink()
    sync(night.folder)
    retire_exposed_secret(league)


def _lost(league: League, chain: Chain, night: Night) -> str:
    """The promise for a next secret that is lost. It is retired once the night's record has made it."""
    league.vault.mark_exposed(f"The next secret was lost before night {night.id} had ended.")
    if receipt := league.receipts.last():
        promised = receipt.record.commitment
        is_spent = night.plan.committed and promised == night.plan.commitment
        if not (is_spent or chain.night_that_revealed(promised)):
            return promised
    return commitment_to(new_secret())


def add_retirement(league: League, reason: str) -> RetirementRecord:
    """Give up the next secret, and promise another. The caller holds the entries lock too."""
    chain = Chain(league)
    retired = (promised_commitment(league, chain), league.vault.replace_next())
    record = RetirementRecord(
        **chain.next_place(),
        reason=reason,
        retired=tuple(dict.fromkeys(filter(None, retired))),
        next_commitment=commitment_to(league.vault.next_secret()),
    )
    chain.append(league.nights_folder / notice_name("retirement", record.sequence), record)
    league.vault.end_exposure()
    return record


def retire_exposed_secret(league: League) -> RetirementRecord | None:
    """If a restore or a loss left that to do. It waits for any night whose record is yet to promise it."""
    if not (reason := league.vault.exposure()) or league.night_without_record() or league.announced_folder():
        return None
    with league.locks.entries():
        return add_retirement(league, reason)


def add_ruling(league: League, night: Night) -> None:
    """Record the ruling that the night has just taken."""
    _amend(league, night, ruling_name, partial(RulingRecord, ruling=night.rulings[-1]))


def add_sequel(league: League, night: Night) -> None:
    """Record the games that the night's last ruling left to be played."""
    _amend(league, night, sequel_name, partial(SequelRecord, series=tuple(night.unlisted_series())))
    night.mark_listed()


def _amend(league: League, night: Night, name: Callable[[int], str], make: Callable[..., Link]) -> None:
    assert night.record
    number, standings = len(night.rulings), tuple(night.scoreboard.standings())
    about = {"night": night.id, "night_record": night.record.seal.sha256, "number": number}
    with league.locks.entries():
        chain = Chain(league)
        chain.append(night.folder / name(number), make(**chain.next_place(), **about, standings=standings))
