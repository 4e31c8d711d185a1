"""Takes uploads from the queue to their verdicts, one by one or all that must be entered before a night.

Whatever is not an upload's own fault only makes it wait.
"""

import logging
import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from referee.base.errors import (
    HostError,
    InputError,
    PackageIndexError,
    RefereeError,
    RefusalError,
    is_disk_full,
)
from referee.base.text import counted
from referee.bots.policy import MissingCompilerError
from referee.league.entrants.registry import TokenEnd
from referee.league.entrants.submissions import UPLOAD, Outcome, Sender, Submission, take_from, try_out
from referee.league.entrants.upload_report import Purpose, Stage, Upload
from referee.league.entrants.uploads import Inbox, StoredUpload, delayed, interrupted
from referee.league.league import League
from referee.runner.venue import Venue

_log = logging.getLogger(__name__)

OnNews = Callable[[str], None]

_WAY_ON = "`referee night --skip-stuck-uploads` plays without what is stuck, and tells its senders."


class SupersededError(RefereeError):
    """No fault of the bot, and so no refusal."""


def require_wanted(league: League, inbox: Inbox, stored: StoredUpload) -> None:
    """Raises unless the upload may still be entered."""
    with league.entrants.reading() as registry:
        token = registry.token(stored.invite.token_sha256)
    if token is None:
        raise SupersededError("The league has lost the token that sent it. Send it again with a new one.")
    if token.end is TokenEnd.REVOKED:
        raise RefusalError("The token that sent it has been revoked.")
    if reason := inbox.why_superseded(stored.upload):
        raise SupersededError(reason)


def is_wanted(league: League, inbox: Inbox, stored: StoredUpload) -> bool:
    try:
        require_wanted(league, inbox, stored)
    except (RefusalError, SupersededError):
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
    with ExitStack() as held:  # until a failure is noted, or a reader would take the check for dead
        try:
            held.enter_context(inbox.checking(stored))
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
    sender = Sender(
        UPLOAD, admit=lambda _name: require_wanted(league, inbox, stored), calls=lambda path: path.name
    )
    try:
        sender.admit(name)
        if not os.path.lexists(path):
            return Submission(UPLOAD, Outcome.UNCHECKED, problem="The league lost its file. Send it again.")
        if stored.upload.purpose is Purpose.CHECK:
            return try_out(league, path, venue)
        return take_from(sender, league, path, name=name, venue=venue)
    except RefusalError as error:
        return Submission(UPLOAD, Outcome.REFUSED, problem=sender.words_for(error, path))
    except SupersededError as error:
        return Submission(UPLOAD, Outcome.UNCHECKED, problem=str(error))


def _record(league: League, inbox: Inbox, stored: StoredUpload, done: Submission) -> None:
    upload = stored.upload
    # A bot's own output may show where the league lies.
    problem = done.problem and done.problem.replace(f"{league.folder.resolve()}{os.sep}", "")
    if not problem:
        _supersede_older(inbox, upload)
    verdict = replace(
        upload,
        outcome=done.outcome,
        problem=problem,
        digest=done.digest,
        mended=done.mended,
        reading=done.reading,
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


class StuckUploadsError(HostError):
    pass


@dataclass(frozen=True)
class WaitingUpload:
    name: str
    filename: str
    received: str
    stage: Stage
    delay: str | None  # why it is stuck, in the organiser's terms


def waiting_uploads(league: League) -> list[WaitingUpload]:
    """The uploads that will be entered if they pass their check, oldest first, under today's names."""
    current, inbox = league.entrants.names().current, Inbox(league)
    return [
        WaitingUpload(
            current(each.name), each.filename, each.received, each.stage, stored.cause or each.delay
        )
        for stored in _to_enter(inbox)
        if is_wanted(league, inbox, stored)
        for each in [stored.upload]
    ]


def enter_uploads(league: League, venue: Venue, skip_stuck: bool, on_news: OnNews) -> list[StoredUpload]:
    """Give a verdict on all that waits now, and once entries have closed, on all that was in time.

    Returns what is stuck, or raises HostError without `skip_stuck`. The caller holds the night lock.
    """
    inbox, seen = Inbox(league), set[str]()
    due, were_closed = _to_enter(inbox), False
    while True:
        for upload_id in [stored.upload.id for stored in sorted(due, key=lambda stored: stored.crashes)]:
            seen.add(upload_id)
            stored = inbox.find(upload_id)
            if stored and stored.upload.stage is not Stage.DONE and not (skip_stuck and stored.upload.delay):
                _check(league, inbox, stored, venue, on_news)
        if were_closed:  # what comes now has an extension, and must not keep the night waiting
            break
        with league.locks.entries():  # the server holds it from looking at the time to accepting an upload
            were_closed = league.settings().entries_are_closed()
            late = _to_enter(inbox) if were_closed else []
        if not (due := [stored for stored in late if stored.upload.id not in seen]):
            break
    stuck = [stored for stored in _to_enter(inbox) if stored.upload.id in seen]
    if stuck and not skip_stuck:
        causes = "".join(f"\n  {each.upload}: {each.cause or each.upload.delay}" for each in stuck)
        raise StuckUploadsError(
            f"The night has not begun. {counted(len(stuck), 'upload')} could not be checked:{causes}\n"
            f"Nothing is lost. Put that right and run it again. Otherwise, {_WAY_ON}"
        )
    return stuck


def leave_out(league: League, stuck: Sequence[StoredUpload], night: str, on_news: OnNews) -> None:
    """They stay in the queue, for a later night."""
    for stored in stuck:
        Inbox(league).put_back(replace(stored, upload=replace(stored.upload, missed_night=night)))
        on_news(f"Night {night} goes without {stored.upload}: {stored.cause or stored.upload.delay}")


def _check(league: League, inbox: Inbox, stored: StoredUpload, venue: Venue, on_news: OnNews) -> None:
    on_news(f"Checking {stored.upload}.")
    if stored.upload.delay:
        on_news(f"  It was stuck before. If it is again, {_WAY_ON}")
    upload = check_upload(league, inbox, stored, venue).upload
    on_news(
        f"  {upload.outcome.capitalize()}. {upload.problem or ''}".rstrip() if upload.outcome else "  Stuck."
    )


def _to_enter(inbox: Inbox) -> list[StoredUpload]:
    return [stored for stored in inbox.queue() if stored.upload.purpose is Purpose.SUBMIT]
