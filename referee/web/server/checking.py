"""Checks the uploads that are waiting, one at a time, and never while a night runs."""

import logging
import os
import threading
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from referee.base.errors import RefereeError, RefusalError
from referee.base.text import printable
from referee.league.folder import League
from referee.league.invites import find_invite
from referee.league.settings import Settings
from referee.league.submitting import submit
from referee.runner.check import check_path
from referee.sandbox.isolation import Isolation
from referee.web.messages import Purpose, Upload
from referee.web.server.inbox import Inbox

_SECONDS_BETWEEN_LOOKS = 1.0
_SECONDS_FOR_A_NIGHT_TO_START = 0.2  # flock does not hand a lock to whoever has waited longest

_log = logging.getLogger(__name__)


def entries_are_open(settings: Settings) -> bool:
    return settings.entries_close is None or datetime.now(UTC) <= settings.entries_close


class Checker:
    def __init__(self, league: League, inbox: Inbox, isolation: Isolation) -> None:
        self._league, self._inbox, self._isolation = league, inbox, isolation

    def run(self, stop: threading.Event) -> None:
        while not stop.wait(_SECONDS_FOR_A_NIGHT_TO_START):
            self._inbox.has_news.clear()
            try:
                self.check_waiting()
            except (RefereeError, OSError) as error:
                _log.error("Cannot check uploads for now: %s", error)
            self._inbox.has_news.wait(_SECONDS_BETWEEN_LOOKS)

    def check_waiting(self) -> None:
        """A night that is started meanwhile waits for these, and for all that met the closing time."""
        if not (due := self._inbox.waiting()):
            return
        with self._league.locks.between_nights() as is_quiet:
            if not is_quiet:
                return
            for upload in due:
                self._check(upload)
            if not entries_are_open(self._league.settings()):
                for upload in self._inbox.waiting():
                    if upload.purpose is Purpose.SUBMIT:
                        self._check(upload)

    def _check(self, upload: Upload) -> None:
        parcel = self._inbox.take(upload)
        if parcel is None:
            return
        path = self._inbox.file_of(upload)
        try:
            if find_invite(self._league, upload.name) != parcel.invite:
                raise RefusalError("The token that sent it has been revoked.")
            report = self._enter(path, upload.name) if upload.purpose is Purpose.SUBMIT else self._try(path)
        except RefusalError as error:
            report = {"outcome": "refused", "problem": str(error)}
        except Exception as error:
            # Such a message is the organiser's to read: it may name their files and settings.
            is_bug = not isinstance(error, RefereeError | OSError)
            _log.error("Cannot check the upload of %s: %s", upload.name, error, exc_info=is_bug)
            self._inbox.give_up(upload, "The league's host failed, and not the bot. Tell the organiser.")
            return
        report["problem"] = report["problem"] and self._without_folders(report["problem"], path.parent)
        self._inbox.finish(upload, **report)
        _log.info("%s: %s %s", upload.name, printable(upload.filename), report["outcome"])

    def _enter(self, path: Path, name: str) -> dict[str, Any]:
        done = submit(self._league, path, name=name, isolation=self._isolation, source="upload")
        return {
            "outcome": done.outcome.value,
            "problem": done.problem,
            "digest": done.digest,
            "mended": done.mended,
            "check": done.check,
            "receipt": Path(done.receipt).read_text("utf-8") if done.receipt else None,
        }

    def _try(self, path: Path) -> dict[str, Any]:
        settings = self._league.settings()
        stored, check = check_path(
            path, settings.conditions, self._isolation, settings.dependencies, self._league.folder
        )
        return {
            "outcome": "passed" if check.passed else "refused",
            "problem": check.problem,
            "digest": stored.digest,
            "mended": stored.mended,
            "check": check,
        }

    def _without_folders(self, text: str, upload_folder: Path) -> str:
        for folder in (upload_folder, self._league.folder.resolve()):
            text = text.replace(f"{folder}{os.sep}", "")
        return text
