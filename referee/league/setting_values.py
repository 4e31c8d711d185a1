"""Readers for each kind of value in `league.toml`. They take what people write, and raise ValueError.

Each also takes its value as text, which is how `--set` gives it.
"""

import re
from collections.abc import Callable
from datetime import UTC, timedelta, tzinfo
from enum import StrEnum
from functools import partial
from typing import TypeVar

from referee.base.text import quoted, suggestion
from referee.base.units import HOUR, MINUTE, SECOND, format_duration, format_size, parse_duration, parse_size
from referee.league.moments import parse_moment, parse_zone

_T = TypeVar("_T")
_E = TypeVar("_E", bound=StrEnum)
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def integer(least: int, most: int) -> Callable[[object], int]:
    def read(value: object) -> int:
        digits = re.fullmatch(r"([0-9]{1,15})(\.0)?", _word(value))
        if not digits or not least <= int(digits[1]) <= most:
            raise ValueError(f"{quoted(_word(value))} is not a whole number from {least:,} to {most:,}.")
        return int(digits[1])

    return read


def _quantity(
    parse: Callable[[str], int], show: Callable[[int], str], least: int, most: int
) -> Callable[[object], int]:
    def read(value: object) -> int:
        amount = parse(str(value))
        if not least <= amount <= most:
            raise ValueError(
                f"{quoted(str(value))} is out of range. Choose from {show(least)} to {show(most)}."
            )
        return amount

    return read


duration = partial(_quantity, parse_duration, format_duration)
size = partial(_quantity, parse_size, format_size)


def boolean(value: object) -> bool:
    if _word(value) not in _BOOLEANS:
        raise ValueError(f"{quoted(_word(value))} is neither true nor false.")
    return _BOOLEANS[_word(value)]


def choice(kind: type[_E]) -> Callable[[object], _E]:
    def read(value: object) -> _E:
        word = re.sub("[ _]", "-", _word(value))
        try:
            return kind(word)
        except ValueError:
            raise ValueError(f"{quoted(word)} is not one of its values. {suggestion(word, kind)}") from None

    return read


def text(check: Callable[[str], str]) -> Callable[[object], str]:
    def read(value: object) -> str:
        if isinstance(value, bool | list | dict):
            raise ValueError("this needs text in quotes.")
        return check(str(value))

    return read


def optional(read: Callable[[object], _T]) -> Callable[[object], _T | None]:
    return lambda value: None if _word(value) in ("none", "") else read(value)


def moment(value: object) -> str:
    """As it is written, since another key may give its time zone."""
    parse_moment(str(value), UTC)
    return str(value)


def closing(value: object) -> str | timedelta:
    """A moment, or a time before each night: "2h before"."""
    if (lead := _word(value).removesuffix("before")) != _word(value):
        try:
            return timedelta(microseconds=duration(MINUTE, 365 * 24 * HOUR)(lead))
        except ValueError:
            raise ValueError(
                f"{quoted(str(value))} is not from a minute to a year, in hours or minutes. "
                'Write it like "48h before" or "30m before".'
            ) from None
    try:
        return moment(value)
    except ValueError as error:
        if re.match(r"\s*[0-9]{4}", str(value)):
            raise
        raise ValueError(f'{error} For a time before each scheduled night, write "2h before".') from None


def period(value: object) -> timedelta:
    return timedelta(microseconds=duration(SECOND, 365 * 24 * HOUR)(value))


def relay(value: object) -> str:
    address = re.sub("/(info|(public|rounds)/latest)$", "", str(value).strip().rstrip("/"))
    if not re.fullmatch(r"https?://[!-~]{1,500}", address) or re.search("[@?#]", address):
        raise ValueError(
            f"{_shown(address)} is not a relay's address. Write it whole, with https:// in front, "
            "and with no login or query, since it is published."
        )
    return address


def zone(value: object) -> tzinfo:
    return parse_zone(str(value).strip(), '"Europe/Amsterdam" or "UTC"')


def folders(value: object) -> tuple[str, ...]:
    listed = tuple(str(item).strip() for item in (value if isinstance(value, list) else [value]))
    for folder in listed:
        if not folder.startswith(("/", "~/")):
            raise ValueError(
                f'{quoted(folder)} is not a whole path. Write one such as "~/miniforge3/envs/ruby".'
            )
    return listed


def addresses(value: object) -> tuple[str, ...]:
    listed = tuple(str(item).strip() for item in (value if isinstance(value, list) else str(value).split()))
    for address in listed:
        if not re.fullmatch(r"(https?|file)://\S+", address, re.IGNORECASE):
            raise ValueError(f"{_shown(address)} is not an address. Write it whole, with https:// in front.")
    return listed


def _shown(address: str) -> str:
    """Even a mistyped one may hold a password."""
    return quoted(f"…@{address.rpartition('@')[2]}" if "@" in address else address)


def _word(value: object) -> str:
    return str(value).strip().casefold()
