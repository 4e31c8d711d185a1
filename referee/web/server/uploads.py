"""Takes uploads in over HTTP, within the limits of time, size and rate."""

import asyncio
import math
import re
import shutil
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fastapi import HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from msgspec.structs import replace
from starlette.requests import ClientDisconnect

from referee.base.errors import InputError, RefusalError
from referee.base.limits import MIB
from referee.base.text import printable
from referee.base.units import format_size
from referee.bots.names import name_key
from referee.league.entrants.extensions import Deadline, deadline_of
from referee.league.entrants.registry import Invite
from referee.league.entrants.tries import find_opponent
from referee.league.entrants.upload_checks import is_wanted
from referee.league.entrants.upload_report import Purpose, Stage, Upload
from referee.league.entrants.uploads import Inbox, StoredUpload
from referee.league.league import League
from referee.league.settings import Settings

SECONDS_OF_SILENCE = 60
SECONDS_FOR_AN_UPLOAD = 3600
MAX_UPLOADS, MAX_TRIES, WITHIN_SECONDS = 20, 120, 600  # for each entrant
MAX_PLACES = 100  # in the queue. An entrant's entries share one, and so do their checks
MAX_IN_A_PLACE, MAX_LARGEST_IN_A_PLACE = 20, 3

_SECONDS_OF_SILENCE_WHEN_REFUSED = 2
_DISK_FOR_NIGHTS = 256 * MIB  # an upload never takes the last of it
_MAX_FILENAME_BYTES = 200


class Reception:
    def __init__(
        self,
        league: League,
        inbox: Inbox,
        max_upload: int,
        on_upload: Callable[[], None],
        most: int = MAX_UPLOADS,
    ) -> None:
        self.inbox, self.max_upload = inbox, max_upload
        self._league, self._on_upload = league, on_upload
        self._settings = league.settings()
        self._sending: set[str] = set()
        self._attempts: defaultdict[str, deque[float]] = defaultdict(lambda: deque(maxlen=most))

    def settings(self) -> Settings:
        """The last that could be read, so that a slip in league.toml turns nobody away."""
        with suppress(InputError):
            self._settings = self._league.settings()
        return self._settings

    def uploads_of(self, name: str) -> tuple[Upload, ...]:
        is_running = self._league.locks.night_is_running()
        return tuple(
            replace(upload, night_running=is_running and upload.stage is Stage.WAITING)
            for upload in self.inbox.uploads_of(name)
        )

    def upload_of(self, name: str, upload_id: str) -> Upload:
        for upload in self.uploads_of(name):
            if upload.id == upload_id:
                return upload
        raise HTTPException(404, "You have no such upload. Only your latest reports are kept.")

    async def take_in(
        self, request: Request, invite: Invite, purpose: Purpose, filename: str, opponent: str | None = None
    ) -> Upload:
        """An upload counts from its last byte, so one that is dragged out cannot pass the closing time."""
        try:
            await run_in_threadpool(self._require_open, invite.name, purpose)
            opponent = await run_in_threadpool(self._opponent, invite.name, purpose, opponent)
            self._require_room(int(request.headers.get("Content-Length", 0)))
            await run_in_threadpool(self.require_place, invite.name, purpose)
            with (
                self.turn_of(invite.name),
                self.inbox.receiving(invite.name, purpose, harmless(filename), opponent) as upload,
            ):
                await self.write(request, self.inbox.file_of(upload))
                await run_in_threadpool(self._accept, upload, invite)
        except (ClientDisconnect, TimeoutError) as error:
            raise HTTPException(
                408, "The upload broke off, and nothing has changed. Send it again."
            ) from error
        except HTTPException as refusal:
            if refusal.status_code != 413:
                await self._hear_out(request)
            raise
        self._on_upload()
        return upload

    @contextmanager
    def turn_of(self, name: str) -> Iterator[None]:
        """One upload at a time for each entrant, and not too many. Used from the event loop."""
        attempts, moment = self._attempts[key := name_key(name)], time.monotonic()
        if key in self._sending:
            raise _busy("Another upload with this token is under way. Wait for it to end.", 5)
        if len(attempts) == attempts.maxlen and (wait := attempts[0] + WITHIN_SECONDS - moment) > 0:
            limit = f"{attempts.maxlen} uploads in {WITHIN_SECONDS // 60} minutes"
            raise _busy(f"The limit is {limit}. Try again in {wait:.0f} s.", wait)
        attempts.append(moment)
        self._sending.add(key)
        try:
            yield
        finally:
            self._sending.discard(key)

    def require_place(self, name: str, purpose: Purpose) -> None:
        places = defaultdict[tuple[str, Purpose], list[int]](list)
        for upload in (stored.upload for stored in self.inbox.queue()):
            with suppress(FileNotFoundError):
                size = self.inbox.file_of(upload).stat().st_size
                places[name_key(upload.name), upload.purpose].append(size)
        sizes = places.get((name_key(name), purpose), [])
        if not sizes and len(places) >= MAX_PLACES:
            raise _busy("The queue of uploads is full. Try again in a minute.", 60)
        if len(sizes) >= MAX_IN_A_PLACE or sum(sizes) >= MAX_LARGEST_IN_A_PLACE * self.max_upload:
            limit = f"{MAX_IN_A_PLACE} uploads or {format_size(MAX_LARGEST_IN_A_PLACE * self.max_upload)}"
            raise _busy(f"The limit is {limit} waiting at once. Try again when yours are checked.", 60)

    async def write(self, request: Request, path: Path) -> None:
        size = 0
        loop = asyncio.get_running_loop()
        last_moment = loop.time() + SECONDS_FOR_AN_UPLOAD
        with path.open("xb") as file:
            async with asyncio.timeout(SECONDS_OF_SILENCE) as patience:
                async for chunk in request.stream():
                    size += len(chunk)
                    self._require_room(size, written=size - len(chunk))
                    await run_in_threadpool(file.write, chunk)
                    patience.reschedule(min(loop.time() + SECONDS_OF_SILENCE, last_moment))

    async def _hear_out(self, request: Request) -> None:
        """A client that is still sending would see its connection reset, and not the refusal."""
        room = 0 if "Expect" in request.headers else self.max_upload
        with suppress(ClientDisconnect, TimeoutError, RuntimeError):  # the last: all of it has been read
            chunks = request.stream()
            async with asyncio.timeout(SECONDS_FOR_AN_UPLOAD):
                while room > 0 and (
                    chunk := await asyncio.wait_for(anext(chunks, b""), _SECONDS_OF_SILENCE_WHEN_REFUSED)
                ):
                    room -= len(chunk)

    def _accept(self, upload: Upload, invite: Invite) -> None:
        with self._league.locks.entries():  # so that a night sees all that met the closing time
            self._require_open(invite.name, upload.purpose)
            if not is_wanted(self._league, self.inbox, StoredUpload(upload, invite)):  # erased as it came
                raise HTTPException(401, "That token has been revoked. Ask the organiser.")
            self.inbox.accept(upload, invite)

    def _opponent(self, name: str, purpose: Purpose, wanted: str | None) -> str | None:
        if purpose is not Purpose.TRY:
            return None
        try:
            return find_opponent(self._league, name, self.settings(), wanted).name
        except RefusalError as error:
            raise HTTPException(403, str(error)) from error

    def _require_open(self, name: str, purpose: Purpose) -> None:
        settings = self.settings()
        if purpose is Purpose.SUBMIT and (deadline := deadline_of(self._league, name, settings)).has_passed:
            advice = "They open again when the night begins" if settings.close_before else "Ask the organiser"
            raise HTTPException(403, f"Entries closed at {closing_time(deadline)}. {advice}.")

    def _require_room(self, size: int, written: int = 0) -> None:
        if size > self.max_upload:
            limit = format_size(self.max_upload)
            raise HTTPException(413, f"The upload is larger than {limit}, the league's limit.")
        if shutil.disk_usage(self._league.folder).free < size - written + _DISK_FOR_NIGHTS:
            raise HTTPException(507, "The league's disk is nearly full. Tell the organiser.")


def closing_time(deadline: Deadline) -> str | None:
    return deadline.at.isoformat(" ", "seconds") if deadline.at else None


def _busy(problem: str, seconds: float) -> HTTPException:
    return HTTPException(429, problem, {"Retry-After": str(math.ceil(seconds))})


def harmless(filename: str) -> str:
    """Only its ending matters, which says what kind of file it is. The rest is for messages."""
    name = printable(re.split(r"[/\\]", filename)[-1]).replace("\\", "_")
    return name.encode()[-_MAX_FILENAME_BYTES:].decode(errors="ignore").lstrip(". ") or "bot"
