"""More time for one entrant: their own closing time, and their late work in an import."""

from datetime import UTC, datetime
from typing import NamedTuple

from referee.base.errors import InputError
from referee.league.league import League
from referee.league.setting_values import parse_moment
from referee.league.settings import Settings
from referee.league.upkeep.rename import identify


class Deadline(NamedTuple):
    at: datetime | None
    is_extended: bool = False

    @property
    def has_passed(self) -> bool:
        return self.at is not None and datetime.now(UTC) > self.at


def deadline_of(league: League, name: str, settings: Settings) -> Deadline:
    """The league's closing time, or this entrant's own if that is later."""
    closing = settings.closing_time()
    with league.entrants.reading() as registry:
        own = registry.extensions().get(entrant.id) if (entrant := registry.find(name)) else None
    if closing and own and own > closing:
        return Deadline(own.astimezone(settings.timezone), is_extended=True)
    return Deadline(closing)


def extend(league: League, name: str, until: str | None) -> datetime | None:
    """`until` is a time as league.toml takes one. None takes the extension back."""
    league.require_inside()
    try:
        moment = None if until is None else parse_moment(until, league.settings().timezone)
    except ValueError as error:
        raise InputError(str(error)) from error
    with league.entrants.changing() as registry:
        registry.extend(identify(league, name).id, moment)
    return moment
