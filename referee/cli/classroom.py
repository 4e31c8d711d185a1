"""`referee roster`, `import` and `sources`."""

from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from referee.base.errors import HostError, InputError, RefusalError
from referee.base.text import counted, listed, tally
from referee.classroom.enrol import Member, enrol, list_roster, roster_advice, token_rows
from referee.classroom.sources import export_sources, find_copies
from referee.cli.options import JOBS, LEAGUE, SANDBOX, Sandbox, argument, command_in, option
from referee.cli.output import Lines, Result, StatusLine, keep_output_private, table, warn
from referee.league.league import League

if TYPE_CHECKING:  # These load all that runs a bot, so only the commands that need them import them.
    from referee.classroom.importing import ImportReport


def roster(
    class_list: Path | None = argument(
        "[FILE]", "A class list, as CSV or .xlsx. Without it, show the roster."
    ),
    columns: list[str] | None = option(
        "--column HEADING=MEANING", "What a column is, such as name, last name, email or ignore. Repeatable."
    ),
    encoding: str | None = option("--encoding NAME", "Of a list that is not UTF-8, such as windows-1252."),
    as_csv: bool = option("--csv", "Print everyone's token, for a mail merge."),
    league: Path = LEAGUE,
) -> Result:
    """Add or update people, each with a public name and a token.

    It reads Canvas's gradebook, Moodle's grading worksheet, or any sheet with a column of names. A column
    "bot" gives the public names. Real names, addresses and numbers are never published.
    """
    keep_output_private()
    chosen = {heading: meaning for heading, _, meaning in (each.rpartition("=") for each in columns or ())}
    if "" in chosen or ((chosen or encoding) and not class_list):
        raise InputError('Name a list and its column, as in: referee roster FILE --column "Courriel=email"')
    opened, notes = League(league), list[str]()
    try:
        members = (
            enrol(opened, class_list, columns=chosen, encoding=encoding, on_note=notes.append)
            if class_list
            else list_roster(opened)
        )
    except InputError as error:  # how the list was read may be the cause
        raise InputError("\n".join([str(error), *notes])) from error
    empty = f"The roster is empty. Fill it with: {command_in(league, 'roster', 'FILE.csv')}"
    text = _roster_text(members, league) if members else empty
    return Result({"people": members}, text, token_rows(members), notes, has_real_names=True)


def _roster_text(members: list[Member], league: Path) -> Lines:
    yield from table(("Name", "Bot", ""), ((each.name, each.bot, each.change or "") for each in members))
    changes = tally(each.change for each in members if each.change)
    yield f"\n{counted(len(members), 'person', 'people')}{': ' if changes else ''}{changes}."
    yield from roster_advice(members)
    yield f"For a mail merge of their tokens: {command_in(league, 'roster', '--csv')} > tokens.csv"


def import_(
    download: Path = argument("ARCHIVE", "Canvas's or Moodle's zip of all submissions."),
    accept_late: bool = option("--accept-late", "Let late work replace a bot that was on time."),
    late_from: list[str] | None = option("--accept-late-from BOT", "The same for one bot. Repeatable."),
    no_check: bool = option("--no-check", "Enter bots without running them first."),
    jobs: int | None = JOBS,
    sandbox: Sandbox = SANDBOX,
    league: Path = LEAGUE,
) -> Result:
    """Enter everyone's bot from a course system's download.

    A second import changes only what has changed. The exit status is 1 if anyone was refused, and 3 if the
    host could not check someone's bot. The others are entered either way.
    """
    from referee.classroom.importing import import_download

    keep_output_private()
    opened, isolation = League(league), sandbox.isolation()
    with StatusLine() as status:
        report = import_download(
            opened,
            download,
            accept_late=accept_late or late_from or False,
            check=not no_check,
            isolation=isolation,
            jobs=jobs,
            on_progress=lambda done, total: status.update(lambda: f"{done} of {total} done"),
        )
    if report.names_are_public:
        warn("an earlier release named bots after people. `referee rename` gives them other public names.")
    copies = find_copies(opened)
    fields, text = {**vars(report), **vars(copies)}, chain(_import_text(report), copies.remarks())
    outcomes = {line.outcome for line in report.people}
    if "unchecked" in outcomes:
        remark = "Those that are unchecked met a fault of this host. Put it right, and import again."
        return Result(fields, text, remarks=[remark], status=HostError.exit_status)
    return Result(fields, text, status=RefusalError.exit_status if "refused" in outcomes else 0)


def _import_text(report: "ImportReport") -> Lines:
    rows = []
    for line in report.people:
        why = (
            _in_one_line(line.problem)
            if line.problem
            else " ".join([*line.mended, *(f"{each.removesuffix('.')}." for each in line.reading)])
        )
        rows.append((line.name, line.bot or "", f"{line.outcome}{', late' if line.late else ''}", why))
    yield from table(("Name", "Bot", "", ""), rows)
    yield f"\n{report.summary()}"
    yield from report.remarks()


def _in_one_line(problem: str) -> str:
    """Of a compiler's output, only its first error."""
    cause, *output = problem.split("\n")
    return " ".join([cause, *[line.strip()[:200] for line in output if "error" in line.lower()][:1]])


def sources(out: Path = argument("FOLDER", "A new folder."), league: Path = LEAGUE) -> Result:
    """Export everyone's source for JPlag or MOSS, and point out copies.

    Each entrant's latest version gets a folder, under its public name.
    """
    keep_output_private()
    exported, copies = export_sources(League(league), out), find_copies(League(league))
    if lost := [each.bot for each in exported if each.lost]:
        warn(f"the league's copy of {listed(lost)} is lost. Submit or import it again.")
    rows = ((each.folder or f"({each.bot} has no source)", each.name or "", each.files) for each in exported)
    wrote = f"\nWrote {counted(sum(bool(each.folder) for each in exported), 'folder')} in {out}."
    text = chain(table(("Folder", "Name", "Files"), rows, "llr"), [wrote], copies.remarks())
    return Result({"folder": out, "sources": exported, **vars(copies)}, text)
