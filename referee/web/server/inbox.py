"""Uploads on their way to a check, and the reports on them. They are kept on disk, and outlive the server.

private/uploads/ID/upload.json     the record, written once the whole file is there
private/uploads/ID/bot/FILENAME    the file, until it has been checked
"""

import fcntl
import secrets
import shutil
import threading
import time
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from referee.base.errors import InputError
from referee.base.files import write_atomically
from referee.league.invites import Invite
from referee.replay.codec import decode, encode_line
from referee.replay.writing import now
from referee.web.messages import Purpose, Stage, Upload

MAX_WAITING = 100
MAX_UPLOADS, WITHIN_SECONDS = 20, 600  # for each entrant
REPORTS_KEPT = 10  # for each entrant

_RECORD = "upload.json"


class BusyError(Exception):
    """An upload that would be welcome later."""

    def __init__(self, message: str, seconds: float) -> None:
        super().__init__(message)
        self.seconds = seconds


class Parcel(Struct, frozen=True):
    upload: Upload
    invite: Invite  # so that a token that is revoked takes its waiting uploads with it


class Inbox:
    """Safe to use from several threads."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve()
        self._lock = threading.RLock()
        self._parcels: dict[str, Parcel] = {}  # oldest first
        self._sending: set[str] = set()
        self._attempts: defaultdict[str, deque[float]] = defaultdict(lambda: deque(maxlen=MAX_UPLOADS))
        self.has_news = threading.Event()

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Take over from the last server, and keep out a second one."""
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (self._folder / "server.lock").open("a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError("Another `referee serve` is serving this league. Stop it first.") from None
            for folder in sorted(path for path in self._folder.iterdir() if path.is_dir()):
                self._recover(folder)
            yield

    @contextmanager
    def receiving(self, invite: Invite, purpose: Purpose, filename: str) -> Iterator[Upload]:
        """The caller writes `file_of` the upload. Unless it raises, the upload then joins the queue."""
        self._admit(invite.name, purpose)
        upload_id = f"{time.time_ns():016x}{secrets.token_hex(4)}"
        upload = Upload(id=upload_id, purpose=purpose, name=invite.name, filename=filename, received=now())
        try:
            self.file_of(upload).parent.mkdir(parents=True)
            yield upload
            with self._lock:
                earlier = self._waiting_from(invite.name, purpose)
                self._save(Parcel(upload, invite))
                for each in earlier:
                    self.give_up(each, "A later upload took its place in the queue.")
            self.has_news.set()
        finally:
            with self._lock:
                self._sending.discard(invite.name)
                if upload.id not in self._parcels:
                    shutil.rmtree(self._folder / upload.id, ignore_errors=True)

    def file_of(self, upload: Upload) -> Path:
        return self._folder / upload.id / "bot" / upload.filename

    def waiting(self) -> list[Upload]:
        with self._lock:
            return [each.upload for each in self._parcels.values() if each.upload.stage is Stage.WAITING]

    def uploads_of(self, name: str) -> list[Upload]:
        """Newest first, each with its place in the queue."""
        with self._lock:
            uploads = [each.upload for each in self._parcels.values()]
        queue = [upload.id for upload in uploads if upload.stage is not Stage.DONE]
        return [
            replace(upload, ahead=queue.index(upload.id)) if upload.stage is Stage.WAITING else upload
            for upload in reversed(uploads)
            if upload.name == name
        ]

    def take(self, upload: Upload) -> Parcel | None:
        """Mark an upload as being checked, unless another has taken its place."""
        with self._lock:
            parcel = self._parcels.get(upload.id)
            if parcel is None or parcel.upload.stage is not Stage.WAITING:
                return None
            return self._save(replace(parcel, upload=replace(upload, stage=Stage.CHECKING)))

    def finish(self, upload: Upload, **report: Any) -> None:
        with self._lock:
            shutil.rmtree(self.file_of(upload).parent, ignore_errors=True)
            parcel = replace(self._parcels[upload.id], upload=replace(upload, stage=Stage.DONE, **report))
            self._parcels[upload.id] = parcel
            with suppress(OSError):  # on a full disk the report can still be given from memory
                self._save(parcel)
            done = [each for each in self.uploads_of(upload.name) if each.stage is Stage.DONE]
            for old in done[REPORTS_KEPT:]:
                del self._parcels[old.id]
                shutil.rmtree(self._folder / old.id, ignore_errors=True)

    def give_up(self, upload: Upload, why: str) -> None:
        self.finish(upload, outcome="unchecked", problem=why)

    def _admit(self, name: str, purpose: Purpose) -> None:
        with self._lock:
            attempts, moment = self._attempts[name], time.monotonic()
            if name in self._sending:
                raise BusyError("Another upload with this token is under way. Wait for it to end.", 5)
            if len(attempts) == MAX_UPLOADS and (wait := attempts[0] + WITHIN_SECONDS - moment) > 0:
                limit = f"{MAX_UPLOADS} uploads in {WITHIN_SECONDS // 60} minutes"
                raise BusyError(f"The limit is {limit}. Try again in {wait:.0f} s.", wait)
            is_full = len(self.waiting()) + len(self._sending) >= MAX_WAITING
            if is_full and not self._waiting_from(name, purpose):
                raise BusyError("The queue of uploads is full. Try again in a minute.", 60)
            attempts.append(moment)
            self._sending.add(name)

    def _waiting_from(self, name: str, purpose: Purpose) -> list[Upload]:
        return [upload for upload in self.waiting() if (upload.name, upload.purpose) == (name, purpose)]

    def _save(self, parcel: Parcel) -> Parcel:
        write_atomically(self._folder / parcel.upload.id / _RECORD, encode_line(parcel))
        self._parcels[parcel.upload.id] = parcel
        return parcel

    def _recover(self, folder: Path) -> None:
        try:
            parcel = decode((folder / _RECORD).read_bytes(), Parcel)
        except (FileNotFoundError, ValueError):
            shutil.rmtree(folder, ignore_errors=True)  # it never arrived whole
            return
        self._parcels[parcel.upload.id] = parcel
        if parcel.upload.stage is Stage.CHECKING:
            # Not tried again, in case it was this upload that stopped the server.
            self.give_up(parcel.upload, "The server was stopped during the check. Send it again.")
