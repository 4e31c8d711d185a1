"""Puts the routes together, with the headers and the errors that all of them share."""

import asyncio
import logging
from collections.abc import Callable, Mapping

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, PlainTextResponse
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from referee.base.errors import RefereeError
from referee.league.folder import League
from referee.runner.venue import Venue
from referee.web.messages import API, FORMAT
from referee.web.server.disputes import dispute_routes, organiser_routes
from referee.web.server.entrants import entrant_routes
from referee.web.server.page_cache import PageCache
from referee.web.server.public import public_routes
from referee.web.server.reception import Reception
from referee.web.site.pages import content_policy

_HEADERS = {
    "Content-Security-Policy": f"{content_policy(live=True)}; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_UNENCRYPTED = {"Referee-Unencrypted": "allowed"}  # without it, api.js sends no token over plain HTTP

_log = logging.getLogger(__name__)


def build_app(
    league: League, cache: PageCache, reception: Reception, venue: Venue, is_stopping: Callable[[], bool]
) -> ASGIApp:
    # FastAPI's own pages of documentation load scripts from another host.
    app = FastAPI(openapi_url=None, docs_url=None, redoc_url=None, redirect_slashes=False)
    app.include_router(entrant_routes(league, reception))
    app.include_router(dispute_routes(league))
    app.include_router(organiser_routes(league, venue, is_stopping))
    app.include_router(public_routes(cache))
    for kind in (HTTPException, RequestValidationError, RefereeError, OSError):
        app.add_exception_handler(kind, _explain)
    return _around(app, _HEADERS | (_UNENCRYPTED if venue.unencrypted else {}))


async def _explain(request: Request, error: Exception) -> Response:
    headers: Mapping[str, str] | None = None
    if isinstance(error, HTTPException):
        status, problem, headers = error.status_code, error.detail, error.headers
    elif isinstance(error, RequestValidationError):
        status, problem = 400, " ".join(f"{each['loc'][-1]}: {each['msg']}." for each in error.errors())
    else:
        # Such a message is the organiser's to read: it may name their files and settings.
        _log.error("Cannot answer a request: %s", error)
        status, problem = 500, "The league's host has failed. Tell the organiser, whose log says how."
    if request.scope["path"].startswith(API):
        return JSONResponse({"format": FORMAT, "error": problem}, status, headers)
    return PlainTextResponse(problem, status, headers)


def _around(app: ASGIApp, usual_headers: Mapping[str, str]) -> ASGIApp:
    """Gives each answer the headers, and answers a request that a stopping server has cancelled."""

    async def answering(scope: Scope, receive: Receive, send: Send) -> None:
        has_begun = False

        async def send_with_headers(message: Message) -> None:
            nonlocal has_begun
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in usual_headers.items():
                    headers.setdefault(name, value)
            await send(message)
            has_begun = True

        # A task of its own, since one that waits for a thread does not heed a cancellation.
        answer = asyncio.ensure_future(app(scope, receive, send_with_headers))
        try:
            await asyncio.shield(answer)
        except asyncio.CancelledError:
            answer.cancel()
            if not has_begun:
                stop = HTTPException(503, "The server is stopping. Try again when it is back.")
                await (await _explain(Request(scope), stop))(scope, receive, send_with_headers)

    return answering
