"""The `lines` protocol: a message as one line of JSON, and a move as a plain line.

A message's bytes become JSON by its descriptor, so that the .proto is the only definition. Walking a whole
message takes longer than all the rest of a move. So only its top level is parsed, and the messages within it,
which keep coming back, are looked up by their bytes.
"""

from collections.abc import Callable
from functools import cache, lru_cache
from operator import attrgetter
from typing import Any

import msgspec
from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorProto
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from referee.durak import Move, MoveKind
from referee.durak.moves import ALL_MOVES
from referee.protocol import bot_pb2 as pb
from referee.protocol.messages import card_from, encode_game_over, encode_request, move_from, request_as_json
from referee.records.lines import BadReply, Fault
from referee.scoring.series import Reason
from referee.table.player import BotFaultError
from referee.table.request import GameOver, Request

GREETING = "durak ready"
WANTS_NEWS = "game-over"  # a word after the greeting
MOVE_WORDS = tuple(kind.value for kind in MoveKind)

_PLAIN_ANSWERS = {f"{move}\n".encode(): (move, "") for move in ALL_MOVES}
_SUIT_LETTERS = str.maketrans("♣♦♥♠", "CDHS", "\ufeff\ufe0f")  # an emoji is a suit and U+FE0F
_NOT_A_MOVE = (
    "a line that begins with a move's word is the answer, and must be one of legal_moves, such as "
    '"attack 9C" or "take". Put a note after " # ", and print anything else to standard error'
)

_REMEMBERED = 2048  # messages of each kind
_AS_TEXT: dict[str, Callable[[bytes], str]] = {
    "Card": lambda data: str(card_from(pb.Card.FromString(data))),
    "Move": lambda data: str(move_from(pb.Move.FromString(data))),
}
_encode = msgspec.json.Encoder().encode


def _line_maker(kind: type[Message], first: str = "") -> Callable[[bytes], bytes]:
    """For one kind of message. No field is left out, and `first` leads."""
    read = _message_reader(kind.DESCRIPTOR, first)
    return lambda data: _encode(read(data)) + b"\n"


def _message_reader(kind: Any, first: str = "") -> Callable[[bytes], object]:
    fields = sorted(kind.fields, key=lambda field: field.name != first)
    parse = GetMessageClass(_top_levels().FindMessageTypeByName(kind.full_name)).FromString
    names = [field.name for field in fields]
    values_of = attrgetter(*names, names[0])  # of a single name it would make no tuple
    readers = [
        (field.name, _field_reader(field))
        for field in fields
        if field.is_repeated or field.message_type or field.enum_type
    ]

    def read(data: bytes) -> object:
        values = dict(zip(names, values_of(parse(data)), strict=False))
        for name, read_field in readers:
            values[name] = read_field(values[name])
        return values

    return read


def _field_reader(field: Any) -> Callable[[Any], object]:
    """A slice of one of protobuf's containers is a list, which is much quicker to go through."""
    read: Callable[[Any], object]
    if field.message_type:
        read = _remembering_reader(field.message_type)
    elif field.enum_type:
        read = {value.number: value.name for value in field.enum_type.values}.get
    else:
        return list
    if field.is_repeated:
        return lambda values: [*map(read, values[:])]
    if field.message_type:
        return lambda pieces: read(b"".join(pieces[:])) if pieces else None
    return read


@cache
def _remembering_reader(kind: Any) -> Callable[[bytes], object]:
    return lru_cache(_REMEMBERED)(_AS_TEXT.get(kind.name) or _message_reader(kind))


@cache
def _top_levels() -> DescriptorPool:
    """The protocol's messages, but each one within another is left as bytes, in as many pieces as it came."""
    file = FileDescriptorProto.FromString(pb.DESCRIPTOR.serialized_pb)
    for message in file.message_type:
        message.ClearField("oneof_decl")
        for field in message.field:
            field.ClearField("oneof_index")
            field.ClearField("proto3_optional")
            if field.type == FieldDescriptorProto.TYPE_MESSAGE:
                field.type, field.label = FieldDescriptorProto.TYPE_BYTES, FieldDescriptorProto.LABEL_REPEATED
                field.ClearField("type_name")
    pool = DescriptorPool()
    pool.Add(file)
    return pool


_request_line = _line_maker(pb.PlayRequest, first="legal_moves")
_game_over_line = _line_maker(pb.GameOverRequest)


def request_line(request: Request) -> bytes:
    return _request_line(encode_request(request))


def request_text(request: Request, protocol: str | None) -> str:
    """The JSON to pipe into a lines bot, or else to give to grpcurl."""
    return request_line(request).decode().rstrip() if protocol == "lines" else request_as_json(request)


def game_over_line(news: GameOver) -> bytes:
    return _game_over_line(encode_game_over(news))


def decode_move_line(line: bytes) -> tuple[Move, str]:
    """The move and the note. Raises BotFaultError with a `bad-reply`."""
    if answer := _PLAIN_ANSWERS.get(line):
        return answer
    move, _, note = line.decode(errors="replace").partition("#")
    try:
        return Move.parse(move.translate(_SUIT_LETTERS).replace("10", "T")), note.strip()
    except ValueError:
        raise BotFaultError(Fault(Reason.BAD_REPLY, _NOT_A_MOVE, reply=BadReply.WRONG_SHAPE)) from None
