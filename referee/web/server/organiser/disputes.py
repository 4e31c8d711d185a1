"""The organiser's routes for disputes: what `referee disputes` shows and does."""

import logging
from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Response

from referee.league.disputes.answers import answer_dispute, dispute_evidence, rerun_dispute
from referee.league.disputes.cases import list_disputes, read_dispute
from referee.league.league import League
from referee.runner.venue import Venue
from referee.web.messages import Answer
from referee.web.server.requests import answer_with, given

_log = logging.getLogger(__name__)


def routes(league: League, venue: Venue, is_stopping: Callable[[], bool]) -> APIRouter:
    router = APIRouter(prefix="/disputes")

    def existing(number: int) -> int:
        if read_dispute(league, number) is None:
            raise HTTPException(404, "There is no such dispute.")
        return number

    def heed_a_stop(_progress: object) -> None:
        if is_stopping():
            raise HTTPException(503, "The server is stopping. The ruling stands, and its games go on later.")

    @router.get("")
    def everyones() -> Response:
        return answer_with(disputes=list_disputes(league)[::-1])

    @router.get("/{number}")
    def evidence(number: Annotated[int, Depends(existing)]) -> Response:
        return answer_with(evidence=dispute_evidence(league, number))

    @router.post("/{number}/rerun")
    def rerun(number: Annotated[int, Depends(existing)]) -> Response:
        return answer_with(reruns=[one.as_json() for one in rerun_dispute(league, number, venue.isolation)])

    @router.post("/{number}/answer")
    def answer(number: Annotated[int, Depends(existing)], said: Annotated[Answer, given(Answer)]) -> Response:
        dispute = answer_dispute(
            league, number, said.action, said.reason, said.bot, venue=venue, on_progress=heed_a_stop
        )
        _log.info("Dispute %d: %s", number, dispute.summary)
        return answer_with(dispute=dispute)

    return router
