"""Readers for each kind of value in `league.toml`, moments and timetables among them.

They take what people write, whole and rightly or not at all, and raise ValueError. Each also takes its value
as text, which is how `--set` gives it.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from difflib import get_close_matches
from enum import StrEnum
from functools import cache, partial
from itertools import pairwise
from typing import TypeVar
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

from referee.base.text import quoted, suggestion
from referee.base.units import HOUR, MINUTE, SECOND, format_duration, format_size, parse_duration, parse_size

_T = TypeVar("_T")
_E = TypeVar("_E", bound=StrEnum)
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}

_MOMENT = re.compile(
    r"""(?P<day> \d{4} [-/.] \d\d? [-/.] \d\d? | \d{8} | \d{4} -? W\d\d -? \d )
        (?: (?: T | _ | ,?\s+ ) (?P<hour> \d\d? )
            (?: (?P<mark> [:.]? ) (?P<minute> \d\d ) (?: (?P=mark) (?P<second> \d\d ) (?: [.,]\d+ )? )? )?
            (?: \s* (?P<half> [AP] ) \.? M \b \.? )? (?! [\d:.,] )
        )?
        \s* (?P<zone> [-+A-Z].* )?""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_OFFSET = re.compile(r"Z|UTC|GMT|(?:UTC|GMT)? ?([-+])(0?[0-9]|1[0-4])(?::?([0-5][0-9]))?", re.IGNORECASE)
_EXAMPLES = '"2030-01-31 18:00", "2030-01-31 18:00 +03:00" or "2030-01-31 18:00 Europe/Moscow"'

_NIGHTS_LOOKED_AT = 10


def integer(least: int, most: int) -> Callable[[object], int]:
    def read(value: object) -> int:
        digits = re.fullmatch(r"([0-9]{1,15})(\.0)?", _word(value))
        if not digits or not least <= int(digits[1]) <= most:
            raise ValueError(f"{quoted(_word(value))} is not a whole number from {least:,} to {most:,}.")
        return int(digits[1])

    return read


def number(most: int) -> Callable[[object], float]:
    def read(value: object) -> float:
        if not re.fullmatch(r"[0-9]{0,15}\.?[0-9]{1,20}", _word(value)) or float(_word(value)) > most:
            raise ValueError(f"{quoted(_word(value))} is not a number from 0 to {most:,}, such as 0.5.")
        return float(_word(value))

    return read


def share(value: object) -> float:
    """0.2, or "20%"."""
    percent = _word(value).removesuffix("%").rstrip()
    return number(1)(value) if percent == _word(value) else number(100)(percent) / 100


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
    return _parse_zone(str(value).strip(), '"Europe/Amsterdam" or "UTC"')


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


def registry(value: object) -> str:
    if not re.fullmatch(r"https?://[^\s/?#][^\s?#]*", address := str(value).strip()):
        raise ValueError(f"{_shown(address)} is not one address. Write it whole, with https:// in front.")
    return address


def _shown(address: str) -> str:
    """Even a mistyped one may hold a password."""
    return quoted(f"…@{address.rpartition('@')[2]}" if "@" in address else address)


def _word(value: object) -> str:
    return str(value).strip().casefold()


def parse_moment(text: str, local: tzinfo | None = None) -> datetime:
    """In its own zone, or `local`, or the host's. A day alone means its end. Raises ValueError."""
    try:
        found = _MOMENT.fullmatch(" ".join(text.split()))
        # "18-05" is sooner five past six than a zone.
        if found is None or ((found["zone"] or "").startswith("-") and not found["minute"]):
            raise ValueError(text)
        written = datetime.combine(_day(found["day"]), _time(found))
        written.astimezone()  # which fails for a year that the system cannot reach
    except (ValueError, OverflowError, OSError):
        raise ValueError(
            f"{quoted(text)} is not a time. Write it with the year first: {_EXAMPLES}."
        ) from None
    zone = _parse_zone(found["zone"]) if found["zone"] else local
    readings = [written.replace(tzinfo=zone, fold=fold) for fold in (0, 1)]
    if readings[0].timestamp() != readings[1].timestamp():
        raise ValueError(f'The clocks change at {quoted(text)}. Give its offset: "2030-01-31 18:00 +03:00".')
    return readings[0] if zone else written.astimezone()


def _day(text: str) -> date:
    if "W" in text.upper():
        return date.fromisoformat(text.upper())
    return date.fromisoformat("-".join(part.zfill(2) for part in re.split("[-/.]", text)))


def _time(found: re.Match[str]) -> time:
    if found["hour"] is None:
        return time(23, 59, 59)
    hour = int(found["hour"])
    if found["half"]:
        if not 1 <= hour <= 12:
            raise ValueError(hour)
        hour = hour % 12 + (12 if found["half"].upper() == "P" else 0)
    return time(hour, int(found["minute"] or 0), int(found["second"] or 0))


def _parse_zone(text: str, examples: str = _EXAMPLES) -> tzinfo:
    if offset := _OFFSET.fullmatch(text):
        ahead = timedelta(hours=int(offset[2] or 0), minutes=int(offset[3] or 0))
        return timezone(-ahead if offset[1] == "-" else ahead)
    places = _places()
    if place := places.get(text.casefold().replace(" ", "_")):
        return ZoneInfo(place)
    near = get_close_matches(text[:100].casefold(), places, n=1)
    advice = f"Did you mean {quoted(places[near[0]])}?" if near else f"Write it like this: {examples}."
    raise ValueError(f"{quoted(text)} is not a time zone that this host knows. {advice}")


@cache
def _places() -> dict[str, str]:
    """No abbreviations: CST and IST each stand for several zones."""
    return {name.casefold(): name for name in available_timezones() if "/" in name}


@dataclass(frozen=True)
class Timetable:
    cron: str
    zone: tzinfo | None = None  # None is the host's own
    until: datetime | None = None

    def __str__(self) -> str:
        return f"{self.cron} in {self.zone or 'local time'}"

    def after(self, moment: datetime) -> datetime | None:
        """The first night later than `moment`, in UTC. None once the schedule has ended.

        A time that the clocks skip comes after the change, and one that they repeat comes once.
        """
        local = moment.astimezone(self.zone) if self.zone else moment.astimezone().replace(tzinfo=None)
        times = (datetime.fromtimestamp(time.timestamp(), UTC) for time in CronSim(self.cron, local))
        # In the repeated hour, a later reading of the clock can be an earlier moment.
        first = next((time for time in times if time > moment), None)
        return None if first and self.until and first > self.until else first

    def shortest_gap(self, moment: datetime) -> timedelta | None:
        """Between the next few nights."""
        times = [moment]
        while len(times) <= _NIGHTS_LOOKED_AT and (time := self.after(times[-1])):
            times.append(time)
        return min((later - earlier for earlier, later in pairwise(times[1:])), default=None)

    def in_words(self, moment: datetime) -> str:
        local = moment.astimezone(self.zone)
        return f"{local:%A %Y-%m-%d %H:%M} {self.zone or local.tzname()}"


def valid_cron(text: str) -> str:
    """Raises ValueError."""
    fields = text.upper().split()
    try:
        if len(fields) != 5:
            raise CronSimError("it needs five fields")
        next(CronSim(" ".join(fields), datetime.now(UTC)))
    except (CronSimError, StopIteration, ValueError) as error:
        raise ValueError(
            f"{quoted(text)} is not a schedule: {str(error).lower() or 'that day never comes'}. Give the "
            'minute, hour, day, month and weekday, such as "0 19 * * THU" for Thursdays at 19:00.'
        ) from error
    return " ".join(fields)
