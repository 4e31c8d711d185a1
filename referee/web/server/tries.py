"""The routes by which an entrant sends a bot, to enter it or to try it, and watches the games of a try."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from msgspec import Struct, json

from referee.league.entrants.registry import Invite
from referee.league.entrants.tries import opponents_of
from referee.league.entrants.upload_report import Purpose, Upload
from referee.league.league import League
from referee.records.layout import replay_name
from referee.records.replay import read_replay
from referee.web.messages import API, FORMAT
from referee.web.server.requests import body_of, entrant_of, json_response
from referee.web.server.uploads import Reception
from referee.web.viewer import storyboard


class Consent(Struct, frozen=True):
    allowed: bool


def upload_routes(league: League, entries: Reception, tries: Reception) -> APIRouter:
    router, holder = APIRouter(prefix=API), entrant_of(league)

    @router.post("/uploads")
    async def post_upload(
        request: Request,
        invite: Annotated[Invite, Depends(holder)],
        purpose: Purpose,
        filename: str = "bot",
        opponent: str | None = None,
    ) -> Response:
        reception = tries if purpose is Purpose.TRY else entries
        upload = await reception.take_in(request, invite, purpose, filename, opponent)
        return json_response(await run_in_threadpool(own_upload, upload.id, invite), 202)

    def own_upload(upload_id: str, invite: Annotated[Invite, Depends(holder)]) -> Upload:
        reception = tries if tries.inbox.holds(upload_id) else entries
        for upload in reception.uploads_of(invite.name):
            if upload.id == upload_id:
                return upload
        raise HTTPException(404, "You have no such upload. Only your latest reports are kept.")

    def own_game(upload: Annotated[Upload, Depends(own_upload)], number: int) -> Path:
        if not 1 <= number <= len(upload.games):
            raise HTTPException(404, "That try has no such game.")
        return tries.inbox.folder_of(upload) / replay_name("try", number, 1)

    @router.get("/uploads/{upload_id}")
    def upload(upload: Annotated[Upload, Depends(own_upload)]) -> Response:
        return json_response(upload)

    @router.get("/uploads/{upload_id}/games/{number}")
    def game(path: Annotated[Path, Depends(own_game)]) -> Response:
        return json_response(
            {"format": FORMAT, "game": storyboard(read_replay(path)), "output": _output(path)}
        )

    @router.get("/uploads/{upload_id}/games/{number}/replay")
    def replay(path: Annotated[Path, Depends(own_game)]) -> Response:
        return Response(path.read_bytes(), media_type="text/plain")

    @router.get("/uploads/{upload_id}/games/{number}/log")
    def log(path: Annotated[Path, Depends(own_game)]) -> Response:
        return Response("".join(_output(path)), media_type="text/plain")

    return router


def try_routes(league: League, tries: Reception, on_visit: Callable[[], None]) -> APIRouter:
    router, holder = APIRouter(prefix=f"{API}/tries"), entrant_of(league)

    @router.get("")
    def own_tries(invite: Annotated[Invite, Depends(holder)]) -> Response:
        on_visit()
        with league.entrants.reading() as registry:
            is_allowed = getattr(registry.find(invite.name), "id", None) in registry.takers_of_tries()
        offered = opponents_of(league, invite.name, tries.settings())
        opponents = [{"name": each.name, "house": each.house} for each in offered]
        own = tries.uploads_of(invite.name)
        return json_response({"format": FORMAT, "tries": own, "opponents": opponents, "allowed": is_allowed})

    @router.post("/allow")
    async def allow(request: Request, invite: Annotated[Invite, Depends(holder)]) -> Response:
        await run_in_threadpool(note_consent, invite, await body_of(request, Consent))
        return await run_in_threadpool(own_tries, invite)

    def note_consent(invite: Invite, consent: Consent) -> None:
        with league.entrants.changing() as registry:
            if (token := registry.token(invite.token_sha256)) and not token.end:
                registry.allow_tries(token.holder, consent.allowed)

    return router


def _output(replay: Path) -> list[str]:
    return json.decode(replay.with_suffix(".json").read_bytes(), type=list[str])
