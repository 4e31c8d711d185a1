"""Every HTTP request that the referee makes.

It uses httpx's transport without its `Client`, which would read a redirect's body to any length, keep a
login through some redirects, and log each address, though an index may take its token in the path.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import IO, TYPE_CHECKING
from urllib.parse import quote, urljoin

from referee import __version__
from referee.base.network import is_loopback
from referee.base.text import printable

if TYPE_CHECKING:
    import httpx

_HEADERS = {
    "User-Agent": f"durak-referee/{__version__}",  # Cloudflare often refuses a library's own
    "Accept-Encoding": "identity",
    "Connection": "close",
}


class NoAnswerError(OSError):
    """Its text is the cause, to go into the caller's sentence."""


class HungUpError(NoAnswerError):
    """The host was reached, and then broke off."""


@dataclass(frozen=True)
class Answer:
    status: int
    location: str | None  # of a redirect
    size: int  # as promised, or 0
    blocks: Iterator[bytes]  # as they were sent: nothing is unpacked, so a limit on them holds

    @property
    def is_success(self) -> bool:
        return 200 <= self.status < 300

    def read(self, limit: int) -> bytes:
        """The body, or as much of it as `limit` allows."""
        body = bytearray()
        while len(body) < limit and (block := next(self.blocks, None)):
            body += block
        return bytes(body[:limit])


@contextmanager
def request(
    url: str,
    *,
    seconds_of_silence: float,
    authorization: str | None = None,
    body: IO[bytes] | None = None,
    most_redirects: int = 10,
    follow: Callable[[str, str], str] = urljoin,
) -> Iterator[Answer]:
    """GET, or POST a `body`. Raises NoAnswerError, as does reading the answer.

    `authorization` and `body` go to `url` alone. `follow` makes the next address of the last and its
    redirect's target, or raises. A redirect beyond `most_redirects` is itself the answer.
    """
    import httpx  # it is slow to load, and most commands use no network

    for redirects_left in range(most_redirects, -1, -1):
        with ExitStack() as stack:
            try:
                answer = _send(stack, url, seconds_of_silence, authorization, body)
                if answer.location and redirects_left:
                    url, authorization, body = follow(url, answer.location), None, None
                    continue
            except (httpx.ReadError, httpx.RemoteProtocolError) as error:
                raise HungUpError(_cause(error)) from error
            except httpx.ProxyError as error:
                raise NoAnswerError(f"the proxy answers {_cause(error)}") from error
            except (httpx.TransportError, httpx.InvalidURL, ValueError, OverflowError) as error:
                raise NoAnswerError(_cause(error)) from error
            yield answer
            return


def _send(
    stack: ExitStack, url: str, seconds: float, authorization: str | None, body: IO[bytes] | None
) -> Answer:
    import ssl

    import httpx

    headers = _HEADERS | ({"Authorization": authorization} if authorization else {})
    if body:
        headers["Content-Type"] = "application/octet-stream"
    timeout = {"timeout": httpx.Timeout(seconds).as_dict()}
    asked = httpx.Request("POST" if body else "GET", url, headers=headers, content=body, extensions=timeout)
    # httpx's own list of authorities would leave out those of the system, a school's among them.
    authorities = asked.url.scheme != "http" and ssl.create_default_context()
    transport = stack.enter_context(httpx.HTTPTransport(verify=authorities, proxy=_proxy_for(asked.url)))
    response = transport.handle_request(asked)
    location = response.headers.get("Location") if response.is_redirect else None
    return Answer(
        response.status_code, location, int(response.headers.get("Content-Length", 0)), _blocks(response)
    )


def _blocks(response: "httpx.Response") -> Iterator[bytes]:
    import httpx

    try:
        yield from response.iter_raw()
    except httpx.RemoteProtocolError as error:
        raise HungUpError("the download broke off") from error
    except httpx.TransportError as error:
        raise NoAnswerError(_cause(error)) from error


def _proxy_for(url: "httpx.URL") -> "httpx.Proxy | None":
    """What is meant for this machine goes through no proxy, which could read it."""
    # httpx's own choice misses the exceptions that Windows and macOS keep, and fails on `[::1]` in NO_PROXY.
    from urllib.request import getproxies, proxy_bypass

    import httpx

    named = getproxies().get(url.scheme)
    if not named or is_loopback(url.host) or proxy_bypass(url.netloc.decode()):
        return None
    scheme, _, rest = named.rpartition("://")
    login, _, place = rest.rpartition("@")
    if scheme.lower() not in ("", "http", "https"):
        raise NoAnswerError(f"{url.scheme}_proxy names a proxy that is neither http:// nor https://")
    return httpx.Proxy(f"{scheme or 'http'}://{quote(login, safe=':%')}@{place}")  # people paste a password


def _cause(error: Exception) -> str:
    return printable(str(error)[:200]).removesuffix(".")
