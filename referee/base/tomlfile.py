"""Reads the TOML files that people write: `league.toml` and `bot.toml`."""

import re
import tomllib
from collections.abc import Collection, Mapping
from typing import Any

from referee.base.errors import InputError
from referee.base.limits import KIB
from referee.base.text import printable, quoted, suggestion

MAX_TOML_SIZE = 64 * KIB

# tomllib's memory grows with the square of a key's parts, to gigabytes within that size.
_LONG_KEY = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"(?:\\.|[^"\\\n])*+"|'[^'\n]*+')[ \t]*+){32}""")


def parse_toml(text: str, source: str) -> dict[str, Any]:
    """Parse, or name the line and the likely cause. `source` says where the text came from."""
    if _LONG_KEY.search(text):
        raise InputError(f"{source} has a name of more than 32 parts with dots between them. Shorten it.")
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise InputError(f"{source} is nested too deeply to be a settings file.") from None
    except ValueError as error:
        found = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(found[1]) - 1] if found else text.rstrip().rpartition("\n")[2]
        raise InputError(f"{source} is not valid TOML: {printable(str(error))}. {_advice(line)}") from error


def _advice(line: str) -> str:
    before, scheme, address = line.strip().partition("://")  # an address may hold a password
    shown = f"The line reads: {printable((before + scheme + address.rpartition('@')[2])[:100])}"
    if re.search("[\u201c\u201d\u201e\u2018\u2019]", line):
        return f'Use straight quotes ("), not curly ones. {shown}'
    if "\u00a0" in line:
        return f"Replace the no-break space with a plain one. {shown}"
    if re.search(r"=\s*(True|False|TRUE|FALSE)\b", line):
        return f"Write true and false in lower case. {shown}"
    if re.search(r"=\s*[^\s\"'\[{]", line):
        return f'Put text, times and sizes in quotes, such as "500ms". {shown}'
    return shown


def plain_key(key: str) -> str:
    return re.sub("[- ]", "_", key.strip().casefold())


def known_keys(table: Mapping[str, Any], known: Collection[str], where: str) -> dict[str, Any]:
    """`table` with its keys spelled as in `known`, whatever their case and dashes. Refuses other keys."""
    respelled: dict[str, Any] = {}
    for key, value in table.items():
        name = plain_key(key)
        if name not in known:
            raise InputError(f"{where}: unknown key {quoted(key)}. {suggestion(name, known)}")
        if name in respelled:
            raise InputError(f"{where}: {quoted(name)} is given twice. Remove one.")
        respelled[name] = value
    return respelled
