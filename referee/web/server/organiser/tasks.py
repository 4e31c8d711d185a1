"""The organiser's long work: nights, exams, imports and house bots.

The server's thread does one task at a time. A task is on the disk until it has ended, so a restart takes it
up again, and each kind is safe to begin twice.
"""

import logging
import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from referee.base.errors import InputError, RefereeError, RefusalError
from referee.base.files import make_folder, remove_abandoned, sync, write_atomically
from referee.base.text import counted
from referee.bots.starters import sample_path
from referee.classroom.importing import import_download
from referee.classroom.sources import find_copies
from referee.league.entrants.entries import find_entry, list_entries
from referee.league.entrants.submissions import SAMPLES, Sender, take_from
from referee.league.league import League
from referee.league.nights.night import UNFINISHED, Night
from referee.league.nights.plan import AnnouncedError, announce
from referee.league.nights.play import Progress, play_announced, play_night, resume_night
from referee.league.nights.relay import BeaconError, fetch_round
from referee.league.nights.schedule import Service
from referee.league.results.queries import list_nights
from referee.league.settings import Settings
from referee.records.beacon import Beacon
from referee.records.documents import Announcement
from referee.records.formats import decode, encode_line
from referee.records.lines import now
from referee.runner.venue import Venue
from referee.web.server.organiser.wording import for_the_page

MOST_WAITING, MOST_KEPT = 10, 20
_SECONDS_BETWEEN_ROUNDS = 3  # of asking a beacon that is late
_MOST_STARTS = 10  # in case it is the task that ends the server

_log = logging.getLogger(__name__)


class _Order(Struct, frozen=True, tag=str.lower, tag_field="kind", forbid_unknown_fields=True):
    pass


class Play(_Order, frozen=True):
    exam: bool = False
    practice: bool = False
    only: tuple[str, ...] = ()
    skip_stuck_uploads: bool = False

    def settings(self, league: League) -> Settings:
        return league.settings(["format=exam"] if self.exam else [], self.only)


class Resume(_Order, frozen=True):
    pass


Lateness = Literal["nobody", "extended", "everyone"]


class Import(_Order, frozen=True):
    late_from: Lateness


class House(_Order, frozen=True):
    name: str  # a sample's, unless the task has a file


Order = Play | Resume | Import | House


class Stage(StrEnum):
    WAITING = "waiting"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    STOPPED = "stopped"


class Task(Struct, frozen=True):
    id: str
    order: Order
    asked: str
    filename: str | None = None
    stage: Stage = Stage.WAITING
    words: str = ""  # what it waits for, is at, or came to
    progress: tuple[int, int] | None = None  # done, of how many
    night: str | None = None
    nights_before: int | None = None  # when it first began, so that it can know its own night again
    starts: int = 0
    is_to_stop: bool = False

    @property
    def has_ended(self) -> bool:
        return self.stage not in (Stage.WAITING, Stage.RUNNING)


class _NotYetError(Exception):
    """Says what the task waits for."""


class Tasks:
    """Safe to use from several threads."""

    def __init__(self, league: League, venue: Venue, service: Service) -> None:
        self._league, self._venue, self._service = league, venue, service
        self._folder, self._lock = league.passing_folder / "tasks", threading.RLock()
        self._running: Task | None = None  # with its progress, which is not worth a write
        self._ask_beacon_at = 0.0
        remove_abandoned(league.desk_folder, seconds=0)
        service.chores.append(self.attend)

    def all(self) -> list[Task]:
        """Oldest first."""
        with self._lock:
            tasks, running = [], self._running
            for path in sorted(self._folder.glob("[0-9]*.json")):
                with suppress(ValueError):
                    tasks.append(decode(path.read_bytes(), Task))
            return [running if running and running.id == task.id else task for task in tasks]

    def add(self, order: Order, file: Path | None = None) -> Task:
        """The task takes over the file, which is alone in its folder."""
        with self._lock:
            waiting = [task for task in self.all() if not task.has_ended]
            if len(waiting) >= MOST_WAITING:
                raise InputError(f"{MOST_WAITING} tasks are waiting. Let those end first.")
            if isinstance(order, Play | Resume) and (
                self._league.locks.night_is_running()
                or any(isinstance(one.order, Play | Resume) for one in waiting)
            ):
                raise InputError("A night is under way already. Wait for it to end.")
            task = Task(str(time.time_ns()), order, now(), file.name if file else None)
            if file:
                sync(file, file.parent)
                make_folder(own := self._league.desk_folder / task.id)
                file.parent.rename(own / "sent")
                sync(own)
            self._save(task)
        self._service.has_news.set()
        return task

    def stop(self, task_id: str) -> None:
        """One that runs stops after its present game or bot."""
        with self._lock:
            for task in (task for task in self.all() if task.id == task_id and not task.has_ended):
                self._save(task := replace(task, is_to_stop=True))
                if self._running and self._running.id == task_id:
                    self._running = task
                else:
                    self._end(task, Stage.STOPPED, "It was stopped.")

    def report_file(self, task: Task) -> Path:
        """Of an import. It has real names, so an erasure removes it."""
        return self._league.desk_folder / task.id / "report.json"

    def attend(self) -> None:
        """Do all that can be done now. Raises KeyboardInterrupt if the server is stopped meanwhile."""
        for task_id in [task.id for task in self.all() if not task.has_ended]:
            with self._lock:
                task = next((task for task in self.all() if task.id == task_id and not task.has_ended), None)
                self._running = task
            try:
                if task:
                    self._attempt(task)
            finally:
                self._running = None

    def _attempt(self, task: Task) -> None:
        try:
            stage, words = Stage.DONE, self._do(task)
        except _NotYetError as wait:
            self._update(stage=Stage.WAITING, words=str(wait))
            return
        except KeyboardInterrupt:
            stage, words = Stage.STOPPED, "It was stopped, and what it had done is kept."
        except (RefereeError, OSError) as error:
            stage, words = Stage.FAILED, for_the_page(str(error).replace(f"{self._sent(task).parent}/", ""))
        except Exception as error:
            _log.exception("Please report this:")
            stage, words = Stage.FAILED, f"A bug in the referee: {error!r}"
        if self._service.stopping.is_set():  # the signal may have reached the bots too
            raise KeyboardInterrupt
        with self._lock:
            self._end(self._running or task, stage, words)
            self._running = None

    def _do(self, task: Task) -> str:
        self._show()
        if self._league.locks.night_is_running():
            raise _NotYetError("It waits for the night that is being played.")
        if task.starts >= _MOST_STARTS:
            raise InputError(f"The server has stopped {task.starts} times during it. Ask for it again.")
        if task.filename and not self._sent(task).exists():
            raise InputError("An erasure has removed its file. Send that again.")
        match task.order:
            case Play() as order:
                return self._play(task, order)
            case Resume():
                return self._resume(task)
            case Import() as order:
                return self._import(task, order)
            case House() as order:
                return self._enter_house_bot(task, order)

    def _play(self, task: Task, order: Play) -> str:
        league, venue, nights = self._league, self._venue, list_nights(self._league)
        later = [] if task.nights_before is None else nights[task.nights_before :]
        if own := next((night for night in later if night.is_exam or not order.exam), None):
            self._update(night=own.id)
            return self._resume(task) if own.status == UNFINISHED else f"Night {own.id} is {own.status}."
        settings, announced = order.settings(league), league.open_announcement()
        if announced and task.nights_before is None and (order.exam or order.practice):
            raise AnnouncedError(announced, "no other can be played before it")
        self._update(nights_before=len(nights))
        beacon = self._round_of(announced, settings) if announced else None
        self._begin(task)
        if announced and beacon:
            return self._told(play_announced(league, announced, beacon, venue, self._show_night))
        skip = order.skip_stuck_uploads
        if settings.beacon and not order.practice:
            made = announce(league, settings, venue=venue, skip_stuck_uploads=skip, on_news=self._show)
            raise _NotYetError(f"Night {made.night} is announced.")
        return self._told(
            play_night(
                league,
                settings,
                practice=order.practice,
                venue=venue,
                on_progress=self._show_night,
                skip_stuck_uploads=skip,
                on_news=self._show,
            )
        )

    def _round_of(self, announced: Announcement, settings: Settings) -> Beacon:
        if announced.beacon.time <= datetime.now(UTC) and time.monotonic() >= self._ask_beacon_at:
            self._ask_beacon_at = time.monotonic() + _SECONDS_BETWEEN_ROUNDS
            with suppress(BeaconError):
                return fetch_round(announced.beacon, settings.beacon, announced.relay)
        raise _NotYetError(
            f"Night {announced.plan.night} is announced, and waits for {announced.beacon.describe()}."
        )

    def _resume(self, task: Task) -> str:
        if task.starts and all(night.status != UNFINISHED for night in list_nights(self._league)):
            return "The night is over."
        self._begin(task)
        return self._told(resume_night(self._league, venue=self._venue, on_progress=self._show_night))

    def _told(self, night: Night) -> str:
        self._update(night=night.id)
        _log.info("%s", words := f"Night {night.id} is {night.status}.")
        return words

    def _import(self, task: Task, order: Import) -> str:
        league = self._league
        with league.entrants.reading() as registry:
            extensions = registry.extensions() if order.late_from == "extended" else {}
        with self._checking(task, "importing a download"):
            report = import_download(
                league,
                self._sent(task),
                accept_late=order.late_from == "everyone"
                or [entry.name for entry in list_entries(league) if entry.id in extensions],
                isolation=self._venue.isolation,
                jobs=None if self._venue.scheduler else self._venue.jobs,
                on_progress=lambda done, total: self._show(f"{done:,} of {total:,} are done.", (done, total)),
            )
        lines = [
            {"name": one.name, "bot": one.bot, "outcome": one.outcome, "late": one.late, "why": why}
            for one in report.people
            for why in [for_the_page(one.problem or " ".join(one.mended))]
        ]
        remarks = [*report.remarks(), *find_copies(league).remarks()]
        write_atomically(self.report_file(task), encode_line({"people": lines, "remarks": remarks}))
        return report.summary()

    def _enter_house_bot(self, task: Task, order: House) -> str:
        def admit(name: str) -> None:
            if (entry := find_entry(self._league, name)) and not entry.current.house:
                raise RefusalError(f"An entrant is called {name}. Rename that one, under People.")

        path = self._sent(task) if task.filename else sample_path(order.name)
        sender = Sender(task.filename or SAMPLES, admit=admit, calls=lambda path: path.name)
        with self._checking(task, "checking a house bot"):
            done = take_from(sender, self._league, path, name=order.name, house=True, venue=self._venue)
        if done.problem:
            raise RefusalError(done.problem)
        return f"{done.name} is a house bot."

    @contextmanager
    def _checking(self, task: Task, doing: str) -> Iterator[None]:
        with self._league.locks.between_nights() as is_quiet:
            if not is_quiet:
                raise _NotYetError("It waits for the night that is being played.")
            self._league.locks.announce(doing)
            self._begin(task)
            yield

    def _sent(self, task: Task) -> Path:
        return self._league.desk_folder / task.id / "sent" / (task.filename or "")

    def _begin(self, task: Task) -> None:
        self._update(stage=Stage.RUNNING, words="", starts=task.starts + 1)

    def _show_night(self, progress: Progress) -> None:
        over, expected, minutes = *progress[:2], round((progress.seconds_left or 0) / 60)
        left = f" About {counted(minutes, 'minute')} to go." if minutes else ""
        self._show(f"{over:,} of {expected:,} series are over.{left}", (over, expected))

    def _show(self, words: str | None = None, progress: tuple[int, int] | None = None) -> None:
        """Raises KeyboardInterrupt if the task or the server is to stop."""
        with self._lock:
            assert self._running
            if self._running.is_to_stop or self._service.stopping.is_set():
                raise KeyboardInterrupt
            if words is not None:
                self._running = replace(self._running, words=for_the_page(words.strip()), progress=progress)

    def _update(self, **fields: object) -> None:
        with self._lock:
            assert self._running
            if (task := replace(self._running, **fields)) != self._running:
                self._save(task)
                self._running = task

    def _end(self, task: Task, stage: Stage, words: str) -> None:
        self._save(replace(task, stage=stage, words=words, progress=None))
        shutil.rmtree(self._league.desk_folder / task.id / "sent", ignore_errors=True)
        for old in [each for each in self.all() if each.has_ended][:-MOST_KEPT]:
            shutil.rmtree(self._league.desk_folder / old.id, ignore_errors=True)
            (self._folder / f"{old.id}.json").unlink()

    def _save(self, task: Task) -> None:
        make_folder(self._folder, private=True)
        write_atomically(self._folder / f"{task.id}.json", encode_line(task))
