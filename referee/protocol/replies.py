"""Reads a bot's reply, trusting nothing in it."""

from google.protobuf.message import DecodeError

from referee.base.limits import KIB
from referee.durak import Move
from referee.protocol import bot_pb2 as pb
from referee.protocol.messages import KINDS, card_from, move_from
from referee.records.lines import BadReply, Fault
from referee.scoring.series import Reason
from referee.table.player import BotFaultError

MAX_REPLY_SIZE = 64 * KIB


def decode_reply(data: bytes) -> tuple[Move, str]:
    """The move and the note. Raises BotFaultError with a `bad-reply`."""
    try:
        reply = pb.PlayResponse.FromString(data)
    except (DecodeError, UnicodeDecodeError):
        raise _bad_reply(BadReply.GARBAGE, f"its {len(data):,} bytes are not a PlayResponse") from None
    try:
        return move_from(reply.move), reply.note
    except KeyError:
        raise _malformed(reply.move) from None


def _malformed(move: pb.Move) -> BotFaultError:
    card = move.card
    if not (move.kind or card.rank or card.suit):
        return _bad_reply(BadReply.NO_MOVE, "the reply holds no move")
    kind = next((kind for kind, number in KINDS.items() if number == move.kind), None)
    if kind is None:
        return _bad_reply(BadReply.UNKNOWN_ENUM, f"{move.kind} is not a kind of move")
    if not (card.rank or card.suit):
        return _bad_reply(BadReply.WRONG_SHAPE, f"{kind} needs a card, and the reply has none")
    try:
        return _bad_reply(BadReply.WRONG_SHAPE, f"{kind} has no card, and the reply gives {card_from(card)}")
    except KeyError:
        return _bad_reply(BadReply.UNKNOWN_ENUM, f"rank {card.rank} of suit {card.suit} is not a card")


def _bad_reply(problem: BadReply, detail: str) -> BotFaultError:
    return BotFaultError(Fault(Reason.BAD_REPLY, detail, reply=problem))
