"""What anyone may ask for: the site, and the standings as JSON."""

from functools import partial
from pathlib import PurePosixPath

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import RedirectResponse, StreamingResponse

from referee.replay.codec import encode_line
from referee.replay.layout import ANNOUNCEMENT, NIGHTS
from referee.web.messages import API, FORMAT
from referee.web.server.archives import Archives
from referee.web.server.page_cache import Finder, PageCache
from referee.web.site.contents import Contents, Item
from referee.web.site.league_view import LeagueView

_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
    ".json": "application/json",
    ".jsonl": "application/jsonl",
}
_NOTHING = "There is nothing at this address, or it is not published yet."


def public_routes(cache: PageCache) -> APIRouter:
    router, archives = APIRouter(), Archives()

    @router.get(f"{API}/standings")
    async def standings(request: Request) -> Response:
        return await _answer(request, cache, "standings.json", _find_standings)

    @router.api_route("/nights/{night}/{name}.zip", methods=["GET", "HEAD"])
    async def night_as_zip(request: Request, night: str, name: str) -> Response:
        address = f"nights/{night}/{name}.zip"
        if (item := await cache.find(address)) is None:
            raise HTTPException(404, _NOTHING)
        archive = await archives.get(address, item)
        headers = {"ETag": archive.etag, "Cache-Control": "no-cache"}
        if archive.etag in request.headers.get("If-None-Match", ""):
            return Response(status_code=304, headers=headers)
        headers["Content-Length"] = str(archive.size)
        blocks = archive.blocks() if request.method == "GET" else ()
        return StreamingResponse(blocks, headers=headers, media_type="application/zip")

    @router.api_route("/{address:path}", methods=["GET", "HEAD"])
    async def site(request: Request, address: str) -> Response:
        last = address.rpartition("/")[2]
        if last and "." not in last and await cache.find(f"{address}/index.html"):
            return RedirectResponse(f"{last}/")  # relative, so that it holds under any path of a proxy
        page = address + "index.html" if not address or address.endswith("/") else address
        return await _answer(request, cache, f"/{page}", lambda contents: contents.find(page))

    return router


async def _answer(request: Request, cache: PageCache, key: str, find: Finder) -> Response:
    page = await cache.get(key, find)
    if page is None:
        raise HTTPException(404, _NOTHING)
    headers = {"ETag": page.etag, "Cache-Control": "no-cache", "Vary": "Accept-Encoding"}
    if page.etag in request.headers.get("If-None-Match", ""):
        return Response(status_code=304, headers=headers)
    media_type = _MEDIA_TYPES[PurePosixPath(key).suffix]
    if "gzip" in request.headers.get("Accept-Encoding", ""):
        return Response(page.gzipped, headers={**headers, "Content-Encoding": "gzip"}, media_type=media_type)
    return Response(page.plain, headers=headers, media_type=media_type)


def _find_standings(contents: Contents) -> Item:
    return Item(partial(_standings, contents.view))


def _standings(view: LeagueView) -> bytes:
    tonight, announced = view.tonight, view.announcement
    return encode_line(
        {
            "format": FORMAT,
            "night_running": view.night_is_running,
            "stale": view.is_stale,
            "next_night": view.next_night,
            "announcement": announced and f"{NIGHTS}/{announced.plan.night}/{ANNOUNCEMENT}",
            "latest": tonight and tonight.table,
            "season": view.season.table,
        }
    )
