"""Keeps what is private off a network that others can read."""

import ipaddress
from urllib.parse import SplitResult

from referee.base.errors import InputError
from referee.base.text import quoted

_ENCRYPTED = ("https", "tls", "wss")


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
