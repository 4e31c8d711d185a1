"""Readers for each kind of value in `league.toml`. They take what people write, and raise ValueError.

Each also takes its value as text, which is how `--set` gives it.
"""

import re
from collections.abc import Callable
from datetime import date, datetime, time
from enum import StrEnum
from typing import TypeVar

from referee.base.text import quoted, suggestion
from referee.base.units import format_duration, format_size, parse_duration, parse_size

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


def duration(least: int, most: int) -> Callable[[object], int]:
    return _quantity(parse_duration, format_duration, least, most)


def size(least: int, most: int) -> Callable[[object], int]:
    return _quantity(parse_size, format_size, least, most)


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


def moment(value: object) -> datetime:
    """Local time, unless a zone is given. A day alone means its end."""
    written = _word(value).upper().replace("/", "-")
    try:
        if len(written) == len("2030-01-31"):
            return datetime.combine(date.fromisoformat(written), time(23, 59, 59)).astimezone()
        parsed = datetime.fromisoformat(written)
        return parsed if parsed.tzinfo else parsed.astimezone()
    except (ValueError, OverflowError):
        raise ValueError(
            f'{quoted(str(value))} is not a time. Write it with the year first: "2030-01-31 18:00".'
        ) from None


def addresses(value: object) -> tuple[str, ...]:
    listed = tuple(str(item).strip() for item in (value if isinstance(value, list) else str(value).split()))
    for address in listed:
        if not re.fullmatch(r"(https?|file)://\S+", address, re.IGNORECASE):
            raise ValueError(f"{quoted(address)} is not an address. Write it whole, with https:// in front.")
    return listed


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


def _word(value: object) -> str:
    return str(value).strip().casefold()
