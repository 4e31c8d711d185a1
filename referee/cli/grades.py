"""`referee grades`."""

from pathlib import Path

from referee.base.text import counted
from referee.classroom import grades as grading
from referee.classroom.grades import Grades, HouseResult
from referee.cli.options import LEAGUE, option
from referee.cli.output import Lines, Result, Rows, keep_output_private, table
from referee.league.entrants.details import cell_of, headings_of
from referee.league.league import League

_FIGURES = ("%", "% low", "% high", "games")


def grades(
    night: str | None = option("--night NIGHT", "Only this night, by its number or date."),
    season: str | None = option("--season NAME", "Default: the current season."),
    as_csv: bool = option("--csv", "Print CSV for the gradebook."),
    league: Path = LEAGUE,
) -> Result:
    """Show each person's rank, forfeits and results against the house bots.

    Everyone on the roster has a row, with the identifying columns of the class list. It holds real names.
    """
    keep_output_private()
    found = grading.grades(League(league), night, season)
    return Result(vars(found), _grades_text(found), _grades_rows(found), _warning_of_no_results(found))


def _warning_of_no_results(found: Grades) -> Lines:
    if not found.nights:
        yield "Warning: no night counts in this season yet, so nobody has a result."
    elif not any(grade.against for grade in found.people):
        advice = (
            "A house bot counts from the night after it enters, and not in one from which it is disqualified."
            if found.house
            else "Enter one with `referee submit greedy --house`."
        )
        yield f"Warning: nobody here has a result against a house bot in these nights. {advice}"


def _grades_text(found: Grades) -> Lines:
    def cell(result: HouseResult | None) -> str:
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
    yield from table(
        ("Name", "Bot", "Rank", "Forfeits", *found.house, ""), rows, "llrr" + "r" * len(found.house)
    )
    if found.house and found.nights:
        nights = counted(len(found.nights), "night")
        yield f"\nThe share of games finished ahead of each house bot in {nights}, with its 95% interval."


def _grades_rows(found: Grades) -> Rows:
    """Whole percentages, which read the same where a comma marks decimals."""

    def figures(result: HouseResult | None) -> list[int | None]:
        if result is None:
            return [None] * len(_FIGURES)
        return [*(round(100 * share) for share in (result.share, result.low, result.high)), result.games]

    keys = headings_of(grade.details for grade in found.people)
    against = [f"{bot} {figure}" for bot in found.house for figure in _FIGURES]
    yield [*keys, "bot", "status", "late", "rank", "forfeits", *against]
    for grade in found.people:
        yield [
            *(cell_of(grade.details, key) for key in keys),
            *(grade.bot, grade.status, grade.late, grade.rank, grade.forfeits),
            *(figure for bot in found.house for figure in figures(grade.against.get(bot))),
        ]
