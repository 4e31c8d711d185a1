"""The organiser's routes for the term: the checklist, the settings, long work, and the grades."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from msgspec import Raw, Struct

from referee.base.errors import InputError
from referee.base.files import draft_in
from referee.bots.names import valid_name
from referee.classroom.gradebook import Gradebook, export_marks
from referee.classroom.grades import grade_rows, grades
from referee.league.entrants.upload_checks import waiting_uploads
from referee.league.league import League
from referee.league.nights.agenda import next_night
from referee.league.nights.forecast import forecast
from referee.league.nights.play import abandon_night
from referee.league.results.queries import list_nights
from referee.league.settings_editor import Value, change_settings, written_values
from referee.league.upkeep.nightly_backup import NightlyBackup
from referee.runner.tables import table_count
from referee.runner.venue import Venue
from referee.web.server.organiser.checklist import checklist
from referee.web.server.organiser.people import revision_of_people
from referee.web.server.organiser.tasks import House, Import, Lateness, Order, Play, Resume, Tasks
from referee.web.server.organiser.wording import for_the_page
from referee.web.server.requests import answer_with, csv_response, given, receive_file
from referee.web.server.uploads import Reception

HOUSE_SAMPLES = {  # the weakest first
    "random": "Plays any legal move.",
    "greedy": "Plays its cheapest card.",
    "counter": "Counts cards, and saves its trumps.",
    "search": "Thinks ahead. It is the strongest, and makes a night longer.",
}


class Changes(Struct, frozen=True, forbid_unknown_fields=True):
    values: dict[str, Value] = {}  # msgspec copies it
    marks: dict[str, dict[str, float] | None] = {}


class WhichNight(Struct, frozen=True, forbid_unknown_fields=True):
    night: str


def routes(
    league: League, reception: Reception, venue: Venue, tasks: Tasks, backup: NightlyBackup | None
) -> APIRouter:
    router = APIRouter()

    @router.get("/status")
    def status() -> Response:
        # The work is read first, so that the page has the results of all that it is told has ended.
        work, night_running = tasks.all(), league.locks.night_is_running()
        nights, announced = list_nights(league), league.announced_folder()
        coming = next_night(league, reception.settings())
        return answer_with(
            revision=revision_of_people(league),
            checklist=checklist(league, reception.inbox, nights, backup),
            tasks=work[::-1],
            nights=nights[::-1],
            night_running=night_running,
            next_night=coming and coming.describe(),
            announced=announced and announced.name,
        )

    @router.get("/settings")
    def settings() -> Response:
        current, now = league.entrants.names().current, league.settings()
        marks = {current(bot): scale for bot, scale in now.marks.items()}
        return answer_with(values=written_values(league), marks=marks, samples=HOUSE_SAMPLES)

    @router.post("/settings")
    def change(changes: Annotated[Changes, given(Changes)]) -> Response:
        change_settings(league, changes.values, changes.marks)
        return settings()

    @router.post("/forecast")
    def foresee(order: Annotated[Play, given(Play)]) -> Response:
        conditions = (wanted := order.settings(league)).conditions
        tables = venue.scheduler and venue.jobs
        tables = tables or table_count(conditions.limits, venue.jobs, conditions.rules.players)
        night = forecast(league, wanted, tables)
        bots, waiting = len(night.scoreboard.entrants), len(waiting_uploads(league))
        return answer_with(
            bots=bots,
            games=night.games,
            wall_us=night.wall_us,
            unmeasured=bots - len(night.measured),
            waiting_uploads=waiting,
        )

    @router.post("/abandon")
    def abandon(which: Annotated[WhichNight, given(WhichNight)]) -> Response:
        """It is named, so that a page that is out of date cannot give up another."""
        folder = league.announced_folder() or league.night_without_record()
        if not folder or folder.name != which.night:
            raise InputError("Only a night that is announced, or has not ended, can be abandoned.")
        return answer_with(night=abandon_night(league).id)

    router.include_router(_task_routes(league, reception, tasks))
    router.include_router(_grade_routes(league))
    return router


def _task_routes(league: League, reception: Reception, tasks: Tasks) -> APIRouter:
    router = APIRouter(prefix="/tasks")

    async def with_file(request: Request, order: Order, filename: str) -> Response:
        with draft_in(league.desk_folder) as folder:
            path = await receive_file(reception, request, folder, filename)
            return answer_with(202, task=await run_in_threadpool(tasks.add, order, path))

    @router.post("")
    def add(order: Annotated[Order, given(Play | Resume | House)]) -> Response:
        if isinstance(order, House) and order.name not in HOUSE_SAMPLES:
            raise InputError(f"Choose a house bot from {', '.join(HOUSE_SAMPLES)}, or send a file.")
        return answer_with(202, task=tasks.add(order))

    @router.post("/import")
    async def import_(
        request: Request, filename: str = "download", late_from: Lateness = "extended"
    ) -> Response:
        return await with_file(request, Import(late_from), filename)

    @router.post("/house-bot")
    async def house_bot(request: Request, name: str, filename: str = "bot") -> Response:
        return await with_file(request, House(valid_name(name)), filename)

    @router.post("/{task_id}/stop")
    def stop(task_id: str) -> Response:
        tasks.stop(task_id)
        return answer_with()

    @router.get("/{task_id}/report")
    def report(task_id: str) -> Response:
        for task in tasks.all():
            if task.id == task_id and (path := tasks.report_file(task)).exists():
                return answer_with(report=Raw(path.read_bytes().strip()))
        raise HTTPException(404, "This report is gone. An erasure removes every report of an import.")

    return router


def _grade_routes(league: League) -> APIRouter:
    router = APIRouter()

    @router.get("/grades")
    def table() -> Response:
        found = grades(league)
        return answer_with(**vars(found) | {"warnings": list(map(for_the_page, found.warnings))})

    @router.get("/grades.csv")
    def for_a_spreadsheet() -> Response:
        return csv_response(grade_rows(grades(league)))

    @router.get("/grades/{gradebook}")
    def for_a_gradebook(gradebook: Gradebook, assignment: str = "Durak") -> Response:
        with draft_in(league.desk_folder) as folder:
            found = grades(league)
            told = [*export_marks(found, gradebook, folder / "marks.csv", assignment), *found.warnings]
            text = (folder / "marks.csv").read_bytes().decode()
        return answer_with(text=text, notes=list(map(for_the_page, told)))

    return router
