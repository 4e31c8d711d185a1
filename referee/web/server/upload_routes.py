"""The routes by which an entrant sends a bot, to enter, check or try it, and asks how that stands."""

from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response
from fastapi.concurrency import run_in_threadpool

from referee.league.entrants.registry import Invite
from referee.league.entrants.upload_report import Purpose
from referee.league.league import League
from referee.web.messages import API
from referee.web.server.requests import entrant_of, json_response
from referee.web.server.uploads import Reception


def upload_routes(league: League, entries: Reception, tries: Reception) -> APIRouter:
    router, holder = APIRouter(prefix=f"{API}/uploads"), entrant_of(league)

    @router.post("")
    async def post(
        request: Request,
        invite: Annotated[Invite, Depends(holder)],
        purpose: Purpose,
        filename: str = "bot",
        opponent: str | None = None,
    ) -> Response:
        reception = tries if purpose is Purpose.TRY else entries
        upload = await reception.take_in(request, invite, purpose, filename, opponent)
        return json_response(await run_in_threadpool(reception.upload_of, invite.name, upload.id), 202)

    @router.get("/{upload_id}")
    def news(upload_id: str, invite: Annotated[Invite, Depends(holder)]) -> Response:
        reception = tries if tries.inbox.holds(upload_id) else entries
        return json_response(reception.upload_of(invite.name, upload_id))

    return router
