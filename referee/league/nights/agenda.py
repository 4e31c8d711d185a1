"""Which scheduled night a league owes. The server keeps it, and anyone may read it.

A night is owed until one that counts has begun at or after its time, whoever began it. That is read from the
nights themselves, so no stop can make the league play one twice, and several missed ones are one.
"""

from datetime import UTC, datetime

from msgspec import Struct
from msgspec.structs import replace

from referee.base.files import write_atomically
from referee.league.league import League
from referee.league.nights.next_night import NextNight
from referee.league.nights.night import UNFINISHED
from referee.league.settings import Settings
from referee.records.formats import decode, encode_line
from referee.scoring.formats import FormatKind

_FILE = "agenda.json"


class Agenda(Struct, frozen=True):
    timetable: str  # under any other one it begins afresh
    since: datetime  # no night is owed for this moment or an earlier one
    under_way: bool = False  # the server has taken up a night, and has not seen it end
    delay: str | None = None  # why the night waits, in words that anyone may see
    cause: str | None = None  # for the organiser alone: it may name their files and settings


def next_night(league: League, settings: Settings | None = None) -> NextNight | None:
    """The scheduled night that is owed, or else the one to come. None if the schedule holds no more."""
    settings, now = settings or league.settings(), datetime.now(UTC)
    if (timetable := settings.timetable) is None:
        return None
    agenda = agenda_under(league, settings, now)
    announcement = league.open_announcement()
    at = announcement.beacon.time if announcement else timetable.after(agenda.since)
    return NextNight(at, timetable.in_words(at), at <= now, agenda.delay) if at else None


def agenda_under(league: League, settings: Settings, now: datetime) -> Agenda:
    """The stored one, moved on past the nights that are over."""
    timetable = str(settings.timetable)
    agenda = read_agenda(league) or Agenda(timetable, now)
    if agenda.timetable != timetable:
        agenda = Agenda(timetable, now, agenda.under_way)
    with league.database() as db:
        # Practice will do only where the schedule's own nights are practice, as gauntlets are. So with exams.
        (latest,) = db.execute(
            """SELECT max(started) FROM nights
               WHERE committed AND status != ? AND (? OR NOT practice) AND (format = ?) = ?""",
            (UNFINISHED, settings.is_practice(), FormatKind.EXAM, settings.schedule.is_exam),
        ).fetchone()
    if latest and (started := datetime.fromisoformat(latest)) > agenda.since:
        return replace(agenda, since=started, delay=None, cause=None)
    return agenda


def read_agenda(league: League) -> Agenda | None:
    try:
        return decode((league.private_folder / _FILE).read_bytes(), Agenda)
    except (OSError, ValueError):
        return None


def save_agenda(league: League, agenda: Agenda | None) -> None:
    if agenda is None:
        (league.private_folder / _FILE).unlink(missing_ok=True)
    elif agenda != read_agenda(league):
        write_atomically(league.private_folder / _FILE, encode_line(agenda), private=True)
