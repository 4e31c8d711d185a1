"""Makes each page once for each change, however many people watch, so that viewers cost a night nothing."""

import asyncio
import gzip
import hashlib
import logging
import time
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from referee.base.errors import RefereeError
from referee.base.limits import MIB
from referee.league.folder import League
from referee.web.site.contents import Contents, Item
from referee.web.site.league_view import LeagueView

SECONDS_BETWEEN_LOOKS = 1.0

_MOST_TIME_ON_A_PAGE = 0.02  # of one core; a page that is slow to make is made less often
_MOST_BYTES_KEPT = 64 * MIB

_log = logging.getLogger(__name__)

Finder = Callable[[Contents], Item | None]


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
        for address in ("index.html", "league.html"):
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
