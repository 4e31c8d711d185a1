"""`referee doctor`."""

from typing import TYPE_CHECKING

import typer

from referee.base.errors import RefusalError
from referee.cli import options
from referee.cli.output import print_json, print_table, say

if TYPE_CHECKING:
    from referee.sandbox.doctor import Finding, Report


def doctor(accept_gaps: options.AcceptGaps = None, as_json: options.Json = False) -> None:
    """Try each of the sandbox's protections on this host.

    A test bot makes its attempts on decoys, once in the sandbox and once without it. The exit status is 1 if
    a night would refuse to start.
    """
    from referee.sandbox.doctor import examine

    report = examine(options.isolation_from(False, accept_gaps))
    if as_json:
        print_json(vars(report))
    elif report.protections:
        _print_report(report)
    else:
        say("The sandbox needs Linux. On macOS, --no-sandbox runs bots that you trust. On Windows, use WSL2.")
    if not report.ready:
        raise typer.Exit(RefusalError.exit_status)


def _print_report(report: "Report") -> None:
    say(f"In force: {', '.join(report.protections)}\n")
    print_table(
        ("A bot", "Verdict", "Attempts"),
        [(finding.promise, _verdict(finding), _attempts(finding)) for finding in report.findings],
    )
    for gap in report.gaps:
        say(f'\nGap "{gap.name}": {gap.risk}.\n  {gap.remedy}\n  Or accept it with --accept-gap {gap.name}.')
    for extra in report.extras:
        say(f"\nFurther layer, {extra.name}: {'in force' if extra.in_force else 'not in force'}.")
        say(f"  It adds {extra.adds}.")
        if not extra.in_force:
            say(f"  {extra.remedy}")
    if not report.ready:
        say("\nA night would refuse to start here.")
    elif report.gaps:
        say("\nWith these gaps accepted a night would start. Run only bots that you trust.")
    else:
        say("\nEvery promise holds here.")


def _verdict(finding: "Finding") -> str:
    return "holds" if finding.holds else "accepted" if finding.accepted else "FAILS"


def _attempts(finding: "Finding") -> str:
    from referee.sandbox.doctor import Outcome

    outcomes = list(finding.attempts.values())
    if worked := [name for name, outcome in finding.attempts.items() if outcome is Outcome.WORKED]:
        return f"{len(worked)} of {len(outcomes)} worked: it could {worked[0]}"
    moot = outcomes.count(Outcome.MOOT)
    return f"{len(outcomes) - moot} stopped" + (f", {moot} impossible here anyway" if moot else "")
