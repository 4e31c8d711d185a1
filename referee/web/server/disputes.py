"""The routes of disputes: an entrant's own, and the organiser's to weigh and answer them all."""

import asyncio
import logging
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, TypeVar

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from referee.base.errors import InputError, RefereeError
from referee.base.limits import KIB
from referee.base.units import format_size
from referee.league.disputes import filing
from referee.league.disputes.answering import answer_dispute
from referee.league.disputes.evidence import dispute_evidence, rerun_dispute
from referee.league.disputes.listing import list_disputes
from referee.league.disputes.storing import read_dispute
from referee.league.entrants.registry import Invite
from referee.league.folder import League
from referee.replay.codec import decode
from referee.runner.venue import Venue
from referee.web.messages import API, FORMAT, Answer, NewDispute
from referee.web.server.reception import SECONDS_OF_SILENCE
from referee.web.server.responses import json_response
from referee.web.server.tokens import entrant_of, organiser_of

MAX_BODY = 32 * KIB  # the longest text fits, even with every character escaped

_STATUSES = {filing.NotAtTheTableError: 403, filing.NoSuchGameError: 404, filing.NotDisputableError: 409}

_T = TypeVar("_T")
_log = logging.getLogger(__name__)


def dispute_routes(league: League) -> APIRouter:
    router, holder = APIRouter(prefix=f"{API}/disputes"), entrant_of(league)

    @router.get("")
    def own(invite: Annotated[Invite, Depends(holder)]) -> Response:
        return json_response({"format": FORMAT, "disputes": list_disputes(league, invite.name)[::-1]})

    @router.post("")
    async def post(request: Request, invite: Annotated[Invite, Depends(holder)]) -> Response:
        new = await _body(request, NewDispute)
        try:
            dispute, is_new = await run_in_threadpool(
                filing.file_dispute, league, invite.name, new.game, new.move, new.text
            )
        except filing.TooSoonError as error:
            raise HTTPException(429, str(error), {"Retry-After": str(math.ceil(error.seconds))}) from error
        except filing.NotFiledError as error:
            raise HTTPException(_STATUSES.get(type(error), 400), str(error)) from error
        if is_new:
            _log.info("%s disputes %s. See `referee disputes %d`.", dispute.bot, dispute.game, dispute.number)
        return json_response({"format": FORMAT, "dispute": dispute}, 201 if is_new else 200)

    return router


def organiser_routes(league: League, venue: Venue, is_stopping: Callable[[], bool]) -> APIRouter:
    router = APIRouter(prefix=f"{API}/organiser/disputes", dependencies=[Depends(organiser_of(league))])

    def existing(number: int) -> int:
        if read_dispute(league, number) is None:
            raise HTTPException(404, "There is no such dispute.")
        return number

    def heed_a_stop(_progress: object) -> None:
        if is_stopping():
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
        given = await _body(request, Answer)
        with _told_in_full():
            dispute = await run_in_threadpool(
                lambda: answer_dispute(
                    league,
                    number,
                    given.action,
                    given.reason,
                    given.bot,
                    venue=venue,
                    on_progress=heed_a_stop,
                )
            )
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


async def _body(request: Request, kind: type[_T]) -> _T:
    body = b""
    try:
        async with asyncio.timeout(SECONDS_OF_SILENCE):
            async for chunk in request.stream():
                if len(body := body + chunk) > MAX_BODY:
                    raise HTTPException(413, f"The request is larger than {format_size(MAX_BODY)}.")
        return decode(body, kind)
    except (ClientDisconnect, TimeoutError) as error:
        raise HTTPException(408, "The request broke off, and nothing has changed. Send it again.") from error
    except ValueError as error:
        raise HTTPException(400, f"The request is not the JSON that is expected: {error}.") from error
