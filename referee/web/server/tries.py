"""The routes by which an entrant lists their tries, watches their games, and allows those of others."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from msgspec import Struct, json

from referee.league.entrants.registry import Invite
from referee.league.entrants.tries import opponents_of
from referee.league.league import League
from referee.records.layout import replay_name
from referee.records.replay import read_replay
from referee.web.messages import API, FORMAT
from referee.web.server.requests import body_of, entrant_of, json_response
from referee.web.server.uploads import Reception
from referee.web.viewer import storyboard


class Consent(Struct, frozen=True):
    allowed: bool


def try_routes(league: League, tries: Reception, on_visit: Callable[[], None]) -> APIRouter:
    router, holder = APIRouter(prefix=API), entrant_of(league)

    @router.get("/tries")
    def own_tries(invite: Annotated[Invite, Depends(holder)]) -> Response:
        on_visit()
        with league.entrants.reading() as registry:
            is_allowed = getattr(registry.find(invite.name), "id", None) in registry.takers_of_tries()
        offered = opponents_of(league, invite.name, tries.settings())
        opponents = [{"name": each.name, "house": each.house} for each in offered]
        own = tries.uploads_of(invite.name)
        return json_response({"format": FORMAT, "tries": own, "opponents": opponents, "allowed": is_allowed})

    @router.post("/tries/allow")
    async def allow(request: Request, invite: Annotated[Invite, Depends(holder)]) -> Response:
        await run_in_threadpool(note_consent, invite, await body_of(request, Consent))
        return await run_in_threadpool(own_tries, invite)

    def note_consent(invite: Invite, consent: Consent) -> None:
        with league.entrants.changing() as registry:
            if (token := registry.token(invite.token_sha256)) and not token.end:
                registry.allow_tries(token.holder, consent.allowed)

    def own_game(upload_id: str, number: int, invite: Annotated[Invite, Depends(holder)]) -> Path:
        upload = tries.upload_of(invite.name, upload_id)
        if not 1 <= number <= len(upload.games):
            raise HTTPException(404, "That try has no such game.")
        return tries.inbox.folder_of(upload) / replay_name("try", number, 1)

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


def _output(replay: Path) -> list[str]:
    return json.decode(replay.with_suffix(".json").read_bytes(), type=list[str])
