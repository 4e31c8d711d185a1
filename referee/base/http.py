"""Where every HTTP client of ours begins."""

from urllib.request import BaseHandler, OpenerDirector, ProxyHandler, build_opener

from referee import __version__
from referee.base.network import is_loopback


def http_opener(host: str | None, *handlers: BaseHandler) -> OpenerDirector:
    """What is meant for this machine goes through no proxy, which could read it."""
    opener = build_opener(*handlers, ProxyHandler({} if is_loopback(host) else None))
    opener.addheaders = [("User-Agent", f"durak-referee/{__version__}")]  # Cloudflare often refuses urllib's
    return opener
