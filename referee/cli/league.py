"""`referee init` and `doctor`: setting a league up."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from referee.base.errors import RefusalError
from referee.base.text import counted
from referee.cli import options
from referee.cli.output import print_json, print_table, say, tell
from referee.cli.repairs import warn_of_damaged_replays


def init(
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="Where to make it. Default: the league's folder.")
    ] = None,
    league: options.League = options.DEFAULT_LEAGUE,
    as_json: options.Json = False,
) -> None:
    """Make a league, with its settings and its signing key.

    An existing league is left as it is.
    """
    from referee.league.folder import League
    from referee.league.settings import SETTINGS_FILE

    folder = folder or league
    is_new = not (folder / SETTINGS_FILE).exists()
    fingerprint = League.create(folder).vault.fingerprint()
    if as_json:
        print_json({"league": folder, "created": is_new, "key": fingerprint})
        return
    say(f"Made a league in {folder}." if is_new else f"{folder} is already a league.")
    say(f"Its settings are in {folder / SETTINGS_FILE}.")
    say(f"Give your entrants the fingerprint of its key: {fingerprint}")
    say(f"Next: {options.command_in(folder, 'submit', 'BOT')}")


def rebuild(league: options.League = options.DEFAULT_LEAGUE, as_json: options.Json = False) -> None:
    """Make the league's database again from its files.

    Results come from the nights' records and replays. If the database was lost, entries come from the
    receipts, and invitations must be made again.
    """
    from referee.league import repairs
    from referee.league.entries import list_entries
    from referee.league.folder import League

    opened = League(league)
    rebuilt = repairs.rebuild(opened)
    nights, entries = len(opened.night_folders()), len(list_entries(opened))
    if as_json:
        print_json({"nights": nights, "entries": entries, **vars(rebuilt)})
    else:
        say(f"{opened.database_file} now holds {counted(nights, 'night')} and {counted(entries, 'bot')}.")
    if rebuilt.from_receipts:
        tell("Entries came from the receipts. Repeat any `referee invite`: only a roster's tokens are kept.")
    warn_of_damaged_replays(rebuilt.damaged_replays)


if TYPE_CHECKING:
    from referee.sandbox.doctor import HostReport, PromiseResult


def doctor(
    league: options.League = options.DEFAULT_LEAGUE,
    index: Annotated[
        bool, typer.Option("--try-index", help="Ask the package index, even if the league names none.")
    ] = False,
    accept_gaps: options.AcceptGaps = None,
    as_json: options.Json = False,
) -> None:
    """Try the sandbox and the league's limits, and list what this host can build and run.

    Test bots make their attempts on decoys in the league's folder, once in the sandbox and once without it.
    The exit status is 1 if a night would refuse to start.
    """
    from referee.league.host import examine_host, languages_of_host
    from referee.league.settings import settings_for

    folder = None if league == options.DEFAULT_LEAGUE and not league.is_dir() else league
    report = examine_host(folder, options.isolation_from(False, accept_gaps), try_index=index)
    runs, builds = languages_of_host(settings_for(league).dependencies.runtimes)
    if as_json:
        languages = {
            "runs": [{"name": name, "version": version} for name, version in runs.items()],
            "builds": [{"language": language, "compiler": tool} for language, tool in builds.items()],
        }
        print_json({**vars(report), "folder": folder and str(folder), **languages})
    elif report.protections:
        print_table(("Runs", "Version"), runs.items())
        say()
        print_table(
            ("Builds", "With"), [(language, tool or "not installed") for language, tool in builds.items()]
        )
        say()
        _print_report(report, folder)
    else:
        say("The sandbox needs Linux. On macOS, --no-sandbox runs bots that you trust. On Windows, use WSL2.")
    if not report.ready:
        raise typer.Exit(RefusalError.exit_status)


def _print_report(report: "HostReport", folder: Path | None) -> None:
    say(f"In force: {', '.join(report.protections)}")
    say(f"Tried in {folder}." if folder else "There is no league here, so the default limits were tried.")
    if report.findings:
        say()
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
    for label, sentences in (("Warning", report.warnings), ("Problem", report.problems)):
        for sentence in sentences:
            say(f"\n{label}: {sentence}")
    if not report.ready:
        say("\nA night would refuse to start here.")
    elif report.gaps:
        say("\nWith these gaps accepted a night would start. Run only bots that you trust.")
    else:
        say("\nEvery promise holds here.")


def _verdict(finding: "PromiseResult") -> str:
    return "holds" if finding.holds else "accepted" if finding.accepted else "FAILS"


def _attempts(finding: "PromiseResult") -> str:
    from referee.sandbox.doctor import Outcome

    outcomes = list(finding.attempts.values())
    if worked := [name for name, outcome in finding.attempts.items() if outcome is Outcome.WORKED]:
        return f"{len(worked)} of {len(outcomes)} worked: it could {worked[0]}"
    moot = outcomes.count(Outcome.MOOT)
    return f"{len(outcomes) - moot} stopped" + (f", {moot} impossible here anyway" if moot else "")
