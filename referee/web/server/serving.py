"""Runs the server, and beside it the thread that checks uploads and plays scheduled nights."""

import logging
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable
from types import FrameType

import uvicorn

from referee.base.errors import InputError
from referee.base.text import quoted
from referee.league.disputes.listing import reminder
from referee.league.folder import League
from referee.league.inbox import Inbox
from referee.league.service import Service
from referee.runner.venue import Venue
from referee.web.server.app import build_app
from referee.web.server.page_cache import PageCache
from referee.web.server.reception import Reception

_SECONDS_TO_FINISH_ANSWERS = 2
_SECONDS_TO_EXIT = 3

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
    on_ready: Callable[[str], None],
) -> None:
    """Serve until a signal comes. `on_ready` gets the address, which is news if `port` is 0."""
    # That is how a server is meant to end. uvicorn first finishes its answers, and then passes the signal on.
    signal.signal(signal.SIGTERM, lambda _number, _frame: sys.exit(0))
    inbox = Inbox(league)
    service = Service(league, inbox, venue)
    # It would report each answer that a stop cuts short as an error.
    logging.getLogger("uvicorn.error").addFilter(
        lambda record: bool(record.exc_info) or not service.stopping.is_set()
    )
    with inbox.opened(), _listen(host, port) as listener:
        cache = PageCache(league)
        cache.warm_up()
        reception = Reception(league, inbox, max_upload, service.has_news.set)
        config = uvicorn.Config(
            build_app(league, cache, reception, venue, service.stopping.is_set),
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
        with service.running():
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
