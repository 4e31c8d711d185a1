"""What an organiser has done of a term, and what is still to do."""

from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct

from referee.base.errors import InputError
from referee.base.text import counted, listed
from referee.league.disputes.cases import DisputeStatus, list_disputes
from referee.league.entrants.upload_checks import waiting_uploads
from referee.league.league import League
from referee.league.nights.agenda import next_night, read_agenda
from referee.league.nights.night import UNFINISHED
from referee.league.results.queries import NightSummary
from referee.league.upkeep.nightly_backup import NightlyBackup
from referee.web.server.organiser.people import participants
from referee.web.server.organiser.wording import for_the_page


class Step(Struct, frozen=True):
    state: Literal["done", "to do", "trouble"]
    title: str
    detail: str
    place: str | None = None  # the part of the page where it is done


def checklist(league: League, nights: Sequence[NightSummary], backup: NightlyBackup | None) -> list[Step]:
    """Trouble comes first."""
    try:
        term = list(_term(league, nights))
    except InputError as error:  # such as a slip in league.toml, which must not close the whole page
        term = [Step("trouble", "Mend the league", str(error))]
    steps = [*_troubles(league, nights), *term, *(_backup(backup) if backup else ())]
    return sorted(steps, key=lambda step: step.state != "trouble")


def _troubles(league: League, nights: Sequence[NightSummary]) -> Iterator[Step]:
    if (agenda := read_agenda(league)) and agenda.cause:
        yield Step("trouble", "The scheduled night waits", for_the_page(agenda.cause), "nights")
    if not league.locks.night_is_running():
        for night in (night for night in nights if night.status == UNFINISHED):
            yield Step("trouble", f"Night {night.id} is unfinished", "Resume it.", "nights")
    for upload in (upload for upload in waiting_uploads(league) if upload.delay):
        yield Step("trouble", f"An upload of {upload.name} is stuck", for_the_page(upload.delay or ""))
    if count := sum(dispute.status is DisputeStatus.OPEN for dispute in list_disputes(league)):
        yield Step("trouble", "Answer the disputes", f"{count:,} open.", "disputes")


def _term(league: League, nights: Sequence[NightSummary]) -> Iterator[Step]:
    def step(title: str, place: str, done: object, advice: str) -> Step:
        return Step("done", title, str(done), place) if done else Step("to do", title, advice, place)

    settings, everyone = league.settings(), [one for one in participants(league) if not one.withdrawn]
    house, people = [one.bot for one in everyone if one.house], [one for one in everyone if not one.house]
    entered, coming = sum(bool(one.digest) for one in people), next_night(league, settings)
    over = [one for one in nights if one.status != UNFINISHED and not one.is_for_nothing]
    played = sum(not one.is_exam for one in over if one.season == settings.season)
    exams = [one.id for one in over if one.is_exam and one.season == settings.season]
    yield step(
        "Add the people",
        "people",
        people and f"{counted(len(people), 'person', 'people')}.",
        "Load a class list, or invite entrants one by one.",
    )
    yield step(
        "Choose house bots",
        "settings",
        house and f"{listed(house)}.",
        "Students try their bots against these, and are marked against them.",
    )
    yield step(
        "Set the rules, the clock and the schedule",
        "settings",
        coming and coming.describe(),
        "With no schedule, you start each night yourself.",
    )
    yield step(
        "Get the bots in",
        "people",
        0 < entered == len(people) and "Everyone has entered a bot.",
        f"{entered:,} of {len(people):,} have entered. " * bool(people)
        + "Hand out the invitations, or import a download.",
    )
    yield step(
        "Play a night", "nights", played and f"{counted(played, 'night')} played.", "It needs two bots."
    )
    yield step(
        "Say what each house bot is worth",
        "settings",
        settings.marks and f"Marks come from {listed(list(settings.marks))}.",
        "This and the rest are only for a class that gets marks.",
    )
    yield step("Hold the exam", "nights", exams and f"{listed(exams)}.", "Everyone meets the same deals.")
    ready = "They are ready." if exams and settings.marks else "They follow from the exam."
    yield Step("to do", "Download the grades", ready, "grades")


def _backup(backup: NightlyBackup) -> Iterator[Step]:
    last = backup.last()
    if backup.trouble:
        yield Step("trouble", "The league is not backed up", backup.trouble)
    elif last.written:
        where = f"The server wrote {backup.file_of(last.number)} at {last.written}. Copy it to another disk."
        yield Step("done", "Back up", where)
    else:
        yield Step("to do", "Back up", f"The server does that after each night, in {backup.folder}.")
    if last.why_new:
        yield Step("trouble", "An earlier backup was kept", for_the_page(last.why_new))
