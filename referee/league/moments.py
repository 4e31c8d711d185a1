"""Reads a moment as people write it: whole and rightly, or not at all."""

import re
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from difflib import get_close_matches
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from referee.base.text import quoted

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
    zone = parse_zone(found["zone"]) if found["zone"] else local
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


def parse_zone(text: str, examples: str = _EXAMPLES) -> tzinfo:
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
