"""The organiser's routes."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool

from referee.base.errors import InputError, RefereeError
from referee.league.disputes.answers import answer_dispute, dispute_evidence, rerun_dispute
from referee.league.disputes.cases import list_disputes, read_dispute
from referee.league.league import League
from referee.league.nights.schedule import Service
from referee.runner.venue import Venue
from referee.web.messages import API, FORMAT, Answer
from referee.web.server.requests import body_of, json_response, organiser_of
from referee.web.server.uploads import Reception

_log = logging.getLogger(__name__)


def organiser_routes(league: League, service: Service, reception: Reception, venue: Venue) -> APIRouter:
    router = APIRouter(prefix=f"{API}/organiser/disputes", dependencies=[Depends(organiser_of(league))])

    def existing(number: int) -> int:
        if read_dispute(league, number) is None:
            raise HTTPException(404, "There is no such dispute.")
        return number

    def heed_a_stop(_progress: object) -> None:
        if service.stopping.is_set():
            raise HTTPException(503, "The server is stopping. Play the rest with `referee night --resume`.")

    @router.get("")
    def everyones() -> Response:
        with _told_in_full():
            return json_response({"format": FORMAT, "disputes": list_disputes(league)[::-1]})

    @router.get("/{number}")
    def evidence(number: Annotated[int, Depends(existing)]) -> Response:
        with _told_in_full():
            return json_response({"format": FORMAT, "evidence": dispute_evidence(league, number)})

    @router.post("/{number}/rerun")
    def rerun(number: Annotated[int, Depends(existing)]) -> Response:
        with _told_in_full():
            reruns = rerun_dispute(league, number, venue.isolation)
        return json_response({"format": FORMAT, "reruns": [one.as_json() for one in reruns]})

    @router.post("/{number}/answer")
    async def answer(request: Request, number: Annotated[int, Depends(existing)]) -> Response:
        given = await body_of(request, Answer)
        with _told_in_full():
            give = partial(answer_dispute, league, number, venue=venue, on_progress=heed_a_stop)
            dispute = await run_in_threadpool(give, given.action, given.reason, given.bot)
        _log.info("Dispute %d: %s", number, dispute.summary)
        return json_response({"format": FORMAT, "dispute": dispute})

    return router


@contextmanager
def _told_in_full() -> Iterator[None]:
    """The organiser may read messages that name their own files and settings."""
    try:
        yield
    except RefereeError as error:
        raise HTTPException(409 if isinstance(error, InputError) else 500, str(error)) from error
