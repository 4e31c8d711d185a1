"""The server: its routes put together, with the headers and the errors that all of them share.

Beside it run the thread that checks uploads and plays scheduled nights, and the one that has tries played.
"""

import asyncio
import logging
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from types import FrameType

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, PlainTextResponse
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from referee.base.errors import InputError, RefereeError
from referee.base.text import quoted
from referee.league.disputes.cases import reminder
from referee.league.entrants.try_service import TryService
from referee.league.entrants.uploads import Inbox
from referee.league.league import League
from referee.league.nights.schedule import Service
from referee.runner.venue import Venue
from referee.web.messages import API, FORMAT
from referee.web.server.api import dispute_routes, entrant_routes
from referee.web.server.organiser import organiser_routes
from referee.web.server.pages import PageCache, public_routes
from referee.web.server.tries import try_routes
from referee.web.server.upload_routes import upload_routes
from referee.web.server.uploads import MAX_TRIES, Reception
from referee.web.site.pages import content_policy

_SECONDS_TO_FINISH_ANSWERS = 2
_SECONDS_TO_EXIT = 3


_HEADERS = {
    "Content-Security-Policy": f"{content_policy(live=True)}; frame-ancestors 'self'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_UNENCRYPTED = {"Referee-Unencrypted": "allowed"}  # without it, api.js sends no token over plain HTTP
_log = logging.getLogger(__name__)


class _Server(uvicorn.Server):
    """Tells of a signal at once, and not only when the last answer is out."""

    def __init__(self, config: uvicorn.Config, service: Service) -> None:
        super().__init__(config)
        self._service, self._status = service, 0

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self._service.stopping.set()
        self._status = 0 if sig == signal.SIGTERM else 128 + sig
        super().handle_exit(sig, frame)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        await super().shutdown(sockets)
        deadline = threading.Timer(_SECONDS_TO_EXIT, self._exit_now)
        deadline.daemon = True
        deadline.start()

    def _exit_now(self) -> None:
        """anyio waits for the thread of a cancelled request, which may be in a long rerun or at a lock."""
        self._service.stop()
        os._exit(self._status)


def serve(
    league: League,
    host: str,
    port: int,
    max_upload: int,
    venue: Venue,
    backups: Path,
    on_ready: Callable[[str], None],
) -> None:
    """Serve until a signal comes. `on_ready` gets the address, which is news if `port` is 0."""
    # That is how a server is meant to end. uvicorn first finishes its answers, and then passes the signal on.
    signal.signal(signal.SIGTERM, lambda _number, _frame: sys.exit(0))
    inbox = Inbox(league)
    service = Service(league, inbox, venue, backups)
    trying = TryService(league, venue, service.stopping)
    # It would report each answer that a stop cuts short as an error.
    logging.getLogger("uvicorn.error").addFilter(
        lambda record: bool(record.exc_info) or not service.stopping.is_set()
    )
    with inbox.opened(), _listen(host, port) as listener:
        cache = PageCache(league)
        cache.warm_up()
        reception = Reception(league, inbox, max_upload, service.has_news.set)
        config = uvicorn.Config(
            build_app(league, cache, reception, venue, service, trying),
            log_config=None,
            log_level="error",
            access_log=False,
            server_header=False,
            lifespan="off",
            ws="none",
            timeout_graceful_shutdown=_SECONDS_TO_FINISH_ANSWERS,
        )
        on_ready(f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/")
        if words := reminder(league):
            _log.info("%s", words)
        with service.running(), trying.running():
            _Server(config, service).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except (OSError, TypeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise InputError(
            f"Cannot listen on {quoted(host)}, port {port}: {cause}. Choose another --host or --port."
        ) from error
    # Connections inherit it. Without it a page's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def build_app(
    league: League, cache: PageCache, reception: Reception, venue: Venue, service: Service, trying: TryService
) -> ASGIApp:
    # FastAPI's own pages of documentation load scripts from another host.
    app = FastAPI(openapi_url=None, docs_url=None, redoc_url=None, redirect_slashes=False)
    tries = Reception(league, trying.tries, reception.max_upload, trying.has_news.set, MAX_TRIES)
    app.include_router(upload_routes(league, reception, tries))
    app.include_router(try_routes(league, tries, trying.expect))
    app.include_router(entrant_routes(league, reception))
    app.include_router(dispute_routes(league))
    app.include_router(organiser_routes(league, service, reception, venue))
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
