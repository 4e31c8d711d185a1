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
from referee.web.site.edition import Edition

SECONDS_BETWEEN_EDITIONS = 1.0

_MOST_TIME_ON_A_PAGE = 0.02  # of one core; a page that is slow to make is made less often
_MOST_BYTES_KEPT = 64 * MIB

_log = logging.getLogger(__name__)

Finder = Callable[[Contents], Item | None]


class Printed(NamedTuple):
    plain: bytes
    gzipped: bytes
    etag: str
    edition: int
    good_until: float  # even if there is a newer edition

    @property
    def size(self) -> int:
        return len(self.plain) + len(self.gzipped)


class Press:
    """Used from the event loop. All reading and rendering is done by one thread."""

    def __init__(self, league: League) -> None:
        self._league = league
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="press")
        self._contents = Contents(Edition(league), live=True)
        self._edition = 0
        self._look_again = 0.0
        self._trouble = ""
        self._printed: OrderedDict[str, Printed] = OrderedDict()  # the least recently used first
        self._bytes_kept = 0
        self._under_way: dict[str, asyncio.Future[Printed | None]] = {}

    def warm_up(self) -> None:
        """Compile templates, import numpy and ask Java its version now, and not in the middle of a night."""
        for address in ("index.html", "league.html"):
            if item := self._contents.find(address):
                item.content()

    async def get(self, key: str, find: Finder) -> Printed | None:
        """What `find` finds in the latest edition."""
        old = self._printed.get(key)
        if old:
            self._printed.move_to_end(key)
            is_current = old.edition == self._edition and time.monotonic() < self._look_again
            if is_current or time.monotonic() < old.good_until or key in self._under_way:
                return old
        if key not in self._under_way:
            self._under_way[key] = asyncio.ensure_future(self._renew(key, find, old))
        return await asyncio.shield(self._under_way[key])

    async def _renew(self, key: str, find: Finder, old: Printed | None) -> Printed | None:
        try:
            printed = await asyncio.wrap_future(self._thread.submit(self._print, find, old))
        finally:
            del self._under_way[key]
        if key in self._printed:
            self._bytes_kept -= self._printed.pop(key).size
        if printed:
            self._printed[key] = printed
            self._bytes_kept += printed.size
        while self._bytes_kept > _MOST_BYTES_KEPT:
            self._bytes_kept -= self._printed.popitem(last=False)[1].size
        return printed

    def _print(self, find: Finder, old: Printed | None) -> Printed | None:
        self._look_for_changes()
        if old and old.edition == self._edition:
            return old
        began = time.thread_time()
        item = find(self._contents)
        if item is None:
            return None
        if old and item.source:
            return old._replace(edition=self._edition)
        plain = item.content()
        etag = f'W/"{hashlib.sha256(plain).hexdigest()[:24]}"'
        gzipped = gzip.compress(plain, compresslevel=5)
        # The first making also compiles templates and imports libraries, which says nothing of the next.
        rest = (time.thread_time() - began) / _MOST_TIME_ON_A_PAGE if old else 0
        return Printed(plain, gzipped, etag, self._edition, time.monotonic() + rest)

    def _look_for_changes(self) -> None:
        if time.monotonic() < self._look_again:
            return
        try:
            edition = Edition(self._league, self._contents.edition)
        except RefereeError as error:
            # A slip in league.toml must not blank the projector.
            if str(error) != self._trouble:
                _log.error("The pages stay as they were: %s", error)
            self._trouble = str(error)
        else:
            self._trouble = ""
            if not edition.shows_the_same_as(self._contents.edition):
                self._contents = Contents(edition, live=True)
                self._edition += 1
        self._look_again = time.monotonic() + SECONDS_BETWEEN_EDITIONS
