"""`referee grades`."""

from itertools import chain
from pathlib import Path

from referee.base.errors import InputError
from referee.base.text import counted, listed
from referee.classroom import grades as grading
from referee.classroom.gradebook import Gradebook, export_marks
from referee.classroom.grades import Grade, Grades, HouseResult
from referee.cli.options import LEAGUE, option
from referee.cli.output import Lines, Result, StatusLine, keep_output_private, table
from referee.league.league import League


def grades(
    night: str | None = option("--night NIGHT", "Only this night, by its number or date."),
    season: str | None = option("--season NAME", "Only this season's exams, or else its nights."),
    as_csv: bool = option("--csv", "Print CSV for a spreadsheet."),
    gradebook: Gradebook | None = option(
        "--for canvas|moodle", "Write the marks as this gradebook imports them.", case_sensitive=False
    ),
    out: Path | None = option("--out FILE", "With --for: the file to write."),
    assignment: str = option("--assignment NAME", "With --for: the marks' column.", default="Durak"),
    feedback: Path | None = option("--feedback FOLDER", "Write a page for each person into this new folder."),
    league: Path = LEAGUE,
) -> Result:
    """Show each person's mark, rank, forfeits and results against the house bots.

    It takes each person's latest exam, or before any exam the current season's nights. Everyone on the roster
    has a row, with the identifying columns of the class list. It holds real names.
    """
    if (gradebook is None) != (out is None):
        raise InputError("--for and --out go together: referee grades --for canvas --out marks.csv")
    keep_output_private()
    opened = League(league)
    found, wrote, fields = grading.grades(opened, night, season), [], dict[str, object]()
    if gradebook and out:
        wrote += export_marks(found, gradebook, out, assignment)
        fields["file"] = out
    if feedback:
        from referee.web.feedback import write_feedback  # it loads the viewer

        with StatusLine() as status:
            fields["feedback"] = files = write_feedback(
                opened,
                feedback,
                night,
                season,
                lambda *so_far: status.update(lambda: "{} of {}".format(*so_far)),
            )
        wrote.append(f"Wrote {counted(len(files), 'file')} in {feedback}. Hand each to its own person only.")
    text = chain(_grades_text(found), ["", *wrote] if wrote else [])
    warnings = [f"Warning: {warning[0].lower()}{warning[1:]}" for warning in found.warnings]
    return Result({**vars(found), **fields}, text, grading.grade_rows(found), warnings, has_real_names=True)


def _grades_text(found: Grades) -> Lines:
    def share(result: HouseResult | None) -> str:
        return f"{result.share:.0%} ({100 * result.low:.0f}–{100 * result.high:.0f})" if result else ""

    def mark(grade: Grade) -> str:
        return "" if grade.mark is None else f"{grade.mark:g} ({grade.mark_low:.3g}–{grade.mark_high:.3g})"

    rows = [
        (
            grade.name or "",
            grade.bot,
            *([mark(grade)] if found.out_of else []),
            *("" if number is None else number for number in (grade.rank, grade.forfeits)),
            *(share(grade.against.get(bot)) for bot in found.house),
            ", ".join(word for word in (grade.status, "late" * grade.late) if word not in ("played", "")),
        )
        for grade in found.people
    ]
    figures = (*([f"Mark of {found.out_of:g}"] if found.out_of else []), "Rank", "Forfeits", *found.house)
    yield from table(("Name", "Bot", *figures, ""), rows, "ll" + "r" * len(figures))
    if found.house and found.nights:
        nights = counted(len(found.nights), "night")
        if any(grade.exam for grade in found.people):
            nights = f"each one's latest exam ({listed(found.nights)})"
        yield f"\nThe share of games finished ahead of each house bot in {nights}, with its 95% interval."
    for grade in (grade for grade in found.people if grade.refusal):
        yield f"The last hand-in of {grade.name or grade.bot} was refused: {grade.refusal_in_short}"
