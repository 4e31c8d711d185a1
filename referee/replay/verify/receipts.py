"""Holds a receipt against the nights: was the secret that it promises used, and did its bot play?"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from referee.base.text import quoted
from referee.replay.findings import FindingError, Kind
from referee.replay.history import record_paths
from referee.replay.layout import NIGHT_RECORD, notice_files
from referee.replay.record_files import Sealed, read_record
from referee.replay.records import Announcement, Notice, Plan, Receipt, RetirementRecord
from referee.replay.verify.chain import ChainLink
from referee.replay.verify.report import Verification


def earlier_links(nights: Path, given: Sequence[ChainLink]) -> Iterator[ChainLink]:
    """Of the other nights in a league's folder. A record that cannot be read is a gap in the chain."""
    last = max((link.sequence for link in given if link.plan and link.plan.committed), default=0)
    known = {link.sha256 for link in given}
    for folder in sorted(nights.glob("*/")):
        records = record_paths(folder) if (folder / NIGHT_RECORD).exists() else ()
        for path, kind in (*records, *((path, Notice) for path in notice_files(folder))):
            with suppress(FindingError):
                link = ChainLink.of(path, read_record(path, kind))  # type: ignore[arg-type]
                if link.sequence < last and link.sha256 not in known:
                    yield link


def is_for_one_of(receipt: Receipt, links: Sequence[ChainLink]) -> bool:
    return any(link.plan and link.plan.commitment == receipt.commitment for link in links)


def check_receipt(
    path: Path, sealed: Sealed[Receipt], links: Sequence[ChainLink], report: Verification
) -> bool:
    """Returns False if the records that would settle it were not given."""
    receipt, signer = sealed.record, sealed.seal.signer
    chain = sorted((link for link in links if link.signer == signer), key=lambda link: link.sequence)
    plans = [link.plan for link in chain if link.plan]
    promised = {receipt.commitment}
    for link in chain:
        if link.plan and link.plan.committed and link.plan.commitment in promised:
            break  # a restore also retires a secret that has been used since the backup
        if isinstance(notice := link.notice, RetirementRecord) and promised & set(notice.retired):
            promised.add(notice.next_commitment)
            report.notes.append(f"The secret that {path} promises was retired on {notice.written[:10]}.")
    if not plans:
        report.add(path, Kind.WRONG_SIGNER, f"it is signed by {signer}, who signed none of these nights")
    elif plan := next((plan for plan in plans if plan.committed and plan.commitment in promised), None):
        _check_entry(path, receipt, plan, report)
        if plan.commitment == receipt.commitment:  # and not one that took its place
            report.held_receipts.add((signer, plan.night))
    else:
        return _check_unused(path, receipt, promised, chain, report)
    return True


def _check_entry(path: Path, receipt: Receipt, plan: Plan, report: Verification) -> None:
    name = quoted(receipt.bot.name)
    if receipt.bot not in plan.entrants:
        if any(entrant.name == receipt.bot.name for entrant in plan.entrants):
            what = f"played another version of {name}. If you submitted it again, check the later receipt"
        else:
            what = f"has no entrant {name}"
            if any(entrant.digest == receipt.bot.digest for entrant in plan.entrants):
                what += ". If you were renamed, check the receipt for your new name"
        report.add(path, Kind.BROKEN_CHAIN, f"night {plan.night} {what}")
    elif all(night.night != plan.night for night in report.nights):
        report.notes.append(
            f"{path} is for the earlier night {plan.night}, which kept it. Each night's record promises the "
            "next secret, so the records since then were checked as a chain."
        )


def _check_unused(
    path: Path, receipt: Receipt, promised: set[str], chain: Sequence[ChainLink], report: Verification
) -> bool:
    """No night here used its secret. That is a fault only if none that was left out can have used it."""
    no_night = "no night here was dealt from the secret that it promises"
    closes = _when_entries_closed(chain)
    if not closes:
        report.add(path, Kind.BROKEN_CHAIN, f"{no_night}, as a night with --seed or --practice never is")
        return True
    sequences = {link.sequence for link in chain}

    def follows_unbroken(sequence: int) -> bool:
        """From the committed night before it, or from the league's first record."""
        return sequences.issuperset(
            range(max((one for one in closes if one < sequence), default=1), sequence)
        )

    open_promise = next(link.next_commitment for link in reversed(chain) if link.next_commitment)
    if open_promise in promised and receipt.written >= closes[max(closes)] and follows_unbroken(max(closes)):
        report.notes.append(f"{path} is for the night after these. Its secret is the one that they promise.")
        return True
    due = next((sequence for sequence, closed in closes.items() if closed >= receipt.written), None)
    if due and follows_unbroken(due):
        report.add(path, Kind.BROKEN_CHAIN, no_night)
        return True
    return False


def _when_entries_closed(chain: Sequence[ChainLink]) -> dict[int, str]:
    """For each committed night, by its place in the chain: when it was announced, or else when it began."""
    notices = (link.notice for link in chain)
    announced = {each.plan.night: each.written for each in notices if isinstance(each, Announcement)}
    return {
        link.sequence: announced.get(link.plan.night, link.plan.started)
        for link in chain
        if link.plan and link.plan.committed
    }
