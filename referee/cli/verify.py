"""`referee verify`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from referee.base.text import counted, printable
from referee.cli.options import Json
from referee.cli.output import print_json, say

if TYPE_CHECKING:
    from referee.replay.verify.report import CheckedNight, Claim, Verification


def verify(
    paths: Annotated[
        list[str],
        typer.Argument(
            metavar="PATH...",
            help="Replays, exports, receipts, folders of series, nights, leagues or matches, or the "
            "address of a night or a league on the web.",
        ),
    ],
    key: Annotated[
        str | None,
        typer.Option("--key", metavar="FINGERPRINT", help="Accept only files that this key signed."),
    ] = None,
    receipts: Annotated[
        list[Path] | None,
        typer.Option(
            "--receipt",
            metavar="FILE",
            help="Check that the night kept this receipt or announcement. Repeatable.",
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Check games and nights from their files alone.

    It checks the seals, deals again from the seeds, plays each move through the rules, and repeats the
    clock's arithmetic, the scores and the standings. Each finding is one line, and makes the exit status 1.
    """
    from referee.replay.verify.paths import is_address
    from referee.replay.verify.paths import verify as verify_paths

    if any(map(is_address, paths)):
        from referee.web.remote.verifying import verify as verify_paths

    report = verify_paths(paths, key=key, receipts=receipts or ())
    if as_json:
        print_json(_fields(report))
    else:
        say("\n".join(_lines(report)))
    raise typer.Exit(0 if report.ok else 1)


def _fields(report: "Verification") -> dict[str, object]:
    return {
        "ok": report.ok,
        "findings": [{"path": path, **finding._asdict()} for path, finding in report.problems],
        "replays": report.replays,
        "replays_alone": report.replays_alone,
        "unsigned": report.unsigned,
        "receipts": report.receipts,
        "signers": list(report.signers),
        "nights": report.nights,
        "notes": report.notes,
        "notices": list(report.notices.values()),
        "unfinished": report.unfinished,
        "proved": report.proved,
        "on_trust": report.on_trust,
    }


def _lines(report: "Verification") -> Iterator[str]:
    from referee.replay.records import Announcement

    yield from map(str, report.problems)
    if not report.ok:
        yield from (f"Signed by {signer}." for signer in report.signers)
        yield f"FAILED: {counted(len(report.problems), 'finding')}, after checking {_extent(report)}."
        return
    yield from map(_night_line, report.nights)
    for notice in report.notices.values():
        if not isinstance(notice, Announcement):  # its night's line has it, or else a note
            yield printable(f"{notice.describe()}. The organiser's reason: {notice.reason}")
    yield from report.notes
    if report.replays_alone:
        yield "A replay alone shows that its game fits its seed. Only its night shows that the seed is fair."
    if report.unsigned:
        yield f"{counted(report.unsigned, 'replay')} unsigned: anyone could have written such a file."
    for signer in report.signers:
        yield f"Signed by {signer}" + ("." if report.pinned else ". Pin the league's key with --key.")
    yield from _claim_lines("Proved:", report.proved, report)
    yield from _claim_lines("Taken on trust:", report.on_trust, report)
    whole = {night.last_record for night in report.nights if night.whole}
    is_partial = report.unfinished or any(night.last_record not in whole for night in report.nights)
    yield f"Verified {_extent(report)}{', but NOT a whole night' if is_partial else ''}."


def _claim_lines(heading: str, claims: "list[Claim]", report: "Verification") -> Iterator[str]:
    if claims:
        yield heading
    for claim in claims:
        numbers = ", ".join(night.partition("-")[0].lstrip("0") for night in claim.nights)
        is_general = len(claim.nights) in (0, len({night.night for night in report.nights}))
        only = f" ({'Night' if len(claim.nights) == 1 else 'Nights'} {numbers})"
        yield f"  {claim.sentence}{'' if is_general else only}"


def _night_line(night: "CheckedNight") -> str:
    series = counted(night.series, "series", "series")
    extent = f"all of its {series}" if night.status != "abandoned" else f"what was played of its {series}"
    if night.only_series:
        extent = f"PARTIAL: only {night.only_series}, of {series}"
    elif night.lost:
        extent += f", but for {counted(night.lost, 'LOST replay')}"
    elif not night.whole:
        extent = "PARTIAL: its records only, and no replay"
    facts = [night.status, extent, "committed deals" if night.committed else "deals NOT committed"]
    if night.beacon:
        facts.append(f"announced for {night.beacon.describe()}")
    if night.rulings:
        facts.append(counted(night.rulings, "ruling"))
    return f"Night {night.night}: {'; '.join(facts)}; last record {night.last_record[:16]}."


def _extent(report: "Verification") -> str:
    records = [(len(report.nights), "night's record", "nights' records"), (report.receipts, "receipt", None)]
    return ", ".join([counted(report.replays, "replay"), *(counted(*each) for each in records if each[0])])
