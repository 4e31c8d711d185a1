"""Addresses: which are sound, and which keep what is private off a network that others can read."""

import ipaddress
from urllib.parse import SplitResult, quote, urlsplit

from referee.base.errors import InputError
from referee.base.text import quoted

_ENCRYPTED = ("https", "tls", "wss")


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


def is_loopback(host: str | None) -> bool:
    try:
        return ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return host == "localhost"


def require_encrypted(address: SplitResult, at_stake: str, remedy: str) -> None:
    """Raises InputError unless what is sent there is encrypted, or never leaves this machine."""
    if address.scheme not in _ENCRYPTED and not is_loopback(address.hostname):
        raise InputError(
            f"{quoted(address.geturl(), 200)} is not encrypted, so {at_stake}. "
            f"{remedy}, or add --unencrypted if you trust everyone on the network."
        )
