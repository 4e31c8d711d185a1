"""The queue of uploads, and the reports on them. It is on disk, so every command sees what the server does.

private/uploads/ID/upload.json     the record, written once the whole file is there
private/uploads/ID/bot/FILENAME    the file, until there is a verdict on it
private/uploads/ID/check.lock      held while it is checked
private/uploads/ID/superseded      why it is not to be entered after all

Only the server adds uploads. Only whoever may run bots checks one: a night, or the server between nights.
"""

import dataclasses
import fcntl
import logging
import os
import re
import secrets
import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from referee.base.errors import InputError
from referee.base.files import make_folder, sync, write_atomically
from referee.league.entrants.registry import Invite, Names
from referee.league.entrants.upload_report import Purpose, Stage, Upload
from referee.league.league import League
from referee.league.locks import locked
from referee.records.formats import decode, encode_line
from referee.records.lines import now

REPORTS_KEPT = 10  # for each entrant
MOST_CRASHES = 3  # after which the server leaves an upload alone, in case it is the cause

_RECORD, _CHECK_LOCK, _SUPERSEDED = "upload.json", "check.lock", "superseded"
_ID = re.compile("[0-9a-f]{24}")

_log = logging.getLogger(__name__)


class StoredUpload(Struct, frozen=True):
    upload: Upload
    invite: Invite  # so that a token that is revoked takes its waiting uploads with it
    format: int = 3  # those before it had other rules for their tokens: see migration.py
    crashes: int = 0  # checks that were begun, and that nobody lived to end
    cause: str | None = None  # of the delay, for the organiser alone: it may name their files and settings
    holder: str | None = None  # of a try: its sender's id, which no rename changes
    place: str | None = None  # in the queue, if not that of its own id


class Inbox:
    """Safe to use from several threads."""

    def __init__(self, league: League) -> None:
        self._folder = league.private_folder.resolve() / "uploads"
        self._league = league
        self._lock = threading.RLock()
        self._done: dict[str, tuple[int, StoredUpload]] = {}  # read again only if the file's date changes
        self._unsaved: dict[str, StoredUpload] = {}  # a full disk cannot hold the news that it is full
        self._damaged: set[str] = set()

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Keep out a second server, and clear away what the last one never received whole."""
        make_folder(self._folder, private=True)
        with locked(self._folder / "server.lock", fcntl.LOCK_EX | fcntl.LOCK_NB) as is_ours:
            if not is_ours:
                raise InputError("Another `referee serve` is serving this league. Stop it first.")
            for folder in map(self._folder.joinpath, self._ids()):
                if not (folder / _RECORD).exists():
                    shutil.rmtree(folder, ignore_errors=True)
            for stored in self.all():
                if stored.upload.stage is Stage.DONE:
                    self._drop_file(stored.upload)
            yield

    @contextmanager
    def receiving(
        self, name: str, purpose: Purpose, filename: str, opponent: str | None = None
    ) -> Iterator[Upload]:
        """The caller writes `file_of` the upload, and then has it accepted. Otherwise nothing is kept."""
        upload = Upload(
            id=new_id(), purpose=purpose, name=name, filename=filename, received=now(), opponent=opponent
        )
        try:
            self.file_of(upload).parent.mkdir(parents=True)
            yield upload
        finally:
            if not (self._folder / upload.id / _RECORD).exists():
                shutil.rmtree(self._folder / upload.id, ignore_errors=True)

    def accept(self, upload: Upload, invite: Invite) -> None:
        """Put an upload in the queue, where not even a power cut loses it."""
        file = self.file_of(upload)
        sync(file, file.parent)
        self.save(self._record_of(upload, invite))
        sync(self._folder)

    def holds(self, upload_id: str) -> bool:
        return upload_id in self._ids()

    def folder_of(self, upload: Upload) -> Path:
        return self._folder / upload.id

    def file_of(self, upload: Upload) -> Path:
        return self.folder_of(upload) / "bot" / upload.filename

    def all(self) -> list[StoredUpload]:
        """Oldest first."""
        with self._lock:
            ids = self._ids()
            self._done = {each: known for each in ids if (known := self._done.get(each))}
            return list(filter(None, map(self.find, ids)))

    def queue(self) -> list[StoredUpload]:
        """All that have no verdict yet, oldest first."""
        return _queue_among(self.all())

    def uploads_of(self, name: str) -> list[Upload]:
        """Newest first, each with its place in the queue."""
        everyones = self.all()
        queue = [stored.upload.id for stored in _queue_among(everyones)]
        return [
            replace(upload, ahead=queue.index(upload.id)) if upload.stage is Stage.WAITING else upload
            for upload in (stored.upload for stored in reversed(self._sent_by(name, everyones)))
        ]

    def find(self, upload_id: str) -> StoredUpload | None:
        """An upload whose checker has died is waiting again."""
        stored = self._read(upload_id)
        if stored and stored.upload.stage is Stage.CHECKING:
            with locked(self._folder / upload_id / _CHECK_LOCK, fcntl.LOCK_SH | fcntl.LOCK_NB) as is_free:
                stored = self._read(upload_id)
            if is_free and stored and stored.upload.stage is Stage.CHECKING:
                return interrupted(stored)
        return stored

    @contextmanager
    def checking(self, stored: StoredUpload) -> Iterator[None]:
        """The check counts as a crash, unless the caller goes on to `finish` or `put_back`."""
        with locked(self._folder / stored.upload.id / _CHECK_LOCK, fcntl.LOCK_EX):
            upload = replace(stored.upload, stage=Stage.CHECKING, delay=None)
            self.save(replace(stored, upload=upload, crashes=stored.crashes + 1, cause=None))
            yield

    def put_back(self, stored: StoredUpload) -> None:
        """Leave an upload waiting like this, unless it has a verdict by now."""
        with self._lock:
            if (present := self._read(stored.upload.id)) and present.upload.stage is not Stage.DONE:
                self._unsaved[stored.upload.id] = stored
                with suppress(OSError):
                    self.save(stored)

    def finish(self, stored: StoredUpload, verdict: Upload) -> None:
        """The file goes only once the verdict is safe."""
        with self._lock:
            self.save(replace(stored, upload=replace(verdict, stage=Stage.DONE, delay=None), cause=None))
            self._drop_file(verdict)
            self._drop_old_reports(verdict.name)

    def supersede(self, upload: Upload, reason: str) -> None:
        """If it is being checked, its checker finds the reason before it can enter it."""
        write_atomically(self._folder / upload.id / _SUPERSEDED, reason.encode())
        with locked(self._folder / upload.id / _CHECK_LOCK, fcntl.LOCK_EX | fcntl.LOCK_NB) as is_free:
            if is_free and (stored := self._read(upload.id)) and stored.upload.stage is not Stage.DONE:
                self.finish(stored, replace(stored.upload, outcome="unchecked", problem=reason))

    def supersede_entries(self, name: str, act: str) -> int:
        """Those of this name that have no verdict. Returns how many. The caller holds the entries lock."""
        # Each bot of an import asks, so the reports on earlier uploads are not read.
        undecided = (self._read(each) for each in self._ids() if os.path.isdir(f"{self._folder}/{each}/bot"))
        waiting = [
            upload
            for upload in (stored.upload for stored in undecided if stored)
            if upload.purpose is Purpose.SUBMIT and upload.stage is not Stage.DONE
        ]
        names = self._league.entrants.names() if waiting else Names()
        own = [upload for upload in waiting if names.are_one(upload.name, name)]
        for upload in own:
            self.supersede(upload, f"The organiser {act} after this arrived. To enter it, send it again.")
        return len(own)

    def why_superseded(self, upload: Upload) -> str | None:
        try:
            return (self._folder / upload.id / _SUPERSEDED).read_text("utf-8")
        except FileNotFoundError:
            return None

    def readdress(self, stored: StoredUpload, name: str) -> None:
        invite = dataclasses.replace(stored.invite, name=name)
        self.save(replace(stored, upload=replace(stored.upload, name=name), invite=invite))

    def erase(self, name: str) -> None:
        """All that this entrant has sent, and the reports on it. The caller holds the night lock."""
        self._remove(self._sent_by(name, self.all()))

    def _remove(self, unwanted: list[StoredUpload]) -> None:
        for stored in unwanted:
            with suppress(FileNotFoundError):  # the server is removing it too
                shutil.rmtree(self.folder_of(stored.upload))
            sync(self._folder)

    def _record_of(self, upload: Upload, invite: Invite) -> StoredUpload:
        return StoredUpload(upload, invite)

    def _sent_by(self, name: str, among: list[StoredUpload]) -> list[StoredUpload]:
        are_one = self._league.entrants.names().are_one
        names = {each for each in {stored.upload.name for stored in among} if are_one(each, name)}
        return [stored for stored in among if stored.upload.name in names]

    def _ids(self) -> list[str]:
        """Whatever else lies in the folder is not ours to touch."""
        return sorted(filter(_ID.fullmatch, os.listdir(self._folder))) if self._folder.exists() else []

    def _drop_file(self, upload: Upload) -> None:
        shutil.rmtree(self.file_of(upload).parent, ignore_errors=True)

    def _drop_old_reports(self, name: str) -> None:
        reports = [upload for upload in self.uploads_of(name) if upload.stage is Stage.DONE]
        latest_receipt = next((upload for upload in reports if upload.receipt), None)
        latest_entry = next((upload for upload in reports if upload.purpose is Purpose.SUBMIT), None)
        for old in reports[REPORTS_KEPT:]:
            if old not in (latest_receipt, latest_entry):
                shutil.rmtree(self._folder / old.id, ignore_errors=True)

    def save(self, stored: StoredUpload) -> None:
        with self._lock:
            write_atomically(self._folder / stored.upload.id / _RECORD, encode_line(stored))
            self._unsaved.pop(stored.upload.id, None)

    def _read(self, upload_id: str) -> StoredUpload | None:
        path = f"{self._folder}/{upload_id}/{_RECORD}"
        try:
            written = os.stat(path).st_mtime_ns
            if (known := self._done.get(upload_id)) and known[0] == written:
                return known[1]
            stored = decode(Path(path).read_bytes(), StoredUpload)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except ValueError as error:
            if upload_id not in self._damaged:
                _log.warning(
                    "%s is damaged (%s). Enter the file beside it with `referee submit`.", path, error
                )
            self._damaged.add(upload_id)
            return None
        if stored.upload.stage is Stage.DONE:
            self._done[upload_id] = (written, stored)
            return stored
        return self._unsaved.get(upload_id, stored)


def new_id(seconds_ago: int = 0) -> str:
    """Ids sort by their time."""
    return f"{time.time_ns() - seconds_ago * 10**9:016x}{secrets.token_hex(4)}"


def _queue_among(uploads: list[StoredUpload]) -> list[StoredUpload]:
    waiting = (stored for stored in uploads if stored.upload.stage is not Stage.DONE)
    return sorted(waiting, key=lambda stored: stored.place or stored.upload.id)


def delayed(stored: StoredUpload, delay: str, cause: str | None = None) -> StoredUpload:
    return replace(stored, upload=replace(stored.upload, stage=Stage.WAITING, delay=delay), cause=cause)


def interrupted(stored: StoredUpload) -> StoredUpload:
    if stored.crashes < MOST_CRASHES:
        return delayed(stored, "Its check was interrupted, and will be done again.")
    return delayed(stored, f"The referee died in {stored.crashes} checks of it. The next night tries again.")
