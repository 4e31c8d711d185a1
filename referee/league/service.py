"""The work that a served league does by itself, one task at a time: checks of uploads, and nights."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from referee.base.errors import RefereeError
from referee.base.text import printable
from referee.league.folder import League
from referee.league.inbox import MOST_CRASHES, Inbox, StoredUpload, interrupted
from referee.league.scheduling import ScheduledNights
from referee.league.upload_checks import check_upload, is_wanted
from referee.runner.venue import Venue

_SECONDS_BETWEEN_LOOKS = 1.0
_SECONDS_TO_GIVE_WAY = 0.05  # to a night that waits for the lock, or to the handler of a signal
_MOST_SECONDS_BETWEEN_TRIES = 300

_log = logging.getLogger(__name__)


class Service:
    def __init__(self, league: League, inbox: Inbox, venue: Venue) -> None:
        self._league, self._inbox, self._venue = league, inbox, venue
        self._next_try: dict[str, float] = {}
        self._under_check: StoredUpload | None = None
        self.has_news, self.stopping = threading.Event(), threading.Event()
        self._nights = ScheduledNights(league, venue, self.stopping.is_set)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Work in a thread."""
        threading.Thread(target=self._run, name="service", daemon=True).start()
        try:
            yield
        finally:
            self.stop()

    def stop(self) -> None:
        """A check that this cuts short is not held against its upload."""
        self.stopping.set()
        if stored := self._under_check:
            self._inbox.put_back(interrupted(stored))

    def check_next_upload(self) -> bool:
        """Whether there was one that could be checked now."""
        with self._league.locks.between_nights() as is_quiet:
            stored = next(filter(self._is_due, self._inbox.queue()), None) if is_quiet else None
            if stored is None:
                return False
            self._league.locks.announce(f"checking {stored.upload}")
            self._under_check, began = stored, time.monotonic()
            after = check_upload(self._league, self._inbox, stored, self._venue, self._is_stopping)
            self._under_check = None
        upload, ended = after.upload, time.monotonic()
        if upload.outcome:
            self._next_try.pop(upload.id, None)
            _log.info("%s: %s %s", upload.name, printable(upload.filename), upload.outcome)
        else:
            # A check that fails slowly is tried seldom, so that it leaves time for the others.
            self._next_try[upload.id] = ended + min(1 + 5 * (ended - began), _MOST_SECONDS_BETWEEN_TRIES)
            if after.cause and after.cause != stored.cause:
                _log.error("%s: %s waits. %s", upload.name, printable(upload.filename), after.cause)
        return True

    def _run(self) -> None:
        trouble = ""
        while not self._is_stopping():
            self.has_news.clear()
            try:
                # Only as many as wait now, so that a stream of uploads cannot keep a night from its turn.
                for _ in self._inbox.queue():
                    if not self.check_next_upload() or self._is_stopping():
                        break
            except (RefereeError, OSError) as error:
                if trouble != (trouble := str(error)):
                    _log.error("Cannot check uploads for now: %s", error)
            if not self.stopping.is_set():
                with suppress(KeyboardInterrupt):  # the night goes on after a restart
                    self._nights.attend()
            self.has_news.wait(_SECONDS_BETWEEN_LOOKS)

    def _is_due(self, stored: StoredUpload) -> bool:
        if stored.crashes >= MOST_CRASHES and is_wanted(self._league, self._inbox, stored):
            return False
        return self._next_try.get(stored.upload.id, 0) <= time.monotonic()

    def _is_stopping(self) -> bool:
        return self.stopping.wait(_SECONDS_TO_GIVE_WAY)
