"""The whole network of a tool that fetches: a server on the loopback that passes requests to one registry.

So no dependency, however deep, can choose an address; the tool never has the organiser's login; every byte
is counted; and whether the registry failed is known, not read from the tool's words.
"""

import re
import secrets
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import SEEK_END, BytesIO
from typing import IO, Any
from urllib.parse import unquote

from referee.base.errors import PackageIndexError, RefereeError, RefusalError
from referee.base.http import NoAnswerError, request
from referee.base.limits import MIB
from referee.base.text import printable, quoted
from referee.base.units import format_size
from referee.bots.building.cache import BuildCache
from referee.bots.dependencies.logins import registry_authorization, with_hosts_only, without_login
from referee.bots.languages.description import Registry
from referee.bots.policy import DependencyPolicy

_SILENCE_SECONDS = 60
_MAX_LISTING = 128 * MIB
_NO_SUCH_NAME = (400, 404, 405, 410, 414, 451)  # the statuses with which registries turn down a name


class _NoSuchNameError(Exception):
    pass


class Relay(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, registry: Registry, policy: DependencyPolicy, cache: BuildCache) -> None:
        self._registry, self._policy, self._cache = registry, policy, cache
        given = dict(policy.registries).get(registry.key, registry.address)
        self._login = registry_authorization(given, policy)
        home = without_login(given).removesuffix(f"/{registry.front_page}").rstrip("/")
        self._places = [home]  # and those that its front page names
        self._front_page = registry.front_page and f"{home}/{registry.front_page}"
        self._room = policy.max_size
        self._lock = threading.Lock()
        self.failure: RefereeError | None = None  # the first. From then on it passes nothing
        super().__init__(("127.0.0.1", 0), _Handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self._prefix = f"/{secrets.token_hex(16)}/"  # the host's other users must not borrow the login
        self.address = f"{self.origin}{self._prefix}0"

    @contextmanager
    def serving(self) -> Iterator[None]:
        with self:
            threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
            try:
                yield
            finally:
                self.shutdown()

    def server_bind(self) -> None:
        """Unlike HTTPServer's, this asks no name server what the loopback is called."""
        self.socket.bind(self.server_address)
        self.server_address = self.socket.getsockname()
        self.server_port = self.server_address[1]

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A tool may hang up at any time."""

    def refuse_address(self, address: str) -> None:
        self.failure = self.failure or RefusalError(
            f"One of its dependencies needs something from {quoted(with_hosts_only(address), 100)}, but the "
            "league fetches only from its own registry. Use another package, or copy the code into the bot."
        )

    def content(self, target: str, accept: str | None) -> IO[bytes] | None:
        """What the registry has for a request, or None."""
        path = target.removeprefix(self.origin)
        number, _, rest = path.removeprefix(self._prefix).partition("/")
        is_ours = path.startswith(self._prefix) and number in map(str, range(len(self._places)))
        if not path.startswith("/"):
            self.refuse_address(target)
        if self.failure or not is_ours or ".." in re.split(r"[/\\;?]", unquote(rest)):
            return None
        url = f"{self._places[int(number)]}/{rest}"
        try:
            is_lasting = re.search(self._registry.lasting, f"/{rest}")
            return self._package(url, accept) if is_lasting else self._listing(url, accept)
        except _NoSuchNameError:
            pass
        except RefereeError as error:
            self.failure = self.failure or error
        except OSError as error:
            self.failure = self.failure or self._down(str(error.strerror or error))
        return None

    def _package(self, url: str, accept: str | None) -> IO[bytes]:
        file = self._cache.place("download", url) / "content"
        if file.exists():
            self._count(file.stat().st_size)
        else:
            with self._cache.adding(file.parent) as draft, (draft / file.name).open("wb") as stream:
                stream.writelines(self._download(url, accept))
        return file.open("rb")

    def _listing(self, url: str, accept: str | None) -> IO[bytes]:
        """With the relay's addresses in place of the registry's."""
        listing = BytesIO()
        for block in self._download(url, accept):
            listing.write(block)
            if listing.tell() > _MAX_LISTING:
                raise RefusalError("The registry's list for one of its dependencies is too long.")
        text = listing.getvalue()
        numbers = {self._registry.address: 0, self._places[0]: 0}
        # Only the front page is the registry's own word. In any other, a package's author has a say.
        if url == self._front_page:
            named = [each.decode() for each in re.findall(rb'"(https?://[\w.:\[\]-]+)[/"]', text)]
            self._places += dict.fromkeys(named)
            numbers |= {place: self._places.index(place) for place in named if place not in numbers}
        for place, number in numbers.items():
            ours = f'"{self.origin}{self._prefix}{number}'.encode()
            text = re.sub(re.escape(f'"{place}'.encode()) + b'(?=[/"])', ours, text)
        return BytesIO(text)

    def _download(self, url: str, accept: str | None) -> Iterator[bytes]:
        login = self._login if url.split("/")[:3] == self._places[0].split("/")[:3] else None
        with request(url, seconds_of_silence=_SILENCE_SECONDS, authorization=login, accept=accept) as answer:
            if answer.status_code in _NO_SUCH_NAME and url != self._front_page:
                raise _NoSuchNameError
            if answer.status_code != HTTPStatus.OK:
                raise NoAnswerError(f"it answers with status {answer.status_code}")
            if answer.headers.get("Content-Type", "").startswith("text/html"):  # such as one for logging in
                raise NoAnswerError("it answers with a web page")
            for block in answer.iter_bytes():
                self._count(len(block))
                yield block

    def _count(self, size: int) -> None:
        with self._lock:
            self._room -= size
        if self._room < 0:
            raise too_many_bytes(self._policy)

    def _down(self, cause: str) -> PackageIndexError:
        return PackageIndexError(
            printable(
                with_hosts_only(f"Cannot fetch from the {self._registry.key} registry, {self._places[0]} ")
                + f"({with_hosts_only(cause)}). Check the network, [registries] and its login, and try again."
            )
        )


def too_many_bytes(policy: DependencyPolicy) -> RefusalError:
    if not policy.max_size:
        return RefusalError("This league fetches no dependencies. Copy their code into the bot's folder.")
    return RefusalError(
        f"Its dependencies take more than {format_size(policy.max_size)}, the league's limit. "
        "Use fewer or smaller packages."
    )


class _Handler(BaseHTTPRequestHandler):
    server: Relay
    protocol_version = "HTTP/1.1"
    timeout = _SILENCE_SECONDS
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        if not (content := self.server.content(self.path, self.headers.get("Accept"))):
            self.send_error(HTTPStatus.NOT_FOUND)  # whatever the cause, so that the tool does not try again
            return
        with content:
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Length", str(content.seek(0, SEEK_END)))
            self.end_headers()
            content.seek(0)
            shutil.copyfileobj(content, self.wfile)

    def do_CONNECT(self) -> None:
        self.server.refuse_address(self.path)
        self.send_error(HTTPStatus.FORBIDDEN)

    def log_message(self, format: str, *args: Any) -> None:
        """Silent."""
