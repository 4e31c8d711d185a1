"""The uploads that are to be entered before a night can begin."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from referee.base.errors import HostError
from referee.base.text import counted
from referee.league.folder import League
from referee.league.inbox import Inbox, StoredUpload
from referee.league.upload import Purpose, Stage
from referee.league.upload_checks import check_upload, is_wanted
from referee.runner.venue import Venue

OnNews = Callable[[str], None]

_WAY_ON = "`referee night --skip-stuck-uploads` plays without what is stuck, and tells its senders."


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
    due = _to_enter(inbox)
    while True:
        for upload_id in [stored.upload.id for stored in sorted(due, key=lambda stored: stored.crashes)]:
            seen.add(upload_id)
            stored = inbox.find(upload_id)
            if stored and stored.upload.stage is not Stage.DONE and not (skip_stuck and stored.upload.delay):
                _check(league, inbox, stored, venue, on_news)
        with league.locks.entries():  # the server holds it from looking at the time to accepting an upload
            late = _to_enter(inbox) if league.settings().entries_are_closed() else []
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
