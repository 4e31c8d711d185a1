"""What every call to another machine shares: a sound address, and no redirect that we did not choose."""

from urllib.parse import SplitResult, quote, urlsplit
from urllib.request import HTTPRedirectHandler, OpenerDirector

from referee.base.http import http_opener


class _NoRedirects(HTTPRedirectHandler):
    def redirect_request(self, *_args: object, **_options: object) -> None:
        return None


def opener_for(address: SplitResult) -> OpenerDirector:
    """It raises HTTPError for a redirect."""
    return http_opener(address.hostname, _NoRedirects())


def web_address(url: str) -> SplitResult | None:
    """None unless it is a whole http or https address, with no login in it."""
    try:
        parts = urlsplit(url.strip())
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        parts.netloc.encode("idna")
    except ValueError:
        return None
    if not is_valid or "@" in parts.netloc:
        return None
    return parts._replace(path=quote(parts.path, safe="/%", errors="replace"))
