"""Keeps text from users and bots harmless, and words the small things that many messages need."""

import csv
import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TextIO

Rows = Iterable[Sequence[object]]

# Persian and emoji need the joiners. Other format characters can reorder or hide text.
_JOINERS = "\u200c\u200d"
_UNSAFE_CATEGORIES = {"Cc", "Cf", "Cs", "Zl", "Zp"}
_FORMULA_SIGNS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")  # and their full-width forms
# An address, or a path from the root. Out of quotes, a path goes on past a space if a slash follows.
_PLACE = re.compile(r"""(?<=['"])/[^'"]+|(?<![^\s(=])(?:\w+:/)?/\S+(?: [^\s/]+/\S*)*(?<![.,:;)])""")


def printable(text: str, *, keep: str = "") -> str:
    """Spell out each character that a terminal would obey instead of show, except those in `keep`."""
    if text.isprintable():
        return text
    return "".join(
        char.encode("unicode_escape").decode()
        if unicodedata.category(char) in _UNSAFE_CATEGORIES and char not in keep + _JOINERS
        else char
        for char in text
    )


def spreadsheet_text(text: str) -> str:
    """A spreadsheet runs a cell that begins like a formula, even one in quotes, unless it follows a '."""
    # In many countries a spreadsheet splits a line at its semicolons, so each of those can begin a cell.
    parts = printable(text).split(";")
    return ";".join(f"'{part}" if part.lstrip(' "').startswith(_FORMULA_SIGNS) else part for part in parts)


def write_csv(stream: TextIO, rows: Rows) -> None:
    def cell(value: object) -> object:
        if isinstance(value, bool):
            return str(value).lower()
        return spreadsheet_text(value) if isinstance(value, str) else value

    csv.writer(stream, lineterminator="\n").writerows(map(cell, row) for row in rows)


def quoted(text: str, limit: int = 60) -> str:
    """Outside text as a message cites it: short, printable and in quotes."""
    return f'"{printable(text[:limit])}{"…" if len(text) > limit else ""}"'


def first_ten(heading: str, problems: Sequence[str]) -> str:
    """Each on a line of its own, with a count of the rest."""
    more = [f"and {len(problems) - 10:,} more."] if len(problems) > 10 else []
    return "\n  ".join([heading, *problems[:10], *more])


def without_places(text: str) -> str:
    """For the public: a path or an address may name the host, or its user."""
    return _PLACE.sub("…", text)


def suggestion(wrong: str, choices: Iterable[str]) -> str:
    """A sentence that names the nearest right word, or lists the choices if none is near."""
    by_folded = {choice.casefold(): choice for choice in choices}
    if near := difflib.get_close_matches(wrong[:100].casefold(), by_folded, n=1):
        return f"Did you mean {quoted(by_folded[near[0]])}?"
    listed = [quoted(choice) for choice in by_folded.values()]
    return f"Choose from {', '.join(listed[:12])}{', …' if len(listed) > 12 else '.'}"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """`1 game`, `1,200 games`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def tally(words: Iterable[str]) -> str:
    """`2 entered, 1 refused`."""
    return ", ".join(f"{count:,} {word}" for word, count in Counter(words).items())


def listed(names: Sequence[str]) -> str:
    """`ann`, `ann and bob`, `ann, bob and cat`."""
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def ordinal(place: int) -> str:
    """A place at a table: `1st` to `5th`."""
    return str(place) + {1: "st", 2: "nd", 3: "rd"}.get(place, "th")
