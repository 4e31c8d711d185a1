"""`referee roster`, `import`, `grades` and `sources`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from referee.base.errors import HostError, InputError, RefusalError
from referee.base.text import counted, listed, quoted
from referee.cli import options
from referee.cli.output import (
    StatusLine,
    keep_output_private,
    print_json,
    print_rows,
    print_table,
    say,
    tell,
    warn,
)

if TYPE_CHECKING:
    from referee.league.classroom.enrolling import Member
    from referee.league.classroom.importing import ImportReport
    from referee.league.classroom.sources import Copies


def roster(
    class_list: Annotated[
        Path | None, typer.Argument(metavar="[FILE.csv]", help="A class list. Without it, show the roster.")
    ] = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print everyone's token, for a mail merge.")] = False,
    league: options.League = options.DEFAULT_LEAGUE,
    as_json: options.Json = False,
) -> None:
    """Add or update people, each with a public name and a token.

    It reads Canvas's gradebook, Moodle's grading worksheet, or any CSV file with a column of names. A column
    "bot" gives the public names. Real names, addresses and numbers are never published.
    """
    from referee.league.classroom.enrolling import enrol, list_roster
    from referee.league.folder import League

    if as_json and as_csv:
        raise InputError("Choose one of --json and --csv.")
    keep_output_private()
    members = enrol(League(league), class_list) if class_list else list_roster(League(league))
    if as_json:
        print_json({"people": members})
    elif as_csv:
        _print_invitations(members)
    elif members:
        print_table(("Name", "Bot", ""), ((each.name, each.bot, each.change or "") for each in members))
        changes = Counter(str(each.change) for each in members if each.change)
        say(f"\n{counted(len(members), 'person', 'people')}{': ' if changes else ''}{_tally(changes)}.")
        if "kept" in changes:
            say("Those who are kept are not in this list. `referee erase` takes a person off the roster.")
        say(f"For a mail merge of their tokens: {options.command_in(league, 'roster', '--csv')} > tokens.csv")
    else:
        say(f"The roster is empty. Fill it with: {options.command_in(league, 'roster', 'FILE.csv')}")


def import_(
    download: Annotated[
        Path, typer.Argument(metavar="ARCHIVE", help="Canvas's or Moodle's zip of all submissions.")
    ],
    no_check: Annotated[
        bool, typer.Option("--no-check", help="Enter bots without running them first.")
    ] = False,
    jobs: options.Jobs = None,
    no_sandbox: options.NoSandbox = False,
    accept_gaps: options.AcceptGaps = None,
    league: options.League = options.DEFAULT_LEAGUE,
    as_json: options.Json = False,
) -> None:
    """Enter everyone's bot from a course system's download.

    A second import changes only what has changed. The exit status is 1 if anyone was refused, and 3 if the
    host could not check someone's bot. The others are entered either way.
    """
    from referee.league.classroom.importing import import_download
    from referee.league.classroom.sources import find_copies
    from referee.league.folder import League

    keep_output_private()
    opened, isolation = League(league), options.isolation_from(no_sandbox, accept_gaps)
    with StatusLine() as status:
        report = import_download(
            opened,
            download,
            check=not no_check,
            isolation=isolation,
            jobs=jobs,
            on_progress=lambda done, total: status.update(lambda: f"{done} of {total} done"),
        )
    if report.names_are_public:
        warn("an earlier release named bots after people. `referee rename` gives them other public names.")
    copies = find_copies(opened)
    if as_json:
        print_json({**vars(report), **vars(copies)})
    else:
        _print_import(report)
        _print_copies(copies)
    outcomes = {line.outcome for line in report.people}
    if "unchecked" in outcomes:
        tell("Those that are unchecked met a fault of this host. Put it right, and import again.")
        raise typer.Exit(HostError.exit_status)
    if "refused" in outcomes:
        raise typer.Exit(RefusalError.exit_status)


def sources(
    out: Annotated[Path, typer.Argument(metavar="FOLDER", help="A new folder.")],
    league: options.League = options.DEFAULT_LEAGUE,
    as_json: options.Json = False,
) -> None:
    """Export everyone's source for JPlag or MOSS, and point out copies.

    Each entrant's latest version gets a folder, under its public name.
    """
    from referee.league.classroom.sources import export_sources, find_copies
    from referee.league.folder import League

    keep_output_private()
    exported, copies = export_sources(League(league), out), find_copies(League(league))
    if lost := [each.bot for each in exported if each.lost]:
        warn(f"the league's copy of {listed(lost)} is lost. Submit or import it again.")
    if as_json:
        print_json({"folder": out, "sources": exported, **vars(copies)})
        return
    rows = ((each.folder or f"({each.bot} has no source)", each.name or "", each.files) for each in exported)
    print_table(("Folder", "Name", "Files"), rows, "llr")
    say(f"\nWrote {counted(sum(bool(each.folder) for each in exported), 'folder')} in {out}.")
    _print_copies(copies)


def _print_invitations(members: "list[Member]") -> None:
    from referee.league.classroom.details import cell_of, headings_of

    headings = headings_of(each.details for each in members)
    rows = ([*(cell_of(each.details, one) for one in headings), each.bot, each.token] for each in members)
    print_rows([[*headings, "bot", "token"], *rows])


def _print_import(report: "ImportReport") -> None:
    rows = []
    for line in report.people:
        why = _in_one_line(line.problem) if line.problem else " ".join(line.mended)
        rows.append((line.name, line.bot or "", f"{line.outcome}{', late' if line.late else ''}", why))
    print_table(("Name", "Bot", "", ""), rows)
    outcomes = Counter(str(line.outcome) for line in report.people)
    say(f"\n{counted(len(report.people), 'submission')}: {_tally(outcomes)}.")
    if report.missing:
        say(f"Not in this download: {'; '.join(report.missing)}")
    if strays := report.stray_files:
        say(f"{counted(len(strays), 'file')} had nobody's name, such as {quoted(strays[0])}.")


def _in_one_line(problem: str) -> str:
    """Of a compiler's output, only its first error."""
    cause, *output = problem.split("\n")
    return " ".join([cause, *[line.strip()[:200] for line in output if "error" in line.lower()][:1]])


def _print_copies(copies: "Copies") -> None:
    for bots in copies.identical:
        say(f"Identical: {listed(bots)}")
    for starter in dict.fromkeys(copies.starters.values()):
        bots = [bot for bot, copied in copies.starters.items() if copied == starter]
        say(f"Untouched copy of {quoted(starter)}, which comes with the referee: {listed(bots)}")


def _tally(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {word}" for word, count in counts.items())


if TYPE_CHECKING:
    from referee.league.classroom.grades import Grades, HouseResult

_FIGURES = ("%", "% low", "% high", "games")


def grades(
    night: Annotated[
        str | None, typer.Option("--night", metavar="NIGHT", help="Only this night, by its number or date.")
    ] = None,
    season: Annotated[
        str | None, typer.Option("--season", metavar="NAME", help="Default: the current season.")
    ] = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV for the gradebook.")] = False,
    league: options.League = options.DEFAULT_LEAGUE,
    as_json: options.Json = False,
) -> None:
    """Show each person's rank, forfeits and results against the house bots.

    Everyone on the roster has a row, with the identifying columns of the class list. It holds real names.
    """
    from referee.league.classroom import grades as grading
    from referee.league.folder import League

    if as_json and as_csv:
        raise InputError("Choose one of --json and --csv.")
    keep_output_private()
    found = grading.grades(League(league), night, season)
    if as_json:
        print_json(vars(found))
    elif as_csv:
        _print_csv(found)
    else:
        _print_table(found)
    if not found.nights:
        warn("no night counts in this season yet, so nobody has a result.")
    elif not any(grade.against for grade in found.people):
        advice = (
            "A house bot counts from the night after it enters, and not in one from which it is disqualified."
            if found.house
            else "Enter one with `referee submit greedy --house`."
        )
        warn(f"nobody here has a result against a house bot in these nights. {advice}")


def _print_table(found: "Grades") -> None:
    def cell(result: "HouseResult | None") -> str:
        return f"{result.share:.0%} ({100 * result.low:.0f}–{100 * result.high:.0f})" if result else ""

    rows = [
        (
            grade.name or "",
            grade.bot,
            *("" if number is None else number for number in (grade.rank, grade.forfeits)),
            *(cell(grade.against.get(bot)) for bot in found.house),
            ", ".join(word for word in (grade.status, "late" * grade.late) if word not in ("played", "")),
        )
        for grade in found.people
    ]
    print_table(("Name", "Bot", "Rank", "Forfeits", *found.house, ""), rows, "llrr" + "r" * len(found.house))
    if found.house:
        nights = counted(len(found.nights), "night")
        say(f"\nThe share of games finished ahead of each house bot in {nights}, with its 95% interval.")


def _print_csv(found: "Grades") -> None:
    """Whole percentages, which read the same where a comma marks decimals."""
    from referee.league.classroom.details import cell_of, headings_of

    def figures(result: "HouseResult | None") -> list[int | None]:
        if result is None:
            return [None] * len(_FIGURES)
        return [*(round(100 * share) for share in (result.share, result.low, result.high)), result.games]

    keys = headings_of(grade.details for grade in found.people)
    against = [f"{bot} {figure}" for bot in found.house for figure in _FIGURES]
    rows = (
        [
            *(cell_of(grade.details, key) for key in keys),
            *(grade.bot, grade.status, grade.late, grade.rank, grade.forfeits),
            *(figure for bot in found.house for figure in figures(grade.against.get(bot))),
        ]
        for grade in found.people
    )
    print_rows([[*keys, "bot", "status", "late", "rank", "forfeits", *against], *rows])
