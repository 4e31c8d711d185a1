"""What the holder of a token may ask for: to upload, and to read its own reports and output."""

from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from msgspec.structs import replace

from referee.bots.diagnosis import without_host_paths
from referee.league.entrants.entries import find_entry
from referee.league.entrants.registry import Invite
from referee.league.folder import League
from referee.league.upload import Purpose, Stage, Upload
from referee.web.messages import API, FORMAT, Account
from referee.web.server.logs import find_log, list_logs
from referee.web.server.reception import Reception, closing_time
from referee.web.server.responses import json_response
from referee.web.server.tokens import entrant_of


def entrant_routes(league: League, reception: Reception) -> APIRouter:
    router, holder = APIRouter(prefix=API), entrant_of(league)

    def uploads_of(invite: Invite) -> tuple[Upload, ...]:
        is_running = league.locks.night_is_running()
        return tuple(
            replace(upload, night_running=is_running and upload.stage is Stage.WAITING)
            for upload in reception.inbox.uploads_of(invite.name)
        )

    @router.get("/me")
    def me(invite: Annotated[Invite, Depends(holder)]) -> Response:
        entry, settings = find_entry(league, invite.name), reception.settings()
        account = Account(
            name=invite.name,
            digest=entry.current.digest if entry and not entry.withdrawn else None,
            withdrawn=bool(entry and entry.withdrawn),
            entries_close=closing_time(settings),
            entries_open=not settings.entries_are_closed(),
            max_upload=reception.max_upload,
            uploads=uploads_of(invite),
            announced=folder.name if (folder := league.announced_folder()) else None,
        )
        return json_response(account)

    @router.post("/uploads")
    async def post_upload(
        request: Request, invite: Annotated[Invite, Depends(holder)], purpose: Purpose, filename: str = "bot"
    ) -> Response:
        upload = await reception.take_in(request, invite, purpose, filename)
        return await run_in_threadpool(get_upload, upload.id, invite, 202)

    def get_upload(upload_id: str, invite: Invite, status: int) -> Response:
        for upload in uploads_of(invite):
            if upload.id == upload_id:
                return json_response(upload, status)
        raise HTTPException(404, "You have no such upload. Only your latest reports are kept.")

    @router.get("/uploads/{upload_id}")
    def upload(upload_id: str, invite: Annotated[Invite, Depends(holder)]) -> Response:
        return get_upload(upload_id, invite, 200)

    @router.get("/logs")
    def logs(invite: Annotated[Invite, Depends(holder)]) -> Response:
        return json_response({"format": FORMAT, "logs": list_logs(league, invite.name)})

    @router.get("/logs/{night}/{series}/{game}")
    def log(night: str, series: str, game: str, invite: Annotated[Invite, Depends(holder)]) -> Response:
        if path := find_log(league, invite.name, night, series, game):
            return Response(without_host_paths(path.read_bytes(), league.store.root), media_type="text/plain")
        raise HTTPException(404, "Your bot has no output from that game, or it is not published yet.")

    return router
