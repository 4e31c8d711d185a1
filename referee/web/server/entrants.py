"""What the holder of a token may ask for: to upload, and to read its own reports and output."""

import asyncio
import math
import re
import shutil
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Depends, Header, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse
from msgspec.structs import replace
from starlette.requests import ClientDisconnect

from referee.base.limits import MIB
from referee.base.text import printable
from referee.base.units import format_size
from referee.league.entries import find_entry
from referee.league.folder import League
from referee.league.invites import Invite, holder_of
from referee.league.settings import Settings
from referee.replay.codec import encode_line
from referee.web.messages import API, FORMAT, Account, Purpose, Stage, Upload
from referee.web.server.checking import entries_are_open
from referee.web.server.inbox import BusyError, Inbox
from referee.web.server.logs import find_log, list_logs

SECONDS_OF_SILENCE = 60
SECONDS_FOR_AN_UPLOAD = 3600

_DISK_FOR_NIGHTS = 256 * MIB  # an upload never takes the last of it
_MAX_FILENAME_BYTES = 200


def entrant_routes(league: League, inbox: Inbox, max_upload: int) -> APIRouter:
    router = APIRouter(prefix=API)

    def holder(authorization: Annotated[str, Header()] = "") -> Invite:
        return _authenticated(league, authorization)

    def uploads_of(invite: Invite) -> tuple[Upload, ...]:
        is_running = league.locks.night_is_running()
        return tuple(
            replace(upload, night_running=is_running and upload.stage is Stage.WAITING)
            for upload in inbox.uploads_of(invite.name)
        )

    @router.get("/me")
    def me(invite: Annotated[Invite, Depends(holder)]) -> Response:
        entry, settings = find_entry(league, invite.name), league.settings()
        account = Account(
            name=invite.name,
            digest=entry.current.digest if entry and not entry.withdrawn else None,
            entries_close=_closing_time(settings),
            entries_open=entries_are_open(settings),
            max_upload=max_upload,
            uploads=uploads_of(invite),
        )
        return _json(account)

    @router.post("/uploads")
    async def post_upload(
        request: Request, invite: Annotated[Invite, Depends(holder)], purpose: Purpose, filename: str = "bot"
    ) -> Response:
        upload = await _take_in(request, league, inbox, invite, purpose, filename, max_upload)
        return await run_in_threadpool(get_upload, upload.id, invite, 202)

    def get_upload(upload_id: str, invite: Invite, status: int) -> Response:
        for upload in uploads_of(invite):
            if upload.id == upload_id:
                return _json(upload, status)
        raise HTTPException(404, "You have no such upload. Only your latest reports are kept.")

    @router.get("/uploads/{upload_id}")
    def upload(upload_id: str, invite: Annotated[Invite, Depends(holder)]) -> Response:
        return get_upload(upload_id, invite, 200)

    @router.get("/logs")
    def logs(invite: Annotated[Invite, Depends(holder)]) -> Response:
        return _json({"format": FORMAT, "logs": list_logs(league, invite.name)})

    @router.get("/logs/{night}/{series}/{game}")
    def log(night: str, series: str, game: str, invite: Annotated[Invite, Depends(holder)]) -> Response:
        if path := find_log(league, invite.name, night, series, game):
            return FileResponse(path, media_type="text/plain")
        raise HTTPException(404, "Your bot has no output from that game, or it is not published yet.")

    return router


def _authenticated(league: League, authorization: str) -> Invite:
    scheme, _, token = authorization.partition(" ")
    if scheme.lower() == "bearer" and (invite := holder_of(league, token.strip())):
        return invite
    problem = "This league does not know that token. Copy it again, or ask the organiser for a new one."
    raise HTTPException(401, problem, {"WWW-Authenticate": "Bearer"})


async def _take_in(
    request: Request,
    league: League,
    inbox: Inbox,
    invite: Invite,
    purpose: Purpose,
    filename: str,
    limit: int,
) -> Upload:
    """An upload counts from its last byte, so one that is dragged out cannot pass the closing time."""
    _require_open(league, purpose)
    _require_room(int(request.headers.get("Content-Length", 0)), limit, league.folder)
    try:
        with inbox.receiving(invite, purpose, _harmless(filename)) as upload:
            await _stream(request, inbox.file_of(upload), limit)
            _require_open(league, purpose)
    except BusyError as error:
        raise HTTPException(429, str(error), {"Retry-After": str(math.ceil(error.seconds))}) from error
    except (ClientDisconnect, TimeoutError) as error:
        raise HTTPException(408, "The upload broke off, and nothing has changed. Send it again.") from error
    return upload


async def _stream(request: Request, path: Path, limit: int) -> None:
    size = 0
    loop = asyncio.get_running_loop()
    last_moment = loop.time() + SECONDS_FOR_AN_UPLOAD
    with path.open("xb") as file:
        async with asyncio.timeout(SECONDS_OF_SILENCE) as patience:
            async for chunk in request.stream():
                size += len(chunk)
                _require_room(size, limit, path.parent, written=size - len(chunk))
                await run_in_threadpool(file.write, chunk)
                patience.reschedule(min(loop.time() + SECONDS_OF_SILENCE, last_moment))


def _require_open(league: League, purpose: Purpose) -> None:
    if purpose is Purpose.SUBMIT and not entries_are_open(settings := league.settings()):
        raise HTTPException(403, f"Entries closed at {_closing_time(settings)}. Ask the organiser.")


def _require_room(size: int, limit: int, folder: Path, written: int = 0) -> None:
    if size > limit:
        raise HTTPException(413, f"The upload is larger than {format_size(limit)}, the league's limit.")
    if shutil.disk_usage(folder).free < size - written + _DISK_FOR_NIGHTS:
        raise HTTPException(507, "The league's disk is nearly full. Tell the organiser.")


def _harmless(filename: str) -> str:
    """Only its ending matters, which says what kind of file it is. The rest is for messages."""
    name = printable(re.split(r"[/\\]", filename)[-1]).replace("\\", "_")
    return name.encode()[-_MAX_FILENAME_BYTES:].decode(errors="ignore").lstrip(". ") or "bot"


def _closing_time(settings: Settings) -> str | None:
    return settings.entries_close.isoformat(" ", "seconds") if settings.entries_close else None


def _json(value: object, status: int = 200) -> Response:
    return Response(encode_line(value), status, media_type="application/json")
