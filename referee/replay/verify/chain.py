"""Checks what ties nights together: the chain of records, and each promise of a secret."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from referee.base.text import quoted
from referee.replay.findings import Kind
from referee.replay.record_files import Sealed
from referee.replay.records import (
    Announcement,
    Link,
    LossRecord,
    NightRecord,
    Notice,
    Plan,
    RenameRecord,
    RetirementRecord,
    Status,
)
from referee.replay.renames import latest_names, two_names_of_one
from referee.replay.verify.report import Verification


class ChainLink(NamedTuple):
    """What is kept of a record once its night has been checked."""

    path: Path
    signer: str | None
    sha256: str
    sequence: int
    previous: str | None
    plan: Plan | None = None  # of a night's own record
    next_commitment: str | None = None
    notice: Notice | None = None
    status: Status | None = None  # with `plan`

    @staticmethod
    def of(path: Path, sealed: Sealed[Link] | Sealed[Notice]) -> ChainLink:
        record, seal = sealed
        link = ChainLink(path, seal.signer, seal.sha256, record.sequence, record.previous)
        if isinstance(record, NightRecord):
            return link._replace(
                plan=record.plan, status=record.status, next_commitment=record.next_commitment
            )
        if isinstance(record, RetirementRecord):
            return link._replace(notice=record, next_commitment=record.next_commitment)
        return link._replace(notice=record) if isinstance(record, Notice) else link


def check_notices(paths: Iterable[Path], report: Verification, signer: str | None = None) -> list[ChainLink]:
    """Each is told to whoever verifies, since the organiser's word is all that stands behind it."""
    links = []
    for path in paths:
        sealed: Sealed[Notice] | None = report.read(path, Notice)  # type: ignore[arg-type]
        if sealed:
            report.count_seal(path, sealed.seal, signer)
            report.notices[sealed.seal.sha256] = sealed.record
            links.append(ChainLink.of(path, sealed))
    return links


def _lost_records(links: Iterable[ChainLink]) -> set[int]:
    return {one for link in links if isinstance(link.notice, LossRecord) for one in link.notice.sequences}


def check_league(links: Sequence[ChainLink], report: Verification) -> None:
    """What only a league's whole folder shows: it has one key, and no record has been taken out."""
    sequences, lost = {link.sequence for link in links}, _lost_records(links)
    for link in links:
        if link.signer != links[0].signer:
            sentence = f"it is signed by {link.signer}, but the league's first record by {links[0].signer}"
            report.add(link.path, Kind.WRONG_SIGNER, sentence)
        absent = link.sequence - 1
        while absent in lost:
            absent -= 1
        if absent and absent not in sequences:
            report.add(link.path, Kind.MISSING, f"the league's record {absent}, just before it, is not there")


def check_chains(links: Sequence[ChainLink], report: Verification) -> None:
    """Each key has a chain of its own. Any part of one can be checked."""
    chains: defaultdict[str | None, dict[str, ChainLink]] = defaultdict(dict)
    for link in links:
        chains[link.signer][link.sha256] = link  # a record may have been given twice
    for chain in chains.values():
        in_order = sorted(chain.values(), key=lambda link: link.sequence)
        _check_chain(in_order, report)
        _check_nothing_comes_between(in_order, report)
        _check_renames(in_order, report)


def _check_renames(chain: Sequence[ChainLink], report: Verification) -> None:
    """A rename gives earlier nights to a new name. It cannot make one entrant of two who have met."""
    renames = [(link.path, link.notice.renames) for link in chain if isinstance(link.notice, RenameRecord)]
    latest = latest_names(rename for _, listed in renames for rename in listed)
    for plan in (link.plan for link in chain if link.plan):
        if both := two_names_of_one(latest, (entrant.name for entrant in plan.entrants)):
            joined = latest[both[0]]
            path = next(path for path, listed in renames[::-1] if any(one.new == joined for one in listed))
            sentence = f"it makes one entrant of {quoted(both[0])} and {quoted(both[1])}"
            report.add(path, Kind.BROKEN_CHAIN, f"{sentence}, who both played night {plan.night}")
            return


def _check_nothing_comes_between(chain: Sequence[ChainLink], report: Verification) -> None:
    """After an announcement comes its night, before any other night, announcement or retirement."""
    announced, sequence = None, 0
    for link in chain:
        notice = link.notice
        is_settled = link.plan and link.plan.night == announced
        if (
            is_settled
            or link.sequence > sequence + 1
            or (isinstance(notice, LossRecord) and notice.night == announced)
        ):
            announced = None
        if announced and (link.plan or isinstance(notice, Announcement | RetirementRecord)):
            report.add(
                link.path, Kind.BROKEN_CHAIN, f"night {announced} was announced before it, and dropped"
            )
            announced = None
        if isinstance(notice, Announcement):
            announced = notice.plan.night
        sequence = link.sequence


def _check_chain(chain: Sequence[ChainLink], report: Verification) -> None:
    before: ChainLink | None = None
    promised: str | None = None  # by the night before, if no record since then is absent
    lost = _lost_records(chain)
    for link in chain:
        if before and link.sequence > before.sequence + 1:
            why = "is lost" if link.sequence - 1 in lost else "was not given"
            report.notes.append(
                f"Record {link.sequence - 1} of the league {why}, so the chain has a gap there."
            )
            before = promised = None
        if problem := _link_problem(link, before) or _promise_problem(link, promised):
            report.add(link.path, Kind.BROKEN_CHAIN, problem)
        before, promised = link, link.next_commitment or promised
        if isinstance(link.notice, LossRecord) and link.notice.ends_promise:
            promised = None


def _link_problem(link: ChainLink, before: ChainLink | None) -> str | None:
    if (link.sequence == 1) != (link.previous is None):
        return "every record but a league's first names the one before it"
    if before and before.sequence == link.sequence:
        return f"it and {before.path} both claim to be the league's record {link.sequence}"
    if before and before.sha256 != link.previous:
        return f"the record before it was not {before.path}"
    return None


def _promise_problem(link: ChainLink, promised: str | None) -> str | None:
    if promised and isinstance(link.notice, RetirementRecord) and promised not in link.notice.retired:
        return "the secret that it retires is not the one that was promised"
    if link.plan is None:
        return None
    if link.next_commitment == link.plan.commitment:
        return "the secret that it promises for the next night is the one that it reveals"
    if promised and link.plan.committed and link.plan.commitment != promised:
        return "its secret is not the one that the night before promised"
    if promised and not link.plan.committed and link.next_commitment != promised:
        return "it did not use the promised secret, so it must pass that promise on, and it does not"
    return None
