"""Checks what ties nights together: the chain of records, and each promise that was made before a night.

Is a night the one that was announced, dealt from the beacon's round that it named? Was the secret that a
receipt promises used, and did its bot play?
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from referee.base.text import quoted
from referee.records.difference import difference
from referee.records.documents import (
    Announcement,
    Link,
    LossRecord,
    NightRecord,
    Notice,
    Plan,
    Receipt,
    RenameRecord,
    RetirementRecord,
    Sealed,
    Status,
    latest_names,
    read_record,
    two_names_of_one,
)
from referee.records.formats import FindingError, Kind
from referee.records.history import record_paths
from referee.records.layout import NIGHT_RECORD, notice_files
from referee.records.lines import Entrant
from referee.verify.report import Verification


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


def _latest_names(chain: Sequence[ChainLink]) -> dict[str, str]:
    records = (link.notice for link in chain if isinstance(link.notice, RenameRecord))
    return latest_names(rename for record in records for rename in record.renames)


def _check_renames(chain: Sequence[ChainLink], report: Verification) -> None:
    """A rename gives earlier nights to a new name. It cannot make one entrant of two who have met."""
    renames = [(link.path, link.notice.renames) for link in chain if isinstance(link.notice, RenameRecord)]
    latest = _latest_names(chain)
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
                f"Record {link.sequence - 1} of the league {why}, so the records on either side of it "
                "were not checked against each other."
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


# Announcements, and the beacon that they name.


def check_beacon(path: Path, plan: Plan, report: Verification) -> None:
    if (beacon := plan.beacon) is None:
        return
    if problem := beacon.chain.problem():
        report.add(path, Kind.WRONG_DEAL, f"its beacon cannot be used: {problem}")
    elif beacon.signature and not beacon.is_signed():
        report.add(path, Kind.WRONG_DEAL, f"its beacon's chain did not sign round {beacon.round} like that")


def check_kept(path: Path, announcement: Announcement, plan: Plan, report: Verification) -> None:
    """`plan` is that of the night as it was played."""
    announced = announcement.plan
    unsigned = replace(plan.beacon, signature=None) if plan.beacon else None
    played = replace(plan, format=announced.format, started=announced.started, beacon=unsigned)
    if wrong := difference(played, announced):
        report.add(path, Kind.BROKEN_CHAIN, f"night {plan.night} is not as it was announced: {wrong}")
    elif announcement.written > f"{announcement.beacon.time:%Y-%m-%dT%H:%M:%SZ}":
        report.add(path, Kind.WRONG_DEAL, "it names a round that was already out when it was written")


def check_held(
    path: Path, sealed: Sealed[Announcement], links: Sequence[ChainLink], report: Verification
) -> None:
    """Somebody saved this announcement. Its night must be among those that are given, and be finished."""
    announcement, signer = sealed.record, sealed.seal.signer
    name = announcement.plan.night
    nights = [link for link in links if link.plan and link.signer == signer and link.plan.night == name]
    for night in nights:
        assert night.plan
        check_kept(path, announcement, night.plan, report)
        if night.status is Status.ABANDONED:
            report.add(path, Kind.BROKEN_CHAIN, f"night {name} was announced, and then abandoned")
        report.held_announcements.append((signer, night.plan))
    if not any(link.signer == signer for link in links):
        report.add(path, Kind.WRONG_SIGNER, f"it is signed by {signer}, who signed none of these nights")
    elif not nights and announcement.beacon.time > datetime.now(UTC):
        report.add(path, Kind.UNFINISHED, f"night {name} is still to come: {announcement.beacon.describe()}")
    elif not nights:
        report.add(path, Kind.MISSING, f"night {name} was announced, and has no record here")


def is_for_another_night(announced: str, links: Sequence[ChainLink]) -> bool:
    """Than those given. One with its number but another date has taken its place."""
    numbers = {link.plan.night.partition("-")[0] for link in links if link.plan}
    return bool(numbers) and announced.partition("-")[0] not in numbers


def note_unplayed(links: Sequence[ChainLink], alone: Collection[Path], report: Verification) -> None:
    """A file that was given `alone`, without its folder, cannot show what became of its night."""
    played = {(link.signer, link.plan.night) for link in links if link.plan}
    lost = {(link.signer, link.notice.night) for link in links if isinstance(link.notice, LossRecord)}
    announced = {
        (link.signer, one.plan.night): (one, link.path in alone)
        for link in sorted(links, key=lambda link: link.path not in alone)
        if isinstance(one := link.notice, Announcement)
    }
    for (signer, name), (announcement, is_alone) in announced.items():
        if (signer, name) in played or (signer, name) in lost:
            continue
        beacon = announcement.beacon
        is_due = beacon.time <= datetime.now(UTC)
        state = "is OVERDUE: it has no record here" if is_due else "is still to come"
        if is_due and is_alone:
            state = "was not given. To check it, give its zip or address, and this file as --receipt"
        report.unfinished += is_due or not played  # a night to come takes nothing from those before it
        report.notes.append(f"Night {name} was announced for {beacon.describe()}, and {state}.")


def other_links(nights: Path, given: Sequence[ChainLink]) -> Iterator[ChainLink]:
    """Of the other nights in a league's folder. A record that cannot be read is a gap in the chain."""
    known = {link.sha256 for link in given}
    for folder in sorted(nights.glob("*/")):
        records = record_paths(folder) if (folder / NIGHT_RECORD).exists() else ()
        for path, kind in (*records, *((path, Notice) for path in notice_files(folder))):
            with suppress(FindingError):
                link = ChainLink.of(path, read_record(path, kind))  # type: ignore[arg-type]
                if link.sha256 not in known:
                    yield link


# Receipts.


def check_receipt(
    path: Path, sealed: Sealed[Receipt], links: Sequence[ChainLink], report: Verification
) -> bool:
    """Returns False if the records that would settle it were not given."""
    receipt, signer = sealed.record, sealed.seal.signer
    chain = sorted((link for link in links if link.signer == signer), key=lambda link: link.sequence)
    given = [link.sequence for link in chain if (signer, link.plan) in report.plans]
    # A night that was given, and closed after the receipt, cannot be excused by a later one that was not.
    closes = _when_entries_closed(chain)
    due = next((one for one in given if closes.get(one, "") > receipt.written), math.inf)
    plans = [link.plan for link in chain if link.plan and (link.sequence <= due or link.sequence in given)]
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
        _check_entry(path, receipt, plan, latest := _latest_names(chain), report)
        if plan.commitment == receipt.commitment:  # and not one that took its place
            report.held_receipts.append((signer, plan))
        for later in plans[plans.index(plan) + 1 :]:  # a bot plays on until it is replaced
            if _as_played(receipt, later, latest) == receipt.bot:
                report.held_versions.append((signer, later))
            elif (signer, later) in report.plans:
                report.notes.append(f"Night {later.night} did not play the version in {path}.")
    else:
        return _check_unused(path, receipt, promised, chain, report)
    return True


def _check_entry(
    path: Path, receipt: Receipt, plan: Plan, latest: Mapping[str, str], report: Verification
) -> None:
    name, played = quoted(receipt.bot.name), _as_played(receipt, plan, latest)
    if played != receipt.bot:
        if played:
            what = f"played another version of {name}. If you submitted it again, check the later receipt"
        else:
            what = f"has no entrant {name}"
            if any(entrant.digest == receipt.bot.digest for entrant in plan.entrants):
                what += ". If you were renamed, check the receipt for your new name"
        report.add(path, Kind.BROKEN_CHAIN, f"night {plan.night} {what}")
    elif all((len(night.night), night.night) < (len(plan.night), plan.night) for night in report.nights):
        report.notes.append(f"{path} is for the later night {plan.night}. To check it, give that night.")
    elif all(night.night != plan.night for night in report.nights):
        report.notes.append(
            f"{path} is for the earlier night {plan.night}, which kept it. Each night's record promises the "
            "next secret, so the records since then were checked as a chain."
        )


def _as_played(receipt: Receipt, plan: Plan, latest: Mapping[str, str]) -> Entrant | None:
    """The receipt's entrant in that night, under the receipt's name."""
    own = latest.get(receipt.bot.name, receipt.bot.name)
    played = next((one for one in plan.entrants if latest.get(one.name, one.name) == own), None)
    return played and replace(played, name=receipt.bot.name)


def _check_unused(
    path: Path, receipt: Receipt, promised: set[str], chain: Sequence[ChainLink], report: Verification
) -> bool:
    """No night here used its secret. That is a fault only if none that was left out can have used it."""
    no_night = "no night here was dealt from the secret that it promises"
    closes = _when_entries_closed(chain)
    if not closes:
        report.add(
            path, Kind.BROKEN_CHAIN, f"{no_night}, as a night with --seed, --practice or --only never is"
        )
        return True
    sequences = {link.sequence for link in chain}

    def follows_unbroken(sequence: int) -> bool:
        """From the committed night before it, or from the league's first record."""
        return sequences.issuperset(
            range(max((one for one in closes if one < sequence), default=1), sequence)
        )

    open_promise = next(link.next_commitment for link in reversed(chain) if link.next_commitment)
    if open_promise in promised and receipt.written >= closes[max(closes)] and follows_unbroken(max(closes)):
        last = next(link.plan.night for link in reversed(chain) if link.plan)
        report.notes.append(f"{path} is for the night after {last}. Its secret is the one that is promised.")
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
