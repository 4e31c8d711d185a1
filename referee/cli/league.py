"""`referee init` and `doctor`: setting a league up."""

from pathlib import Path

from referee.base.errors import RefusalError
from referee.cli.options import ACCEPT_GAPS, DEFAULT_LEAGUE, LEAGUE, Sandbox, argument, command_in, option
from referee.cli.output import Lines, Result, table
from referee.league import host
from referee.league.league import League
from referee.league.settings import SETTINGS_FILE, settings_for
from referee.sandbox.doctor import HostReport, Outcome, PromiseResult


def init(
    folder: Path | None = argument("[DIR]", "Where to make it. Default: the league's folder."),
    league: Path = LEAGUE,
) -> Result:
    """Make a league, with its settings and its signing key.

    An existing league is left as it is.
    """
    folder = folder or league
    is_new = not (folder / SETTINGS_FILE).exists()
    fingerprint = League.create(folder).vault.fingerprint()
    text = [
        f"Made a league in {folder}." if is_new else f"{folder} is already a league.",
        f"Its settings are in {folder / SETTINGS_FILE}.",
        f"Give your entrants the fingerprint of its key: {fingerprint}",
        f"Next: {command_in(folder, 'submit', 'BOT')}",
        f"Or do the rest in a browser: {command_in(folder, 'serve')}",
    ]
    return Result({"league": folder, "created": is_new, "key": fingerprint}, text)


def doctor(
    league: Path = LEAGUE,
    index: bool = option("--try-index", "Ask the package index, even if the league names none."),
    accept_gaps: list[str] | None = ACCEPT_GAPS,
) -> Result:
    """Try the sandbox and the league's limits, and list what this host can build and run.

    Test bots make their attempts on decoys in the league's folder, once in the sandbox and once without it.
    The exit status is 1 if a night would refuse to start.
    """
    folder = None if league == DEFAULT_LEAGUE and not league.is_dir() else league
    report = host.examine_host(folder, Sandbox(False, accept_gaps).isolation(), try_index=index)
    runs, builds = host.languages_of_host(settings_for(league).dependencies.runtimes)
    fields = {
        **vars(report),
        "folder": folder and str(folder),
        "runs": [{"name": name, "version": version} for name, version in runs.items()],
        "builds": [{"language": language, "compiler": tool} for language, tool in builds.items()],
    }
    text = ["The sandbox needs Linux. On macOS, --no-sandbox runs bots that you trust. On Windows, use WSL2."]
    if report.protections:
        tools = [(language, tool or "not installed") for language, tool in builds.items()]
        text = [*table(("Runs", "Version"), runs.items()), "", *table(("Builds", "With"), tools), ""]
        text += _report_text(report, folder)
    return Result(fields, text, status=0 if report.ready else RefusalError.exit_status)


def _report_text(report: HostReport, folder: Path | None) -> Lines:
    yield f"In force: {', '.join(report.protections)}"
    yield f"Tried in {folder}." if folder else "There is no league here, so the default limits were tried."
    if report.findings:
        yield ""
        yield from table(
            ("A bot", "Verdict", "Attempts"),
            [(finding.promise, _verdict(finding), _attempts(finding)) for finding in report.findings],
        )
    for gap in report.gaps:
        yield f'\nGap "{gap.name}": {gap.risk}.\n  {gap.remedy}\n  Or accept it with --accept-gap {gap.name}.'
    for extra in report.extras:
        yield f"\nFurther layer, {extra.name}: {'in force' if extra.in_force else 'not in force'}."
        yield f"  It adds {extra.adds}."
        if not extra.in_force:
            yield f"  {extra.remedy}"
    for label, sentences in (("Warning", report.warnings), ("Problem", report.problems)):
        for sentence in sentences:
            yield f"\n{label}: {sentence}"
    if not report.ready:
        yield "\nA night would refuse to start here."
    elif report.gaps:
        yield "\nWith these gaps accepted a night would start. Run only bots that you trust."
    else:
        yield "\nEvery promise holds here."


def _verdict(finding: PromiseResult) -> str:
    return "holds" if finding.holds else "accepted" if finding.accepted else "FAILS"


def _attempts(finding: PromiseResult) -> str:
    outcomes = list(finding.attempts.values())
    if worked := [name for name, outcome in finding.attempts.items() if outcome is Outcome.WORKED]:
        return f"{len(worked)} of {len(outcomes)} worked: it could {worked[0]}"
    moot = outcomes.count(Outcome.MOOT)
    return f"{len(outcomes) - moot} stopped" + (f", {moot} impossible here anyway" if moot else "")
