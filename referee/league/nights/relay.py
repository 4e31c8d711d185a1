"""Asks a drand relay for its chain and its rounds. No round is believed without the chain's signature."""

import ipaddress
import re
import socket
import time
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from typing import Any, TypeVar
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from referee.base.errors import HostError
from referee.base.limits import KIB
from referee.base.text import printable
from referee.records.beacon import PUBLIC_CHAINS, Beacon, BeaconChain, Signature
from referee.records.formats import decode

# Those that https://docs.drand.love/developer/http-api lists. All of them speak the first API.
PUBLIC_RELAYS = (
    *("https://api.drand.sh", "https://api2.drand.sh", "https://api3.drand.sh"),
    *("https://drand.cloudflare.com", "https://api.drand.secureweb3.com:6875"),
)

_T = TypeVar("_T")
_SECOND_API = re.compile(r"/v2/(beacons|chains)/[^/]+$")
_MAX_ANSWER = 16 * KIB
_SECONDS_OF_SILENCE = 10
_MOST_SECONDS_BETWEEN_TRIES = 30


class BeaconError(HostError):
    """The beacon is down, or lies."""


class _Round(Struct):
    signature: Signature


def chain_of(relay: str) -> BeaconChain:
    """Raises BeaconError."""
    named = _public_chain_named_by(relay)
    return _from_first(_with_others([relay], named), lambda each: _chain_at(each, named))


def fetch_round(beacon: Beacon, *relays: str | None) -> Beacon:
    """`beacon` with its signature, from the first relay that has it. Raises BeaconError."""
    named = list(filter(None, relays))
    return _from_first(_with_others(named, beacon.chain), lambda each: _round_at(each, beacon))


def wait_for_round(beacon: Beacon, *relays: str | None, on_news: Callable[[str], None]) -> Beacon:
    """However long it takes."""
    if beacon.time > datetime.now(UTC):
        on_news(f"Waiting for {beacon.describe()}.")
    while (left := (beacon.time - datetime.now(UTC)).total_seconds()) > 0:
        time.sleep(min(left, _MOST_SECONDS_BETWEEN_TRIES))  # the clock may be set meanwhile
    trouble, rest = "", 0.5
    while True:
        try:
            return fetch_round(beacon, *relays)
        except BeaconError as error:
            if trouble != (trouble := str(error)):
                on_news(f"{error} The night waits, and keeps asking. Ctrl-C leaves it announced.")
        time.sleep(rest)
        rest = min(1.5 * rest, _MOST_SECONDS_BETWEEN_TRIES)


def _public_chain_named_by(relay: str) -> BeaconChain | None:
    quicknet = next(iter(PUBLIC_CHAINS))
    return quicknet if relay.lower().endswith((quicknet.hash, "/v2/beacons/quicknet")) else None


def _with_others(named: Sequence[str], chain: BeaconChain | None) -> Iterator[str]:
    """Whoever names a relay on their own network may not want the league to call out of it."""
    yield from named
    if chain and chain.is_public and all(map(_is_on_the_internet, named)):
        yield from (f"{relay}/{chain.hash}" for relay in PUBLIC_RELAYS)


def _is_on_the_internet(relay: str) -> bool:
    try:
        place = urlsplit(relay)
        if place.netloc in (urlsplit(known).netloc for known in PUBLIC_RELAYS):
            return True
        found = socket.getaddrinfo(place.hostname, None)
        return all(ipaddress.ip_address(address[0]).is_global for *_, address in found)
    except (OSError, ValueError):
        return False


def _from_first(relays: Iterator[str], ask: Callable[[str], _T]) -> _T:
    problems: dict[str, str] = {}
    for relay in relays:
        if relay not in problems:
            try:
                return ask(relay)
            except BeaconError as error:
                problems[relay] = str(error)
    raise BeaconError(" ".join(problems.values()))


def _chain_at(relay: str, named: BeaconChain | None) -> BeaconChain:
    info = _ask(relay, "info", dict[str, Any])
    if _SECOND_API.search(relay):
        info["hash"] = info.get("chain_hash", "")
    else:
        info["scheme"] = info.get("schemeID", "")
    try:
        chain = msgspec.convert(info, BeaconChain)
        problem = (
            "it is not the chain that its address names" if named and chain != named else chain.problem()
        )
    except msgspec.ValidationError as error:
        problem = printable(str(error)[:200])
    if problem:
        raise BeaconError(
            f"The beacon at {relay} cannot be used: {problem}. Name a relay of drand's quicknet."
        )
    return chain


def _round_at(relay: str, beacon: Beacon) -> Beacon:
    route = "rounds" if _SECOND_API.search(relay) else "public"
    signed = replace(beacon, signature=_ask(relay, f"{route}/{beacon.round}", _Round).signature)
    if not signed.is_signed():
        raise BeaconError(f"The beacon at {relay} gives a false signature for round {beacon.round}.")
    return signed


def _ask(relay: str, path: str, kind: type[_T]) -> _T:
    from referee.base.http import first_bytes, request

    try:
        with request(f"{relay}/{path}", seconds_of_silence=_SECONDS_OF_SILENCE) as answer:
            if not answer.is_success:
                raise BeaconError(f"The beacon at {relay} answers /{path} with status {answer.status_code}.")
            data = first_bytes(answer, _MAX_ANSWER)
        return decode(data, kind)
    except OSError as error:
        raise BeaconError(f"Cannot reach the beacon at {relay}: {error}.") from error
    except ValueError as error:
        raise BeaconError(f"The beacon at {relay} does not answer as drand does: {error}.") from error
