"""Fixes a night in public, before the beacon's round that will deal it is out.

From then on the league's next night is that one, played or abandoned. Its secret is set aside at once, so
what is entered later belongs to the night after it.
"""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import replace

from referee.base.errors import InputError
from referee.league.beginning import new_plan, prepare, write_plan
from referee.league.chain import Chain
from referee.league.damage import in_charge
from referee.league.folder import League
from referee.league.night import Night
from referee.league.relay import chain_of
from referee.league.settings import SETTINGS_FILE, Settings
from referee.league.waiting import OnNews, leave_out
from referee.records.beacon import Beacon
from referee.records.documents import Announcement
from referee.records.formats import with_format
from referee.records.layout import ANNOUNCEMENT
from referee.records.lines import now
from referee.runner.venue import Venue


@dataclass(frozen=True)
class Announced:
    path: Path
    sha256: str
    night: str
    entrants: int
    commitment: str
    round: int
    at: datetime
    chain: str  # its name
    public_chain: bool


class AnnouncedError(InputError):
    def __init__(self, announcement: Announcement, what: str) -> None:
        super().__init__(
            f"Night {announcement.plan.night} is announced, so {what}. Play it with `referee night`, "
            "or give it up in public with `referee night --abandon`."
        )


def announce(
    league: League,
    settings: Settings | None = None,
    *,
    at: datetime | None = None,
    or_later: bool = False,
    venue: Venue | None = None,
    skip_stuck_uploads: bool = False,
    on_news: OnNews = lambda _news: None,
) -> Announced:
    """Enter the uploads that wait, and announce a night for the first round after `at`.

    Without `at`, that is after the league's notice. `or_later` gives at least that notice in any case.
    """
    settings = settings or league.settings()
    if settings.beacon is None:
        raise InputError(f"To announce a night, set beacon under [deals] in {league.folder / SETTINGS_FILE}.")
    with in_charge(league):
        if earlier := league.open_announcement():
            raise AnnouncedError(earlier, "no other can be")
        chain = chain_of(settings.beacon)
        stuck = prepare(league, settings, venue or Venue(), skip_stuck_uploads, on_news)
        with league.locks.entries():
            present = datetime.now(UTC)
            if at is None or (or_later and at < present + settings.notice):
                at = present + settings.notice
            beacon = Beacon(chain, chain.round_after(at))
            if beacon.time <= present:
                raise InputError(f"{at:%Y-%m-%d %H:%M:%S %Z} has passed. Announce a time that is to come.")
            secret = league.vault.next_secret()
            plan = new_plan(
                league, settings, secret, beacon.time, committed=True, practice=settings.is_practice()
            )
            plan = with_format(replace(plan, beacon=beacon))
            path, records = league.nights_folder / plan.night / ANNOUNCEMENT, Chain(league)
            league.vault.keep(secret)
            _, seal = records.append(
                path, Announcement(**records.next_place(), plan=plan, relay=settings.beacon)
            )
            league.vault.use_up(plan.commitment)
        leave_out(league, stuck, plan.night, on_news)
    return Announced(
        path=path,
        sha256=seal.sha256,
        night=plan.night,
        entrants=len(plan.entrants),
        commitment=plan.commitment,
        round=beacon.round,
        at=beacon.time,
        chain=chain.name,
        public_chain=chain.is_public,
    )


def begin_announced(league: League, announcement: Announcement, beacon: Beacon) -> Night:
    """`beacon` lacks its signature only if the night is to be abandoned. The caller holds the night lock."""
    with league.locks.entries():
        return write_plan(league, replace(announcement.plan, started=now(), beacon=beacon))
