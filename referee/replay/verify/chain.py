"""Checks what ties nights together: the chain of records, each promise of a secret, and receipts."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from referee.base.text import quoted
from referee.replay.findings import Kind
from referee.replay.record_files import Sealed
from referee.replay.records import Link, NightRecord, Plan, Receipt
from referee.replay.verify.report import Report


class ChainLink(NamedTuple):
    """What is kept of a record once its night has been checked."""

    path: Path
    signer: str | None
    sha256: str
    sequence: int
    previous: str | None
    plan: Plan | None = None  # these two only for a night's own record
    next_commitment: str | None = None

    @staticmethod
    def of(path: Path, sealed: Sealed[Link]) -> ChainLink:
        record, seal = sealed
        link = ChainLink(path, seal.signer, seal.sha256, record.sequence, record.previous)
        if isinstance(record, NightRecord):
            return link._replace(plan=record.plan, next_commitment=record.next_commitment)
        return link


def check_league(links: Sequence[ChainLink], report: Report) -> None:
    """What only a league's whole folder shows: it has one key, and no record has been taken out."""
    sequences = {link.sequence for link in links}
    for link in links:
        if link.signer != links[0].signer:
            sentence = f"it is signed by {link.signer}, but the league's first record by {links[0].signer}"
            report.add(link.path, Kind.WRONG_SIGNER, sentence)
        if link.sequence > 1 and link.sequence - 1 not in sequences:
            report.add(
                link.path,
                Kind.MISSING,
                f"the league's record {link.sequence - 1}, just before it, is not there",
            )


def check_chains(links: Sequence[ChainLink], report: Report) -> None:
    """Each key has a chain of its own. Any part of one can be checked."""
    chains: defaultdict[str | None, dict[str, ChainLink]] = defaultdict(dict)
    for link in links:
        chains[link.signer][link.sha256] = link  # a record may have been given twice
    for chain in chains.values():
        _check_chain(sorted(chain.values(), key=lambda link: link.sequence), report)


def _check_chain(chain: Sequence[ChainLink], report: Report) -> None:
    before: ChainLink | None = None
    promised: str | None = None  # by the night before, if no record since then is absent
    for link in chain:
        if before and link.sequence > before.sequence + 1:
            report.notes.append(
                f"Record {link.sequence - 1} of the league was not given, so the chain has a gap there."
            )
            before = promised = None
        if problem := _link_problem(link, before) or _promise_problem(link, promised):
            report.add(link.path, Kind.BROKEN_CHAIN, problem)
        before, promised = link, link.next_commitment or promised


def _link_problem(link: ChainLink, before: ChainLink | None) -> str | None:
    if (link.sequence == 1) != (link.previous is None):
        return "every record but a league's first names the one before it"
    if before and before.sequence == link.sequence:
        return f"it and {before.path} both claim to be the league's record {link.sequence}"
    if before and before.sha256 != link.previous:
        return f"the record before it was not {before.path}"
    return None


def _promise_problem(link: ChainLink, promised: str | None) -> str | None:
    if link.plan is None:
        return None
    if link.next_commitment == link.plan.commitment:
        return "the secret that it promises for the next night is the one that it reveals"
    if promised and link.plan.committed and link.plan.commitment != promised:
        return "its secret is not the one that the night before promised"
    if promised and not link.plan.committed and link.next_commitment != promised:
        return "it did not use the promised secret, so it must pass that promise on, and it does not"
    return None


def check_receipt(path: Path, sealed: Sealed[Receipt], links: Sequence[ChainLink], report: Report) -> None:
    """One of the nights must have been dealt from the receipt's secret, and have played the receipt's bot."""
    receipt, signer = sealed.record, sealed.seal.signer
    plans = [link.plan for link in links if link.plan and link.signer == signer]
    plan = next((plan for plan in plans if plan.committed and plan.commitment == receipt.commitment), None)
    if not plans:
        report.add(path, Kind.WRONG_SIGNER, f"it is signed by {signer}, who signed none of these nights")
    elif plan is None:
        why = (
            "" if any(plan.committed for plan in plans) else ", as a night with --seed or --practice never is"
        )
        report.add(path, Kind.BROKEN_CHAIN, f"no night here was dealt from the secret that it promises{why}")
    elif receipt.bot not in plan.entrants:
        name = quoted(receipt.bot.name)
        if any(entrant.name == receipt.bot.name for entrant in plan.entrants):
            what = f"played another version of {name}. If you submitted it again, check the later receipt"
        else:
            what = f"has no entrant {name}"
        report.add(path, Kind.BROKEN_CHAIN, f"night {plan.night} {what}")
