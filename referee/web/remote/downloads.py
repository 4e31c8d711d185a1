"""Fetches files from a host that is not trusted, within limits of size, time and redirects."""

import threading
import time
from concurrent.futures import Future
from pathlib import Path
from typing import IO
from urllib.parse import urljoin, urlsplit

from referee.base.errors import HostError, InputError
from referee.base.limits import GIB
from referee.base.network import web_address
from referee.base.text import quoted
from referee.base.units import format_size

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
        from referee.base.http import request

        try:
            with request(
                url, seconds_of_silence=SECONDS_OF_SILENCE, most_redirects=MOST_REDIRECTS, follow=_on_its_site
            ) as answer:
                if answer.has_redirect_location:
                    raise InputError(
                        f"{url} redirects more than {MOST_REDIRECTS} times, the limit. Check the address."
                    )
                if not answer.is_success:
                    kind = NotThereError if answer.status_code == 404 else HostError
                    raise kind(f"{url} answers with status {answer.status_code}. Check the address.")
                for block in answer.iter_bytes():
                    self.take_room(len(block), url)
                    if file.tell() + len(block) > limit:
                        raise InputError(f"{url} is over {format_size(limit)}, the limit for such a file.")
                    file.write(block)
        except OSError as error:
            raise HostError(f"Cannot fetch {url}: {error}. Check the address, and try again.") from error


def _on_its_site(url: str, location: str) -> str:
    """A site must not send the one who checks it to other machines or services, nor from https to http."""
    try:
        place, target = urlsplit(url), web_address(urljoin(url, location))
    except ValueError:
        raise InputError(f"{url} leads to something that is no address.") from None
    if target and target.hostname == place.hostname:
        is_upgrade = (place.scheme, target.scheme, target.port) == ("http", "https", None)
        if is_upgrade or (target.scheme, target.port) == (place.scheme, place.port):
            return target.geturl()
    raise InputError(
        f"{url} redirects to {quoted(location, 200)}, which is another host or port. "
        "If you trust that address, give it instead."
    )
