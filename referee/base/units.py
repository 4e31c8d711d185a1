"""Durations and sizes, as people write and read them. Inside, they are microseconds and bytes."""

import re
from collections.abc import Mapping
from decimal import Decimal

from referee.base.limits import GIB, KIB, MIB
from referee.base.text import quoted

MILLISECOND = 1_000
SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE


def _spellings(units: Mapping[str, int]) -> dict[str, int]:
    return {word: factor for words, factor in units.items() for word in words.split()}


_DURATION_UNITS = _spellings(
    {
        "us \u03bcs microsecond microseconds": 1,
        "ms msec millisecond milliseconds": MILLISECOND,
        "s sec secs second seconds": SECOND,
        "m min mins minute minutes": MINUTE,
        "h hr hrs hour hours": HOUR,
    }
)
# A lone letter is binary, as for Docker and the JVM.
_SIZE_UNITS = _spellings(
    {
        "b byte bytes": 1,
        "kb": 10**3,
        "mb": 10**6,
        "gb": 10**9,
        "tb": 10**12,
        "k ki kib": KIB,
        "m mi mib": MIB,
        "g gi gib": GIB,
        "t ti tib": 1024 * GIB,
    }
)
_TERM = re.compile(r"([0-9]{1,15}(?:\.[0-9]{0,9})?|\.[0-9]{1,9})\s*([^\W\d_]+)\s*")


def parse_duration(text: str) -> int:
    """`500ms`, `0.5 s` or `1h30m`, in microseconds. Raises ValueError."""
    return _parse(text, _DURATION_UNITS, "duration", '"500ms" or "2s"')


def parse_size(text: str) -> int:
    """`512M`, `1 GB` or `1GiB`, in bytes. Raises ValueError."""
    return _parse(text, _SIZE_UNITS, "size", '"512MiB" or "1GB"')


def _parse(text: str, units: Mapping[str, int], kind: str, examples: str) -> int:
    rest = text.strip().casefold()
    if re.fullmatch(r"[0-9]+(\.[0-9]*)?", rest):
        if float(rest) == 0:
            return 0
        raise ValueError(f"{quoted(text)} has no unit. Write it with one, such as {examples}.")
    if re.search("[0-9],[0-9]", rest):
        raise ValueError(f"{quoted(text)} has a comma, which is unclear. Use a point for decimals.")
    terms = _TERM.findall(rest[:100])
    if not terms or _TERM.sub("", rest[:101]) or any(unit not in units for _, unit in terms):
        raise ValueError(f"{quoted(text)} is not a {kind}. Write a number and a unit, such as {examples}.")
    return round(sum(Decimal(number) * units[unit] for number, unit in terms))


def format_duration(microseconds: float) -> str:
    """About three digits: `412 µs`, `25.3 ms`, `1.31 s`, `4 min 10 s`, `2 h 5 min`."""
    if microseconds < 999.5:
        return f"{microseconds:.0f} µs"
    if microseconds < 999.5 * MILLISECOND:
        return f"{microseconds / MILLISECOND:.3g} ms"
    if microseconds < 99.5 * SECOND:
        return f"{microseconds / SECOND:.3g} s"
    minutes, seconds = divmod(round(microseconds / SECOND), 60)
    if minutes < 60:
        return f"{minutes} min {seconds} s".removesuffix(" 0 s")
    hours, minutes = divmod(round(microseconds / MINUTE), 60)
    return f"{hours:,} h {minutes} min".removesuffix(" 0 min")


def format_size(size: float) -> str:
    """`512 B`, `23.4 MiB`, `1 GiB`."""
    for unit, factor in (("GiB", GIB), ("MiB", MIB), ("KiB", KIB)):
        if size >= factor:
            return f"{size / factor:,.1f}".removesuffix(".0") + f" {unit}"
    return f"{size:.0f} B"
