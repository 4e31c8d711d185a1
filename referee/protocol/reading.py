"""Reads a request's line in a bot, which has no msgspec, and should not wait for protobuf to load."""

import json
from functools import cache
from typing import Any

from referee.durak import DECK, Beats, Ending, Event, Rules, SeatView, View
from referee.durak.moves import ALL_MOVES
from referee.table.request import Request, SeriesScore

_CARD = {card.code: card for card in DECK}.__getitem__
_MOVE = {str(move): move for move in ALL_MOVES}.__getitem__


def request_from_line(line: bytes) -> Request:
    fields = json.loads(line.decode())
    rules, table, clock = _rules(**fields["rules"]), fields["table"], fields["clock"]
    view = View(
        rules,
        tuple(map(_CARD, fields["hand"])),
        _CARD(fields["trump_card"]),
        fields["stock_size"],
        fields["attacking"],
        tuple([_CARD(pair["attack"]) for pair in table]),
        tuple([_CARD(pair["defence"]) for pair in table if pair["defence"]]),
        fields["defender_takes"],
        tuple(map(_CARD, fields["discards"])),
        fields["opponent_hand_size"],
        tuple(map(_CARD, fields["opponent_known_cards"])),
        tuple(map(_seat, fields["seats"])) if rules.players > 2 else (),
        fields["idle_bouts"],
    )
    return Request(
        view,
        [*map(_MOVE, fields["legal_moves"])],
        [_event(**event) for event in fields["events"]],
        fields["move_number"],
        clock["move_time_us"],
        clock["bank_us"],
        SeriesScore(**fields["series"]),
        fields["seed"],
    )


@cache
def _rules(beats: str, ending: str, attack_limit: int, **others: Any) -> Rules:
    choices = Beats[beats.removeprefix("BEATS_")], Ending[ending.removeprefix("ENDING_")]
    return Rules(*choices, attack_limit or None, **others)


@cache
def _event(by_opponent: bool, move: str | None, drew: int, seat: int) -> Event:
    return Event(seat if seat > 1 else by_opponent, _MOVE(move) if move else None, drew)


def _seat(fields: dict[str, Any]) -> SeatView:
    fields["known_cards"] = tuple(map(_CARD, fields["known_cards"]))
    return SeatView(**fields)
