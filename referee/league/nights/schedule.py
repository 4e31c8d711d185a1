"""The work that a served league does by itself, one job at a time: checks of uploads, nights and backups.

Whatever stands in the way of a night only makes it wait.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from msgspec.structs import replace

from referee.base.errors import InputError, RefereeError
from referee.base.text import printable
from referee.league.disputes.cases import reminder
from referee.league.entrants.upload_checks import StuckUploadsError, check_upload, is_wanted, public_cause
from referee.league.entrants.uploads import MOST_CRASHES, Inbox, StoredUpload, interrupted
from referee.league.league import League
from referee.league.nights.agenda import agenda_under, next_night, read_agenda, save_agenda
from referee.league.nights.forecast import EntrantsError
from referee.league.nights.night import UNFINISHED, Night
from referee.league.nights.plan import announce
from referee.league.nights.play import Progress, play_announced, play_night, resume_night
from referee.league.nights.relay import BeaconError, fetch_round
from referee.league.results.index import catch_up_after_a_stop
from referee.league.settings import Settings
from referee.league.upkeep.nightly_backup import NightlyBackup
from referee.records.documents import Announcement
from referee.runner.venue import Venue

_SECONDS_BETWEEN_LOOKS = 1.0
_SECONDS_TO_GIVE_WAY = 0.05  # to a night that waits for the lock, or to the handler of a signal
_MOST_SECONDS_BETWEEN_TRIES = 300
_FIRST_REST = timedelta(seconds=2)
_LONGEST_REST = timedelta(minutes=1)
_LONGEST_REST_IN_A_NIGHT = timedelta(hours=6)  # each try there may leave void games, which are kept for good

_log = logging.getLogger(__name__)


class Service:
    def __init__(self, league: League, inbox: Inbox, venue: Venue, backups: Path | None = None) -> None:
        self._league, self._inbox, self._venue = league, inbox, venue
        self._next_try: dict[str, float] = {}
        self._under_check: StoredUpload | None = None
        self.has_news, self.stopping = threading.Event(), threading.Event()
        self._nights = ScheduledNights(league, venue, self.stopping.is_set)
        self.backup = NightlyBackup(league, backups) if backups else None
        self.chores: list[Callable[[], None]] = []  # done in turn with the rest

    @contextmanager
    def running(self) -> Iterator[None]:
        """Work in a thread."""
        threading.Thread(target=self._run, name="service", daemon=True).start()
        try:
            yield
        finally:
            self.stop()

    def stop(self) -> None:
        """A check that this cuts short is not held against its upload."""
        self.stopping.set()
        if stored := self._under_check:
            self._inbox.put_back(interrupted(stored))

    def check_next_upload(self) -> bool:
        """Whether there was one that could be checked now."""
        with self._league.locks.between_nights() as is_quiet:
            stored = next(filter(self._is_due, self._inbox.queue()), None) if is_quiet else None
            if stored is None:
                return False
            self._league.locks.announce(f"checking {stored.upload}")
            self._under_check, began = stored, time.monotonic()
            after = check_upload(self._league, self._inbox, stored, self._venue, self._is_stopping)
            self._under_check = None
        upload, ended = after.upload, time.monotonic()
        if upload.outcome:
            self._next_try.pop(upload.id, None)
            _log.info("%s: %s %s", upload.name, printable(upload.filename), upload.outcome)
        else:
            # A check that fails slowly is tried seldom, so that it leaves time for the others.
            self._next_try[upload.id] = ended + min(1 + 5 * (ended - began), _MOST_SECONDS_BETWEEN_TRIES)
            if after.cause and after.cause != stored.cause:
                _log.error("%s: %s waits. %s", upload.name, printable(upload.filename), after.cause)
        return True

    def _run(self) -> None:
        jobs = [self._check_uploads, *self.chores, self._nights.attend]
        jobs += [self.backup.attend] if self.backup else []
        trouble = ""
        while not self._is_stopping():
            self.has_news.clear()
            for job in (job for job in jobs if not self.stopping.is_set()):
                try:
                    job()
                except KeyboardInterrupt:
                    pass  # it goes on after a restart
                except (RefereeError, OSError) as error:
                    if trouble != (trouble := str(error)):
                        _log.error("Uploads and tasks wait: %s", error)
            self.has_news.wait(_SECONDS_BETWEEN_LOOKS)

    def _check_uploads(self) -> None:
        """Only as many as wait now, so that a stream of uploads cannot keep a night from its turn."""
        for _ in self._inbox.queue():
            if not self.check_next_upload() or self._is_stopping():
                break

    def _is_due(self, stored: StoredUpload) -> bool:
        if stored.crashes >= MOST_CRASHES and is_wanted(self._league, self._inbox, stored):
            return False
        return self._next_try.get(stored.upload.id, 0) <= time.monotonic()

    def _is_stopping(self) -> bool:
        return self.stopping.wait(_SECONDS_TO_GIVE_WAY)


class ScheduledNights:
    def __init__(
        self,
        league: League,
        venue: Venue,
        is_stopping: Callable[[], bool] = lambda: False,
        clock: Callable[[], datetime] = lambda: datetime.now(UTC),
    ) -> None:
        self._league, self._venue, self._is_stopping, self._clock = league, venue, is_stopping, clock
        self._rest, self._next_try = _FIRST_REST, clock()
        self._trouble = self._shown = ""
        self._is_for_a_ruling = False

    def attend(self) -> None:
        """Play what is owed now, if anything is. Raises KeyboardInterrupt if that is stopped."""
        if self._clock() < self._next_try:
            return
        try:
            self._attend(self._league.settings())
        except Exception as error:
            self._wait(error)
        else:
            self._rest, self._trouble = _FIRST_REST, ""

    def _attend(self, settings: Settings) -> None:
        league, now = self._league, self._clock()
        catch_up_after_a_stop(league)
        self._is_for_a_ruling = self._owes_a_ruling_games()
        if self._is_for_a_ruling and not league.locks.night_is_running():
            night = resume_night(league, venue=self._venue, on_progress=self._on_progress)
            _log.info("The games of the ruling on night %s are played.", night.id)
        if settings.timetable is None:
            save_agenda(league, None)
            return
        agenda = agenda_under(league, settings, now)
        at, is_unfinished = settings.timetable.after(agenda.since), self._has_unfinished_night()
        announcement = league.open_announcement()
        if announcement:
            at = announcement.beacon.time
        elif at and settings.beacon and not is_unfinished:
            at = settings.announcement_time(at)
        is_owed = (at is not None and at <= now) or (agenda.under_way and is_unfinished)
        if not is_owed:
            # A schedule that has ended is forgotten, so that a later `until` owes no night of the holidays.
            save_agenda(league, replace(agenda, under_way=False, delay=None, cause=None) if at else None)
            self._show_next(settings)
        elif not league.locks.night_is_running():
            save_agenda(league, replace(agenda, under_way=True))
            if announcement or is_unfinished or not settings.beacon:
                night = self._play(settings, announcement, is_unfinished)
                _log.info("Night %s is %s.", night.id, night.status)
                if words := reminder(league):
                    _log.info("%s", words)
            else:
                self._announce(settings, settings.timetable.after(agenda.since))
            save_agenda(league, replace(agenda, under_way=False, delay=None, cause=None))

    def _play(self, settings: Settings, announcement: Announcement | None, is_unfinished: bool) -> Night:
        league, venue = self._league, self._venue
        if announcement:
            beacon = fetch_round(announcement.beacon, settings.beacon, announcement.relay)
            return play_announced(league, announcement, beacon, venue, self._on_progress)
        if is_unfinished:
            return resume_night(league, venue=venue, on_progress=self._on_progress)
        return play_night(
            league,
            settings,
            venue=venue,
            on_progress=self._on_progress,
            skip_stuck_uploads=self._only_deadly_uploads_are_stuck(),
            on_news=_log.info,
        )

    def _announce(self, settings: Settings, at: datetime | None) -> None:
        made = announce(
            self._league,
            settings,
            at=at,
            or_later=True,
            venue=self._venue,
            skip_stuck_uploads=self._only_deadly_uploads_are_stuck(),
            on_news=_log.info,
        )
        _log.info("Night %s is announced, for round %d of %s.", made.night, made.round, made.chain)

    def _on_progress(self, progress: Progress) -> None:
        if self._is_stopping():
            raise KeyboardInterrupt
        if not progress.games_played:
            _log.info("Playing a night: %d of %d series are over.", *progress[:2])
            self._note(None, None)

    def _show_next(self, settings: Settings) -> None:
        coming = next_night(self._league, settings)
        words = coming.describe() if coming else "The schedule holds no more nights."
        if words != self._shown:
            _log.info("%s", words)
        self._shown = words

    def _wait(self, error: Exception) -> None:
        is_bug = not isinstance(error, RefereeError | OSError)
        cause = f"A bug in the referee: {error!r}" if is_bug else str(error)
        if cause != self._trouble and read_agenda(self._league):
            _log.error("The scheduled night waits. %s", cause, exc_info=is_bug)
        elif cause != self._trouble and self._is_for_a_ruling:
            _log.error("The games of a ruling wait. %s", cause, exc_info=is_bug)
        self._trouble = cause
        longest = _LONGEST_REST
        with suppress(RefereeError, OSError):  # a full disk cannot hold the news that it is full
            if not isinstance(error, InputError) and self._has_unfinished_night():
                longest = _LONGEST_REST_IN_A_NIGHT
            self._note(f"It waits. {_public_cause(self._league, error)}", cause)
        self._next_try = self._clock() + min(self._rest, longest)
        self._rest = min(2 * self._rest, longest)

    def _note(self, delay: str | None, cause: str | None) -> None:
        if agenda := read_agenda(self._league):
            save_agenda(self._league, replace(agenda, delay=delay, cause=cause))

    def _owes_a_ruling_games(self) -> bool:
        """Such a night has been published, and cannot be abandoned, so there is nothing to ask anybody."""
        with self._league.database() as db:
            return bool(
                db.execute("SELECT 1 FROM nights WHERE status = ? AND records", (UNFINISHED,)).fetchone()
            )

    def _has_unfinished_night(self) -> bool:
        with self._league.database() as db:
            is_indexed = db.execute("SELECT 1 FROM nights WHERE status = ?", (UNFINISHED,)).fetchone()
        return bool(is_indexed or self._league.night_without_record())

    def _only_deadly_uploads_are_stuck(self) -> bool:
        """To try one again that has killed the referee time after time would end the server for good."""
        stuck = [stored for stored in Inbox(self._league).queue() if stored.upload.delay]
        return bool(stuck) and all(stored.crashes >= MOST_CRASHES for stored in stuck)


def _public_cause(league: League, error: Exception) -> str:
    if isinstance(error, EntrantsError):
        return "The bots that are entered are too few, or do not fit the night's format."
    if isinstance(error, StuckUploadsError):
        return "An upload that came in time cannot be checked yet."
    if isinstance(error, BeaconError):
        return "The beacon is down, or gives a false answer."
    return public_cause(league, error)
