"""All that comes before a night's first game, whether it is announced or begun at once."""

from datetime import UTC, datetime

from referee.base.errors import InputError
from referee.league.chain import write_record
from referee.league.damage import require_unused_secret
from referee.league.folder import League, night_number
from referee.league.inbox import StoredUpload
from referee.league.night import Night
from referee.league.planning import night_format, seeded_entrants
from referee.league.recording import retire_exposed_secret
from referee.league.settings import Settings
from referee.league.vault import new_secret
from referee.league.waiting import OnNews, enter_uploads
from referee.records.documents import Plan
from referee.records.formats import with_format
from referee.records.layout import PLAN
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
    stuck = enter_uploads(league, venue, skip_stuck, on_news)
    venue.require_ready(league.store, seeded_entrants(league, settings), league.folder, settings.conditions)
    return stuck


def begin(league: League, settings: Settings, seed: str | None, practice: bool) -> Night:
    """Fix the entrants and the secret at one stroke, and write the plan."""
    with league.locks.entries():
        committed = seed is None and not practice
        if committed:
            secret = league.vault.next_secret()
        else:
            secret = new_secret() if seed is None else secret_from_text(seed)
        practice = practice or settings.is_practice(is_seeded=seed is not None)
        plan = new_plan(league, settings, secret, datetime.now(UTC), committed=committed, practice=practice)
        league.vault.keep(secret)
        return write_plan(league, plan)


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


def write_plan(league: League, plan: Plan) -> Night:
    """The caller holds the entries lock, and has had the vault keep the secret."""
    folder = league.nights_folder / plan.night
    sealed = write_record(league, folder / PLAN, plan)
    league.vault.use_up(plan.commitment)
    return Night(folder, with_format(plan), sealed.seal.key)
