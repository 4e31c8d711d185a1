"""What anyone may ask for: the site, each night's zip, and the standings as JSON.

Each page is made once for each change, however many people watch, so that viewers cost a night nothing. A zip
is kept once it has been asked for. Packing has a thread of its own, so no page waits.
"""

from __future__ import annotations

import asyncio
import gzip
import hashlib
import logging
import os
import tempfile
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import PurePosixPath
from typing import NamedTuple

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse, StreamingResponse

from referee.base.errors import RefereeError
from referee.base.limits import MIB
from referee.base.text import printable
from referee.league.league import League
from referee.records.formats import encode_line
from referee.records.history import DamageError
from referee.records.layout import ANNOUNCEMENT, NIGHTS
from referee.web.messages import API, FORMAT
from referee.web.site.contents import Contents, DamagedReplayError, Item
from referee.web.site.views import LeagueView

_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
    ".json": "application/json",
    ".jsonl": "application/jsonl",
    ".zip": "application/zip",
}
_NOTHING = "There is nothing at this address, or it is not published yet."
_NO_ZIP = "This night has no zip, because one of its replays is missing or damaged. Tell the organiser."

SECONDS_BETWEEN_LOOKS = 1.0

_MOST_TIME_ON_A_PAGE = 0.02  # of one core; a page that is slow to make is made less often
_MOST_BYTES_KEPT = 64 * MIB

_log = logging.getLogger(__name__)

Finder = Callable[[Contents], Item | None]


def public_routes(cache: PageCache) -> APIRouter:
    router, archives = APIRouter(), Archives()

    @router.get(f"{API}/standings")
    async def standings(request: Request) -> Response:
        return await _answer(request, cache, "standings.json", _find_standings)

    @router.api_route("/nights/{night}/{name}.zip", methods=["GET", "HEAD"])
    async def night_as_zip(request: Request, night: str, name: str) -> Response:
        address = f"nights/{night}/{name}.zip"
        if (item := await cache.find(address)) is None:
            return await _dead_end(request, cache)
        try:
            archive = await archives.get(address, item)
        except DamageError as error:
            _log.error("Cannot pack a night: %s", error)
            return await _dead_end(request, cache, 409, _NO_ZIP)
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
    try:
        page = await cache.get(key, find)
    except DamagedReplayError as error:
        _log.error("Cannot show a replay: %s", error)
        raise HTTPException(409, printable(f"This replay fails its seal: {error.finding}.")) from error
    if page is None:
        return await _dead_end(request, cache)
    headers = {"ETag": page.etag, "Cache-Control": "no-cache", "Vary": "Accept-Encoding"}
    if page.etag in request.headers.get("If-None-Match", ""):
        return Response(status_code=304, headers=headers)
    media_type = _MEDIA_TYPES[PurePosixPath(key).suffix]
    if "gzip" in request.headers.get("Accept-Encoding", ""):
        return Response(page.gzipped, headers={**headers, "Content-Encoding": "gzip"}, media_type=media_type)
    return Response(page.plain, headers=headers, media_type=media_type)


async def _dead_end(
    request: Request, cache: PageCache, status: int = 404, problem: str = _NOTHING
) -> Response:
    if request.scope["path"].startswith(API):
        raise HTTPException(status, problem)
    depth = request.scope["raw_path"].count(b"/") - 1  # as a browser counts, to which %2F is no slash
    page = await cache.get(f"{status} {depth}", lambda contents: contents.dead_end(depth, problem))
    return HTMLResponse(page and page.plain, status)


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


class CachedPage(NamedTuple):
    plain: bytes
    gzipped: bytes
    etag: str
    revision: int  # of the league, when the page was last found to be current
    good_until: float  # even if there is a newer revision

    @property
    def size(self) -> int:
        return len(self.plain) + len(self.gzipped)


class PageCache:
    """Used from the event loop. All reading and rendering is done by one thread."""

    def __init__(self, league: League) -> None:
        self._league = league
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="cache")
        self._contents = Contents(LeagueView(league), live=True)
        self._revision = 0
        self._look_again = 0.0
        self._trouble = ""
        self._pages: OrderedDict[str, CachedPage] = OrderedDict()  # the least recently used first
        self._bytes_kept = 0
        self._under_way: dict[str, asyncio.Future[CachedPage | None]] = {}

    def warm_up(self) -> None:
        """Compile templates, import numpy and ask Java its version now, and not in the middle of a night."""
        for address in ("index.html", "league.html", "start.html"):
            if item := self._contents.find(address):
                item.content()

    async def get(self, key: str, find: Finder) -> CachedPage | None:
        """What `find` finds in the league as it stands."""
        old = self._pages.get(key)
        if old:
            self._pages.move_to_end(key)
            is_current = old.revision == self._revision and time.monotonic() < self._look_again
            if is_current or time.monotonic() < old.good_until or key in self._under_way:
                return old
        if key not in self._under_way:
            self._under_way[key] = asyncio.ensure_future(self._renew(key, find, old))
        return await asyncio.shield(self._under_way[key])

    async def find(self, address: str) -> Item | None:
        """For what is too large to be kept here."""

        def look() -> Item | None:
            self._look_for_changes()
            return self._contents.find(address)

        return await asyncio.wrap_future(self._thread.submit(look))

    async def _renew(self, key: str, find: Finder, old: CachedPage | None) -> CachedPage | None:
        try:
            page = await asyncio.wrap_future(self._thread.submit(self._make, find, old))
        finally:
            del self._under_way[key]
        if key in self._pages:
            self._bytes_kept -= self._pages.pop(key).size
        if page:
            self._pages[key] = page
            self._bytes_kept += page.size
        while self._bytes_kept > _MOST_BYTES_KEPT:
            self._bytes_kept -= self._pages.popitem(last=False)[1].size
        return page

    def _make(self, find: Finder, old: CachedPage | None) -> CachedPage | None:
        self._look_for_changes()
        if old and old.revision == self._revision:
            return old
        began = time.thread_time()
        item = find(self._contents)
        if item is None:
            return None
        if old and item.source:
            return old._replace(revision=self._revision)
        plain = item.content()
        etag = f'W/"{hashlib.sha256(plain).hexdigest()[:24]}"'
        gzipped = gzip.compress(plain, compresslevel=5)
        # The first making also compiles templates and imports libraries, which says nothing of the next.
        rest = (time.thread_time() - began) / _MOST_TIME_ON_A_PAGE if old else 0
        return CachedPage(plain, gzipped, etag, self._revision, time.monotonic() + rest)

    def _look_for_changes(self) -> None:
        if time.monotonic() < self._look_again:
            return
        try:
            view = LeagueView(self._league, self._contents.view)
        except RefereeError as error:
            # A slip in league.toml must not blank the projector.
            if str(error) != self._trouble:
                _log.error("The pages may be out of date: %s", error)
            self._trouble, view = str(error), self._contents.view.stale()
        else:
            self._trouble = ""
        if not view.shows_the_same_as(self._contents.view):
            self._contents = Contents(view, live=True)
            self._revision += 1
        self._look_again = time.monotonic() + SECONDS_BETWEEN_LOOKS


class Archive:
    """In a file with no name, which takes no memory and is gone when the last download of it ends."""

    def __init__(self, item: Item) -> None:
        content = item.content()
        self.size, self.etag = len(content), f'"{hashlib.sha256(content).hexdigest()[:24]}"'
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._file.write(content)
        self._file.flush()

    def blocks(self) -> Iterator[bytes]:
        for start in range(0, self.size, MIB):
            yield os.pread(self._file.fileno(), MIB, start)


class Archives:
    """Used from the event loop."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="archives")
        self._kept: dict[str, tuple[object, asyncio.Future[Archive]]] = {}

    async def get(self, address: str, item: Item) -> Archive:
        source, archive = self._kept.get(address, (None, None))
        if archive is None or source != item.source or (archive.done() and archive.exception()):
            archive = asyncio.wrap_future(self._thread.submit(Archive, item))
            self._kept[address] = item.source, archive
        return await asyncio.shield(archive)
