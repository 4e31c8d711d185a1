"""The first difference between what a file says and what it should, in words."""

import json
from collections.abc import Iterator
from typing import Any

from referee.records.formats import plain

_MAX_SHOWN = 80


def difference(found: object, expected: object) -> str | None:
    """Such as `score[0] is 4, but should be 5`."""
    return None if found == expected else next(_differences(plain(found), plain(expected), ""))


def _differences(found: Any, expected: Any, place: str) -> Iterator[str]:
    if found == expected:
        return
    if isinstance(found, dict) and isinstance(expected, dict):
        for name in expected:
            yield from _differences(found.get(name), expected[name], f"{place}.{name}")
    if isinstance(found, list) and isinstance(expected, list) and len(found) == len(expected):
        for index, pair in enumerate(zip(found, expected, strict=True)):
            yield from _differences(*pair, f"{place}[{index}]")
    yield f"{place.lstrip('.') or 'it'} is {_shown(found)}, but should be {_shown(expected)}"


def _shown(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _MAX_SHOWN else text[:_MAX_SHOWN] + "…"
