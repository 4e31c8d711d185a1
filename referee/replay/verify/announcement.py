"""Checks that a night is the one that was announced, and was dealt from the beacon's round that it named."""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import replace

from referee.replay.differences import difference
from referee.replay.findings import Kind
from referee.replay.record_files import Sealed
from referee.replay.records import Announcement, LossRecord, Plan, Status
from referee.replay.verify.chain import ChainLink
from referee.replay.verify.report import Verification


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
        report.held_announcements.add((signer, name))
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
