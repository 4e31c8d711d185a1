"""The organiser's routes. Each calls what its command calls, and none takes a path or an address."""

from collections.abc import AsyncIterator

from fastapi import APIRouter, Depends, HTTPException

from referee.base.errors import HostError, RefereeError
from referee.league.league import League
from referee.league.nights.schedule import Service
from referee.runner.venue import Venue
from referee.web.messages import API
from referee.web.server.organiser import disputes, people, term
from referee.web.server.organiser.tasks import Tasks
from referee.web.server.organiser.wording import for_the_page
from referee.web.server.requests import organiser_of
from referee.web.server.uploads import Reception


def organiser_routes(league: League, service: Service, reception: Reception, venue: Venue) -> APIRouter:
    guards = [Depends(organiser_of(league)), Depends(_told_in_full)]
    router, tasks = APIRouter(prefix=f"{API}/organiser", dependencies=guards), Tasks(league, venue, service)
    router.include_router(people.routes(league, reception))
    router.include_router(term.routes(league, reception, venue, tasks, service.backup))
    router.include_router(disputes.routes(league, venue, service.stopping.is_set))
    return router


async def _told_in_full() -> AsyncIterator[None]:
    """The organiser may read messages that name their own files and settings."""
    try:
        yield
    except (RefereeError, OSError) as error:
        status = 500 if isinstance(error, HostError | OSError) else 409
        raise HTTPException(status, for_the_page(str(error))) from error
