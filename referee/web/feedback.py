"""Each person's feedback as one file, which has the viewer inside it and so needs no server."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path

from markupsafe import escape

from referee.base.files import write_atomically
from referee.classroom.feedback import feedback
from referee.classroom.grades import Grading
from referee.classroom.sources import free_name, new_private_folder
from referee.league.league import League
from referee.records.endings import QUICK_EFFORT
from referee.records.replay import read_replay
from referee.web.rendering import joined, render
from referee.web.viewer import viewer_page


def write_feedback(
    league: League,
    out: str | PathLike[str],
    night: str | None = None,
    season: str | None = None,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> dict[str, Path]:
    """By bot. A file has its person's name, since the teacher has to hand it to them."""
    grading = Grading(league, night, season)
    people = grading.of_all().people
    folder, taken, files = new_private_folder(out), set[str](), dict[str, Path]()
    style = joined("base.css", "feedback.css")
    for grade in people:
        told = feedback(grading, grade)
        viewers = [escape(viewer_page(read_replay(game.replay), effort=QUICK_EFFORT)) for game in told.games]
        page = render("feedback.html", feedback=told, viewers=viewers, style=style)
        stem = "-".join(free_name(name, "", set()) for name in (grade.name, grade.bot) if name)
        files[grade.bot] = folder / free_name(stem, ".html", taken)
        write_atomically(files[grade.bot], page.encode(), private=True, durable=False)
        on_progress(len(files), len(people))
    return files
