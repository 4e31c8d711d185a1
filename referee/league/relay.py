"""Asks a drand relay for its chain and its rounds. No round is believed without the chain's signature."""

import time
from collections.abc import Callable
from datetime import UTC, datetime
from http.client import HTTPException
from typing import Any, TypeVar
from urllib.error import HTTPError, URLError
from urllib.request import urlopen

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from referee.base.errors import HostError
from referee.base.limits import KIB
from referee.base.text import printable
from referee.replay.beacon import PUBLIC_CHAINS, Beacon, BeaconChain, Signature
from referee.replay.codec import decode

_T = TypeVar("_T")
_MAX_ANSWER = 16 * KIB
_SECONDS_OF_SILENCE = 10
_MOST_SECONDS_BETWEEN_TRIES = 30


class BeaconError(HostError):
    """The beacon is down, or lies."""


class _Round(Struct):
    signature: Signature


def chain_of(relay: str) -> BeaconChain:
    info = _ask(relay, "info", dict[str, Any])
    try:
        chain = msgspec.convert(info | {"scheme": info.get("schemeID", "")}, BeaconChain)
        is_another = any(relay.endswith(known.hash) and chain != known for known in PUBLIC_CHAINS)
        problem = "it is not the chain that its address names" if is_another else chain.problem()
    except msgspec.ValidationError as error:
        problem = printable(str(error)[:200])
    if problem:
        raise BeaconError(
            f"The beacon at {relay} cannot be used: {problem}. Name a relay of drand's quicknet."
        )
    return chain


def fetch_round(beacon: Beacon, *relays: str | None) -> Beacon:
    """`beacon` with its signature, from the first relay that has it. Raises BeaconError."""
    problems = []
    for relay in dict.fromkeys(filter(None, relays)):
        try:
            signed = replace(beacon, signature=_ask(relay, f"public/{beacon.round}", _Round).signature)
        except BeaconError as error:
            problems.append(str(error))
            continue
        if signed.is_signed():
            return signed
        problems.append(f"The beacon at {relay} gives a false signature for round {beacon.round}.")
    raise BeaconError(" ".join(problems))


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


def _ask(relay: str, path: str, kind: type[_T]) -> _T:
    try:
        with urlopen(f"{relay}/{path}", timeout=_SECONDS_OF_SILENCE) as answer:
            return decode(answer.read(_MAX_ANSWER), kind)
    except HTTPError as error:
        error.close()
        raise BeaconError(f"The beacon at {relay} answers /{path} with status {error.code}.") from error
    except (OSError, HTTPException) as error:
        cause = printable(str(error.reason if isinstance(error, URLError) else error)[:200])
        raise BeaconError(f"Cannot reach the beacon at {relay}: {cause}.") from error
    except ValueError as error:
        raise BeaconError(f"The beacon at {relay} does not answer as drand does: {error}.") from error
