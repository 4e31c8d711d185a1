"""What anyone may ask for: the site, and the standings as JSON."""

from functools import partial
from pathlib import PurePosixPath

from fastapi import APIRouter, HTTPException, Request, Response

from referee.replay.codec import encode_line
from referee.web.messages import API, FORMAT
from referee.web.server.press import Finder, Press
from referee.web.site.contents import Contents, Item
from referee.web.site.edition import Edition

_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
    ".json": "application/json",
    ".jsonl": "application/jsonl",
}


def public_routes(press: Press) -> APIRouter:
    router = APIRouter()

    @router.get(f"{API}/standings")
    async def standings(request: Request) -> Response:

        return await _answer(request, press, "standings.json", _find_standings)

    @router.api_route("/{address:path}", methods=["GET", "HEAD"])
    async def site(request: Request, address: str) -> Response:
        page = address + "index.html" if not address or address.endswith("/") else address
        return await _answer(request, press, f"/{page}", lambda contents: contents.find(page))

    return router


async def _answer(request: Request, press: Press, key: str, find: Finder) -> Response:
    printed = await press.get(key, find)
    if printed is None:
        raise HTTPException(404, "There is nothing at this address, or it is not published yet.")
    headers = {"ETag": printed.etag, "Cache-Control": "no-cache", "Vary": "Accept-Encoding"}
    if printed.etag in request.headers.get("If-None-Match", ""):
        return Response(status_code=304, headers=headers)
    media_type = _MEDIA_TYPES[PurePosixPath(key).suffix]
    if "gzip" in request.headers.get("Accept-Encoding", ""):
        return Response(
            printed.gzipped, headers={**headers, "Content-Encoding": "gzip"}, media_type=media_type
        )
    return Response(printed.plain, headers=headers, media_type=media_type)


def _find_standings(contents: Contents) -> Item:
    return Item(partial(_standings, contents.edition))


def _standings(edition: Edition) -> bytes:
    tonight = edition.tonight
    return encode_line(
        {
            "format": FORMAT,
            "night_running": edition.night_is_running,
            "latest": tonight and tonight.table,
            "season": edition.season.table,
        }
    )
