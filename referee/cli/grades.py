"""`referee grades`."""

from typing import TYPE_CHECKING, Annotated

import typer

from referee.base.errors import InputError
from referee.base.text import counted
from referee.cli import options
from referee.cli.output import keep_output_private, print_json, print_table, say, warn
from referee.cli.spreadsheet import print_rows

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
