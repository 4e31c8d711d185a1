"""The `lines` protocol: a message as one line of JSON, and a move as a plain line.

A line has every field of its message in the .proto, in that order but for `legal_moves`. It is made straight
from the game's values, since a way through protobuf takes a quarter of a move's time.
"""

from collections.abc import Callable
from dataclasses import asdict
from functools import lru_cache
from itertools import zip_longest
from typing import TypeVar

import msgspec

from referee.durak import DECK, Card, Event, Move, MoveKind, Rules, SeatView
from referee.durak.moves import ALL_MOVES
from referee.protocol.messages import request_as_json
from referee.records.lines import BadReply, Fault
from referee.scoring.series import Reason
from referee.table.player import BotFaultError
from referee.table.request import GameOver, Request, SeriesScore

WANTS_NEWS = "game-over"  # a word after the greeting
MOVE_WORDS = tuple(kind.value for kind in MoveKind)

_PLAIN_ANSWERS = {f"{move}\n".encode(): (move, "") for move in ALL_MOVES}
_SUIT_LETTERS = str.maketrans("♣♦♥♠", "CDHS", "\ufeff\ufe0f")  # an emoji is a suit and U+FE0F
_NOT_A_MOVE = (
    "a line that begins with a move's word is the answer, and must be one of legal_moves, such as "
    '"attack 9C" or "take". Put a note after " # ", and print anything else to standard error'
)

_T = TypeVar("_T")
_CARD_TEXT = {card: card and card.code for card in (*DECK, None)}.__getitem__
_MOVE_TEXT = {move: move and str(move) for move in (*ALL_MOVES, None)}.__getitem__
_OUTCOMES = {True: "OUTCOME_WIN", False: "OUTCOME_LOSS", None: "OUTCOME_DRAW"}
_encode = msgspec.json.Encoder().encode


def request_line(request: Request) -> bytes:
    view = request.view
    fields = {
        "legal_moves": [*map(_MOVE_TEXT, request.legal_moves)],
        "hand": [*map(_CARD_TEXT, view.hand)],
        "table": [*map(_pair, zip_longest(view.attacks, view.defences))],
        "trump_card": view.trump_card.code,
        "stock_size": view.stock_size,
        "opponent_hand_size": view.opponent_hand_size,
        "discards": _cards(view.discards),
        "opponent_known_cards": _cards(view.opponent_known_cards),
        "events": [*map(_event, request.events)],
        "clock": {"move_time_us": request.move_time_us, "bank_us": request.bank_us},
        "series": _series(request.series),
        "rules": _rules(view.rules),
        "seed": request.seed,
        "attacking": view.attacking,
        "defender_takes": view.defender_takes,
        "move_number": request.move_number,
        "seats": [*map(_seat, view.seats)],
        "idle_bouts": view.idle_bouts,
    }
    return _encode(fields) + b"\n"


def request_text(request: Request, protocol: str | None) -> str:
    """The JSON to pipe into a lines bot, or else to give to grpcurl."""
    return request_line(request).decode().rstrip() if protocol == "lines" else request_as_json(request)


def game_over_line(news: GameOver) -> bytes:
    outcome, events = _OUTCOMES[news.won], [*map(_event, news.events)]
    return _encode({"outcome": outcome, "reason": news.reason, "events": events, "place": news.place}) + b"\n"


def _remembered(fields_of: Callable[[_T], object]) -> Callable[[_T], msgspec.Raw]:
    """The parts of a request keep coming back, so their JSON is kept."""
    return lru_cache(2048)(lambda value: msgspec.Raw(_encode(fields_of(value))))


@_remembered
def _cards(cards: tuple[Card, ...]) -> object:
    return [*map(_CARD_TEXT, cards)]


@_remembered
def _pair(pair: tuple[Card, Card | None]) -> object:
    return {"attack": pair[0].code, "defence": _CARD_TEXT(pair[1])}


@_remembered
def _event(event: Event) -> object:
    seat = event.seat
    return {"by_opponent": bool(seat), "move": _MOVE_TEXT(event.move), "drew": event.drew, "seat": seat}


@_remembered
def _seat(seat: SeatView) -> object:
    return seat._asdict() | {"known_cards": _cards(seat.known_cards)}


@_remembered
def _rules(rules: Rules) -> object:
    choices = {"beats": f"BEATS_{rules.beats.name}", "ending": f"ENDING_{rules.ending.name}"}
    return asdict(rules) | choices | {"attack_limit": rules.attack_limit or 0}


_series = _remembered(SeriesScore._asdict)


def decode_move_line(line: bytes) -> tuple[Move, str]:
    """The move and the note. Raises BotFaultError with a `bad-reply`."""
    if answer := _PLAIN_ANSWERS.get(line):
        return answer
    move, _, note = line.decode(errors="replace").partition("#")
    try:
        return Move.parse(move.translate(_SUIT_LETTERS).replace("10", "T")), note.strip()
    except ValueError:
        raise BotFaultError(Fault(Reason.BAD_REPLY, _NOT_A_MOVE, reply=BadReply.WRONG_SHAPE)) from None
