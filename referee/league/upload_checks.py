"""Takes an upload from the queue to its verdict. Whatever is not its own fault only makes it wait."""

import logging
import os
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from referee.base.errors import InputError, PackageIndexError, RefereeError, RefusalError, is_disk_full
from referee.bots.policy import MissingCompilerError
from referee.league.entrants.registry import TokenEnd
from referee.league.folder import League
from referee.league.inbox import Inbox, StoredUpload, delayed, interrupted
from referee.league.submitting import UPLOAD, Outcome, Sender, Submission, take_from, try_out
from referee.league.upload import Purpose, Stage, Upload
from referee.runner.venue import Venue

_log = logging.getLogger(__name__)


class _SupersededError(Exception):
    """No fault of the bot, and so no refusal."""


def _require_wanted(league: League, inbox: Inbox, stored: StoredUpload) -> None:
    """Raises unless the upload may still be entered."""
    with league.entrants.reading() as registry:
        token = registry.token(stored.invite.token_sha256)
    if token is None:
        raise _SupersededError("The league has lost the token that sent it. Send it again with a new one.")
    if token.end is TokenEnd.REVOKED:
        raise RefusalError("The token that sent it has been revoked.")
    if reason := inbox.why_superseded(stored.upload):
        raise _SupersededError(reason)


def is_wanted(league: League, inbox: Inbox, stored: StoredUpload) -> bool:
    try:
        _require_wanted(league, inbox, stored)
    except (RefusalError, _SupersededError):
        return False
    return True


def check_upload(
    league: League,
    inbox: Inbox,
    stored: StoredUpload,
    venue: Venue,
    is_stopping: Callable[[], bool] = lambda: False,
) -> StoredUpload:
    """Returns the upload as it then stands. The caller holds the right to run bots."""
    try:
        with inbox.checking(stored):
            try:
                done = _submission(league, inbox, stored, venue)
                # The signal that stops the referee may have reached the bot or the installer too.
                if done.problem and is_stopping():
                    inbox.put_back(interrupted(stored))
                else:
                    _record(league, inbox, stored, done)
            except (KeyboardInterrupt, SystemExit):
                inbox.put_back(interrupted(stored))
                raise
    except Exception as error:
        is_bug = not isinstance(error, RefereeError | OSError)
        cause = f"A bug in the referee: {error!r}" if is_bug else str(error)
        if is_bug and cause != stored.cause:
            _log.exception("Please report this:")
        inbox.put_back(delayed(stored, public_cause(league, error), cause))
    return inbox.find(stored.upload.id) or stored


def _submission(league: League, inbox: Inbox, stored: StoredUpload, venue: Venue) -> Submission:
    name, path = stored.upload.name, inbox.file_of(stored.upload)
    sender = Sender(UPLOAD, admit=lambda _name: _require_wanted(league, inbox, stored))
    try:
        sender.admit(name)
        if not os.path.lexists(path):
            return Submission(UPLOAD, Outcome.UNCHECKED, problem="The league lost its file. Send it again.")
        if stored.upload.purpose is Purpose.CHECK:
            return try_out(league, path, venue)
        return take_from(sender, league, path, name=name, venue=venue)
    except RefusalError as error:
        return Submission(UPLOAD, Outcome.REFUSED, problem=str(error))
    except _SupersededError as error:
        return Submission(UPLOAD, Outcome.UNCHECKED, problem=str(error))


def _record(league: League, inbox: Inbox, stored: StoredUpload, done: Submission) -> None:
    upload, problem = stored.upload, done.problem
    for folder in (inbox.file_of(upload).parent, league.folder.resolve()):
        problem = problem and problem.replace(f"{folder}{os.sep}", "")
    if not problem:
        _supersede_older(inbox, upload)
    verdict = replace(
        upload,
        outcome=done.outcome,
        problem=problem,
        digest=done.digest,
        mended=done.mended,
        check=done.check,
        receipt=done.receipt and Path(done.receipt).read_text("utf-8"),
    )
    inbox.finish(stored, verdict)


def _supersede_older(inbox: Inbox, passed: Upload) -> None:
    """An upload that was delayed must not take the place of a later one."""
    for older in inbox.uploads_of(passed.name):
        if older.id < passed.id and older.purpose is passed.purpose and older.stage is not Stage.DONE:
            inbox.supersede(older, "A later upload of yours passed its check, and took its place.")


def public_cause(league: League, error: BaseException) -> str:
    """The kind of fault, in words that give an entrant none of the organiser's paths or logins."""
    try:
        league.settings()
    except InputError:
        return "The league's settings have a mistake, which the organiser must correct."
    if is_disk_full(error):
        return "The league's disk is full."
    if isinstance(error, MissingCompilerError):
        return f"The league's host lacks {error.name}, which the organiser must install."
    if isinstance(error, PackageIndexError):
        return "The league cannot get packages from its package index."
    return "The league's host has failed, and not the bot."
