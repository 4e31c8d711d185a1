"""The names of bots: any script and spaces, but nothing that a terminal obeys or an eye misses."""

import itertools
import unicodedata
from collections.abc import Iterable

from referee.base.errors import InputError
from referee.base.text import printable, quoted

MAX_NAME_LENGTH = 64

# Unicode classes these as letters, symbols or marks, yet they leave no trace on a screen.
_INVISIBLE = {
    *(0x034F, 0x115F, 0x1160, 0x17B4, 0x17B5, 0x200C, 0x200D, 0x2800, 0x3164, 0xFFA0),
    *range(0x180B, 0x1810),
    *range(0xFE00, 0xFE10),
    *range(0xE0100, 0xE01F0),
}


def valid_name(text: str) -> str:
    """`text` in composed form and with single spaces. Raises InputError if it cannot be a name."""
    spaced = "".join(" " if unicodedata.category(char) == "Zs" else char for char in text.strip()[:1000])
    name = unicodedata.normalize("NFC", " ".join(word for word in spaced.split(" ") if word))
    if len(name) > MAX_NAME_LENGTH:
        raise InputError(f"The name {quoted(name)} is too long. Use at most {MAX_NAME_LENGTH} characters.")
    if printable(name) != name:
        raise InputError(f"The name {quoted(name)} holds a control character. Choose one without.")
    if not any(unicodedata.category(char)[0] in "LNS" for char in name_key(name)):
        raise InputError(f"The name {quoted(name)} has no letter, digit or symbol. Choose one that has.")
    return name


def name_key(name: str) -> str:
    """Equal for names that differ only in case, Unicode form, spacing or invisible characters."""
    visible = "".join(char for char in name if ord(char) not in _INVISIBLE)
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", visible).casefold())
    return " ".join(folded.split())


def named_apart(names: Iterable[str]) -> list[str]:
    """Two versions of a bot mostly have one name, so the second becomes `name (2)`."""
    by_key: dict[str, str] = {}
    for name in names:
        spellings = itertools.chain([name], (f"{name} ({number})" for number in itertools.count(2)))
        free = next(spelling for spelling in spellings if name_key(spelling) not in by_key)
        by_key[name_key(free)] = free
    return list(by_key.values())


def name_from_file(stem: str) -> str:
    """The nearest valid name to that of a file, for a bot that asks for none."""
    shown = "".join(char if printable(char) == char else " " for char in stem)
    try:
        return valid_name(shown.strip()[:MAX_NAME_LENGTH])
    except InputError:
        return "bot"
