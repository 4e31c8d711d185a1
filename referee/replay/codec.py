"""Values to and from the JSON of replays and records."""

from functools import cache
from pathlib import PurePath
from typing import Any, TypeVar

import msgspec

from referee.base.text import printable
from referee.durak import Card

_T = TypeVar("_T")
_MAX_MESSAGE = 200  # a message may cite a value of any length


def _to_json(value: object) -> str:
    if isinstance(value, Card):
        return value.code
    if isinstance(value, PurePath):
        return str(value).encode(errors="backslashreplace").decode()  # a file's name need not be UTF-8
    raise NotImplementedError(type(value))


def _card_from_json(_type: type, code: Any) -> Card:
    return Card(code)


_encode = msgspec.json.Encoder(enc_hook=_to_json).encode


def encode_line(value: object) -> bytes:
    return _encode(value) + b"\n"


def plain(value: object) -> Any:
    """`value` as the dicts, lists, strings and numbers that its JSON holds."""
    return msgspec.json.decode(_encode(value))


@cache
def _decoder(kind: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(kind, dec_hook=_card_from_json)


def decode(data: bytes | msgspec.Raw, kind: type[_T]) -> _T:
    """Raises ValueError, whose text names the field that is wrong."""
    try:
        value: _T = _decoder(kind).decode(data)  # type: ignore[arg-type]
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise ValueError(printable(str(error)[:_MAX_MESSAGE])) from error
    except RecursionError:
        raise ValueError("JSON is nested too deeply") from None
    return value
