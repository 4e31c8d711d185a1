"""All that comes before a night's first game, whether it is announced or begun at once.

An announcement fixes a night in public, before the beacon's round that will deal it is out. From then on the
league's next night is that one, played or abandoned. Its secret is set aside at once, so what is entered
later belongs to the night after it.
"""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import replace

from referee.base.errors import InputError
from referee.league.entrants.entries import write_owed_receipt
from referee.league.entrants.upload_checks import OnNews, enter_uploads, leave_out
from referee.league.entrants.uploads import StoredUpload
from referee.league.league import League
from referee.league.nights.chain import Chain, write_record
from referee.league.nights.forecast import night_format, seeded_entrants
from referee.league.nights.integrity import in_charge, require_unused_secret
from referee.league.nights.night import Night
from referee.league.nights.recording import retire_exposed_secret
from referee.league.nights.relay import chain_of
from referee.league.settings import SETTINGS_FILE, Settings
from referee.league.vault import new_secret
from referee.records.beacon import Beacon
from referee.records.documents import Announcement, Plan
from referee.records.formats import with_format
from referee.records.layout import ANNOUNCEMENT, PLAN, night_number
from referee.records.lines import now
from referee.runner.venue import Venue
from referee.scoring.seeds import commitment_to, secret_from_text


class UnfinishedNightError(InputError):
    def __init__(self, night: str) -> None:
        super().__init__(
            f"Night {night} is unfinished. Go on with `referee night --resume`, "
            "or give it up with `referee night --abandon`."
        )
        self.night = night


def prepare(
    league: League, settings: Settings, venue: Venue, skip_stuck: bool, on_news: OnNews
) -> list[StoredUpload]:
    """Enter the uploads that wait, and raise unless a night can be played. Returns those that are stuck."""
    if unfinished := league.night_without_record():
        raise UnfinishedNightError(unfinished.name)
    with league.locks.entries():
        if league.vault.may_be_a_copy() and not league.vault.exposure():
            league.vault.mark_exposed("The league may have been copied since its secret was drawn.")
    if retirement := retire_exposed_secret(league):
        on_news(f"{retirement.reason} A signed notice retires that secret. Receipts stay good.")
    require_unused_secret(league)
    with league.locks.entries():
        write_owed_receipt(league)
    stuck = enter_uploads(league, venue, skip_stuck, on_news)
    venue.require_ready(league.store, seeded_entrants(league, settings), league.folder, settings.conditions)
    return stuck


def begin(league: League, settings: Settings, seed: str | None, practice: bool) -> Night:
    """Fix the entrants and the secret at one stroke, and write the plan."""
    with league.locks.entries():
        committed = seed is None and not practice and not settings.only
        if committed:
            secret = league.vault.next_secret()
        else:
            secret = new_secret() if seed is None else secret_from_text(seed)
        practice = practice or settings.is_practice(is_seeded=seed is not None)
        plan = new_plan(league, settings, secret, datetime.now(UTC), committed=committed, practice=practice)
        league.vault.keep(secret)
        return _write_plan(league, plan)


def begin_announced(league: League, announcement: Announcement, beacon: Beacon) -> Night:
    """`beacon` lacks its signature only if the night is to be abandoned. The caller holds the night lock."""
    with league.locks.entries():
        return _write_plan(league, replace(announcement.plan, started=now(), beacon=beacon))


def new_plan(
    league: League, settings: Settings, secret: bytes, start: datetime, *, committed: bool, practice: bool
) -> Plan:
    """The caller holds the entries lock."""
    number = max((night_number(folder.name) for folder in league.numbered_folders()), default=0) + 1
    return Plan(
        night=f"{number:03}-{start.astimezone(settings.zone).date()}",
        started=f"{start:%Y-%m-%dT%H:%M:%SZ}",
        season=settings.season,
        practice=practice,
        commitment=commitment_to(secret),
        committed=committed,
        entrants=seeded_entrants(league, settings),
        schedule=night_format(league, settings),
        points=settings.points,
        conditions=settings.conditions,
        point=settings.point,
        places_break_ties=settings.conditions.rules.sides > 2,
    )


def _write_plan(league: League, plan: Plan) -> Night:
    """The caller holds the entries lock, and has had the vault keep the secret."""
    folder = league.nights_folder / plan.night
    sealed = write_record(league, folder / PLAN, plan)
    league.vault.use_up(plan.commitment)
    return Night(folder, with_format(plan), sealed.seal.key)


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
            committed, practice = not settings.only, settings.is_practice()
            secret = league.vault.next_secret() if committed else new_secret()
            plan = new_plan(league, settings, secret, beacon.time, committed=committed, practice=practice)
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
