"""Runs the server, and beside it the thread that checks uploads."""

import socket
import threading
from collections.abc import Callable

import uvicorn

from referee.base.errors import InputError
from referee.base.text import quoted
from referee.league.folder import League
from referee.sandbox.isolation import Isolation
from referee.web.server.app import build_app
from referee.web.server.checking import Checker
from referee.web.server.inbox import Inbox
from referee.web.server.press import Press

_SECONDS_TO_FINISH_ANSWERS = 2


def serve(
    league: League,
    host: str,
    port: int,
    max_upload: int,
    isolation: Isolation,
    on_ready: Callable[[str], None],
) -> None:
    """Serve until a signal comes. `on_ready` gets the address, which is news if `port` is 0."""
    inbox, stop = Inbox(league.private_folder / "uploads"), threading.Event()
    with inbox.opened(), _listen(host, port) as listener:
        press = Press(league)
        press.warm_up()
        config = uvicorn.Config(
            build_app(league, press, inbox, max_upload),
            log_config=None,
            log_level="error",
            access_log=False,
            server_header=False,
            lifespan="off",
            ws="none",
            timeout_graceful_shutdown=_SECONDS_TO_FINISH_ANSWERS,
        )
        checker = Checker(league, inbox, isolation)
        threading.Thread(target=checker.run, args=(stop,), name="checker", daemon=True).start()
        on_ready(f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/")
        try:
            uvicorn.Server(config).run([listener])
        finally:
            stop.set()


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
