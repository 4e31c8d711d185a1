"""Every HTTP request that the referee makes. httpx is slow to load, so import this only to make one.

It uses httpx's transport without its `Client`, which would read a redirect's body to any length, keep a
login through some redirects, and log each address, though an index may take its token in the path.
"""

import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO
from urllib.parse import quote, urljoin
from urllib.request import getproxies, proxy_bypass

import httpx

from referee import __version__
from referee.base.network import is_loopback
from referee.base.text import printable

_HEADERS = {
    "User-Agent": f"durak-referee/{__version__}",  # Cloudflare often refuses a library's own
    "Accept-Encoding": "identity",
    "Connection": "close",
}


class NoAnswerError(OSError):
    """Its text is the cause, to go into the caller's sentence."""


class HungUpError(NoAnswerError):
    """The host was reached, and then broke off."""


@contextmanager
def request(
    url: str,
    *,
    seconds_of_silence: float,
    authorization: str | None = None,
    accept: str | None = None,
    body: IO[bytes] | None = None,
    most_redirects: int = 10,
    follow: Callable[[str, str], str] = urljoin,
) -> Iterator[httpx.Response]:
    """GET, or POST a `body`. Raises NoAnswerError, as does reading the answer.

    `authorization` and `body` go to `url` alone. `follow` makes the next address of the last and its
    redirect's target, or raises. A redirect beyond `most_redirects` is itself the answer.
    """
    timeout = {"timeout": httpx.Timeout(seconds_of_silence).as_dict()}
    headers = _HEADERS | ({"Authorization": authorization} if authorization else {})
    if accept:
        headers["Accept"] = accept
    if body:
        headers["Content-Type"] = "application/octet-stream"
    answer = None
    try:
        for redirects_left in range(most_redirects, -1, -1):
            asked = httpx.Request(
                "POST" if body else "GET", url, headers=headers, content=body, extensions=timeout
            )
            # httpx's own list of authorities would leave out those of the system, a school's among them.
            authorities = asked.url.scheme != "http" and ssl.create_default_context()
            with httpx.HTTPTransport(verify=authorities, proxy=_proxy_for(asked.url)) as transport:
                response = transport.handle_request(asked)
                if not (response.has_redirect_location and redirects_left):
                    response.headers.pop("Content-Encoding", None)  # unpacked, one block can exceed any limit
                    yield (answer := response)
                    return
            url, headers, body = follow(url, response.headers["Location"]), _HEADERS, None
    except (httpx.TransportError, httpx.InvalidURL, ValueError, OverflowError) as error:
        cause = printable(str(error)[:200]).removesuffix(".")
        if isinstance(error, httpx.ReadError | httpx.RemoteProtocolError):
            raise HungUpError("the download broke off" if answer else cause) from error
        raise NoAnswerError(
            f"the proxy answers {cause}" if isinstance(error, httpx.ProxyError) else cause
        ) from error


def first_bytes(answer: httpx.Response, limit: int) -> bytes:
    return next(answer.iter_bytes(limit), b"")


def _proxy_for(url: httpx.URL) -> httpx.Proxy | None:
    """What is meant for this machine goes through no proxy, which could read it."""
    # httpx's own choice misses the exceptions that Windows and macOS keep, and fails on `[::1]` in NO_PROXY.
    named = getproxies().get(url.scheme)
    if not named or is_loopback(url.host) or proxy_bypass(url.netloc.decode()):
        return None
    scheme, _, rest = named.rpartition("://")
    login, _, place = rest.rpartition("@")
    if scheme.lower() not in ("", "http", "https"):
        raise NoAnswerError(f"{url.scheme}_proxy names a proxy that is neither http:// nor https://")
    return httpx.Proxy(f"{scheme or 'http'}://{quote(login, safe=':%')}@{place}")  # people paste a password
