"""Fetches files from a host that is not trusted, within limits of size, time and redirects."""

import threading
import time
from concurrent.futures import Future
from http.client import HTTPException, HTTPResponse
from pathlib import Path
from typing import IO
from urllib.error import HTTPError, URLError
from urllib.parse import SplitResult, urljoin, urlsplit

from referee.base.errors import HostError, InputError
from referee.base.limits import GIB, MIB
from referee.base.text import quoted
from referee.base.units import format_size
from referee.web.remote.reaching import opener_for, web_address

MOST_BYTES = 8 * GIB  # on the disk, with what is unpacked
MOST_SECONDS = 30 * 60
SECONDS_OF_SILENCE = 120  # a live server packs a night when it is first asked for
MOST_REDIRECTS = 5


class NotThereError(InputError):
    """The host has nothing at that address."""


class Downloads:
    """All that one address leads to shares one allowance."""

    def __init__(self) -> None:
        self._room = MOST_BYTES
        self._deadline = time.monotonic() + MOST_SECONDS

    def save(self, url: str, path: Path, limit: int = MOST_BYTES) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        done: Future[None] = Future()

        def fetch(file: IO[bytes]) -> None:
            try:
                self._copy(url, file, limit)
                done.set_result(None)
            except Exception as error:
                done.set_exception(error)

        # In a thread, since no timeout of a socket bounds a host that sends its headers a byte at a time.
        with path.open("wb") as file:
            threading.Thread(target=fetch, args=[file], daemon=True).start()
            try:
                done.result(self._deadline - time.monotonic())
            except TimeoutError:
                raise HostError(
                    f"{url} is still coming after {MOST_SECONDS // 60} minutes, the limit. "
                    "Download the night's zip in a browser, and verify that."
                ) from None

    def take_room(self, size: int, url: str) -> None:
        self._room -= size
        if self._room < 0:
            raise InputError(
                f"With {url} the files take over {format_size(MOST_BYTES)}, the limit. "
                "Give the address of one night, or download its zip and verify that."
            )

    def _copy(self, url: str, file: IO[bytes], limit: int) -> None:
        try:
            with _opened(url) as response:
                while block := response.read1(MIB):
                    self.take_room(len(block), url)
                    if file.tell() + len(block) > limit:
                        raise InputError(f"{url} is over {format_size(limit)}, the limit for such a file.")
                    file.write(block)
                if response.length:
                    raise ConnectionError("the download broke off")
        except (OSError, HTTPException) as error:
            cause = error.reason if isinstance(error, URLError) else error
            raise HostError(f"Cannot fetch {url}: {cause}. Check the address, and try again.") from error


def _opened(url: str) -> HTTPResponse:
    place = urlsplit(url)
    for _ in range(MOST_REDIRECTS + 1):
        try:
            response: HTTPResponse = opener_for(place).open(place.geturl(), timeout=SECONDS_OF_SILENCE)
        except HTTPError as error:
            with error:
                if not (300 <= error.code < 400 and "Location" in error.headers):
                    kind = NotThereError if error.code == 404 else HostError
                    raise kind(f"{url} answers with status {error.code}. Check the address.") from None
                place = _redirected(place, error.headers["Location"])
        except ValueError:  # urllib reads a redirect's target before it asks whether to follow it
            raise InputError(f"{url} leads to something that is no address.") from None
        else:
            return response
    raise InputError(f"{url} redirects more than {MOST_REDIRECTS} times, the limit. Check the address.")


def _redirected(place: SplitResult, location: str) -> SplitResult:
    """A site must not send the one who checks it to other machines or services, nor from https to http."""
    target = web_address(urljoin(place.geturl(), location))
    if target and target.hostname == place.hostname:
        is_upgrade = (place.scheme, target.scheme, target.port) == ("http", "https", None)
        if is_upgrade or (target.scheme, target.port) == (place.scheme, place.port):
            return target
    raise InputError(
        f"{place.geturl()} redirects to {quoted(location, 200)}, which is another host or port. "
        "If you trust that address, give it instead."
    )
