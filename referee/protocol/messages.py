"""Game values and requests, to and from the messages that both ends of a bot's socket need.

Protobuf defines joined messages to read as one. So the bytes for each card, move and event are made once, and
a request is mostly a join, which is several times quicker than filling in a message.
"""

from functools import lru_cache
from itertools import zip_longest
from typing import Any

from referee.durak import DECK, Beats, Card, Ending, Event, Move, MoveKind, Rules, SeatView, View
from referee.durak.moves import ALL_MOVES
from referee.protocol import bot_pb2 as pb
from referee.scoring.clock import Clock
from referee.table.request import GameOver, Request, SeriesScore

SERVICE = "durak.v1.BotService"
SOCKET_VARIABLE = "DURAK_SOCKET"

KINDS = {
    MoveKind.ATTACK: pb.MOVE_KIND_ATTACK,
    MoveKind.DEFEND: pb.MOVE_KIND_DEFEND,
    MoveKind.TAKE: pb.MOVE_KIND_TAKE,
    MoveKind.STOP: pb.MOVE_KIND_STOP,
    MoveKind.TRANSFER: pb.MOVE_KIND_TRANSFER,
}
_BEATS = {
    Beats.SUIT_OR_TRUMP: pb.BEATS_SUIT_OR_TRUMP,
    Beats.ANY_HIGHER: pb.BEATS_ANY_HIGHER,
    Beats.ANY_CARD: pb.BEATS_ANY_CARD,
}
_ENDINGS = {Ending.FIRST_OUT: pb.ENDING_FIRST_OUT, Ending.DRAW: pb.ENDING_DRAW}

CARD_MESSAGES = {card: pb.Card(rank=f"RANK_{card.rank.name}", suit=f"SUIT_{card.suit.name}") for card in DECK}
MOVE_MESSAGES = {
    move: pb.Move(kind=KINDS[move.kind], card=CARD_MESSAGES[move.card] if move.card else None)
    for move in ALL_MOVES
}

_CARDS = {(message.rank, message.suit): card for card, message in CARD_MESSAGES.items()}
_MOVES = {
    (message.kind, message.card.rank, message.card.suit): move for move, message in MOVE_MESSAGES.items()
}

_OUTCOMES = {True: pb.OUTCOME_WIN, False: pb.OUTCOME_LOSS, None: pb.OUTCOME_DRAW}


def card_from(message: pb.Card) -> Card:
    return _CARDS[message.rank, message.suit]


def move_from(message: pb.Move) -> Move:
    """Raises KeyError if the move is not well formed."""
    card = message.card
    return _MOVES[message.kind, card.rank, card.suit]


def rules_message(rules: Rules) -> pb.Rules:
    return pb.Rules(
        beats=_BEATS[rules.beats],
        ending=_ENDINGS[rules.ending],
        attack_limit=rules.attack_limit or 0,
        pile_on=rules.pile_on,
        players=rules.players,
        teams=rules.teams,
        transfer=rules.transfer,
    )


def rules_from(message: pb.Rules) -> Rules:
    return Rules(
        beats=next((name for name, number in _BEATS.items() if number == message.beats), Rules.beats),
        ending=next((name for name, number in _ENDINGS.items() if number == message.ending), Rules.ending),
        attack_limit=message.attack_limit or None,
        pile_on=message.pile_on,
        players=message.players or Rules.players,
        teams=message.teams,
        transfer=message.transfer,
    )


def _part(**fields: object) -> bytes:
    return pb.PlayRequest(**fields).SerializeToString()  # type: ignore[arg-type]


_HAND = {card: _part(hand=[message]) for card, message in CARD_MESSAGES.items()}.__getitem__
_DISCARD = {card: _part(discards=[message]) for card, message in CARD_MESSAGES.items()}.__getitem__
_KNOWN = {card: _part(opponent_known_cards=[message]) for card, message in CARD_MESSAGES.items()}.__getitem__
_LEGAL = {move: _part(legal_moves=[message]) for move, message in MOVE_MESSAGES.items()}.__getitem__


@lru_cache(maxsize=2048)
def _table_part(pair: tuple[Card, Card | None]) -> bytes:
    attack, defence = pair
    return _part(
        table=[
            pb.TablePair(attack=CARD_MESSAGES[attack], defence=CARD_MESSAGES[defence] if defence else None)
        ]
    )


@lru_cache(maxsize=4096)
def _seat_part(seat: SeatView) -> bytes:
    fields: dict[str, Any] = seat._asdict() | {"known_cards": map(CARD_MESSAGES.get, seat.known_cards)}
    return _part(seats=[pb.Seat(**fields)])


@lru_cache(maxsize=1024)
def _event_part(event: Event) -> bytes:
    return _part(events=[_event_message(event)])


@lru_cache(maxsize=16)
def _steady_part(
    trump_card: Card, rules: Rules, series: SeriesScore, move_time_us: int, bank_us: int
) -> bytes:
    return _part(
        trump_card=CARD_MESSAGES[trump_card],
        rules=rules_message(rules),
        series=pb.Series(**series._asdict()),
        clock=pb.Clock(move_time_us=move_time_us, bank_us=bank_us),
    )


def encode_request(request: Request) -> bytes:
    view = request.view
    numbers = pb.PlayRequest(
        stock_size=view.stock_size,
        opponent_hand_size=view.opponent_hand_size,
        seed=request.seed,
        attacking=view.attacking,
        defender_takes=view.defender_takes,
        move_number=request.move_number,
        idle_bouts=view.idle_bouts,
    )
    return b"".join(
        [
            *map(_HAND, view.hand),
            *map(_LEGAL, request.legal_moves),
            *map(_table_part, zip_longest(view.attacks, view.defences)),
            *map(_DISCARD, view.discards),
            *map(_KNOWN, view.opponent_known_cards),
            *map(_seat_part, view.seats),
            *map(_event_part, request.events),
            _steady_part(view.trump_card, view.rules, request.series, request.move_time_us, request.bank_us),
            numbers.SerializeToString(),
        ]
    )


def decode_request(data: bytes) -> Request:
    message = pb.PlayRequest.FromString(data)
    view = View(
        rules=rules_from(message.rules),
        hand=tuple(map(card_from, message.hand)),
        trump_card=card_from(message.trump_card),
        stock_size=message.stock_size,
        attacking=message.attacking,
        attacks=tuple(card_from(pair.attack) for pair in message.table),
        defences=tuple(card_from(pair.defence) for pair in message.table if pair.HasField("defence")),
        defender_takes=message.defender_takes,
        discards=tuple(map(card_from, message.discards)),
        opponent_hand_size=message.opponent_hand_size,
        opponent_known_cards=tuple(map(card_from, message.opponent_known_cards)),
        listed_seats=tuple(map(_seat_from, message.seats)) if message.rules.players > 2 else (),
        idle_bouts=message.idle_bouts,
    )
    series = message.series
    return Request(
        view=view,
        legal_moves=list(map(move_from, message.legal_moves)),
        events=list(map(_event_from, message.events)),
        move_number=message.move_number,
        move_time_us=message.clock.move_time_us,
        bank_us=message.clock.bank_us,
        series=SeriesScore(series.game_number, series.points, series.opponent_points, series.points_to_win),
        seed=message.seed,
    )


def request_as_json(request: Request) -> str:
    """In protobuf's JSON form, which `grpcurl -d` takes."""
    from google.protobuf.json_format import MessageToJson

    return MessageToJson(pb.PlayRequest.FromString(encode_request(request)), indent=None)


def encode_greeting(rules: Rules, clock: Clock) -> bytes:
    times = pb.Clock(move_time_us=clock.move_time_us, bank_us=clock.bank_us)
    return pb.GreetRequest(rules=rules_message(rules), clock=times).SerializeToString()


def encode_game_over(news: GameOver) -> bytes:
    events = map(_event_message, news.events)
    return pb.GameOverRequest(
        outcome=_OUTCOMES[news.won], reason=news.reason, events=events, place=news.place
    ).SerializeToString()


def _event_message(event: Event) -> pb.Event:
    if event.move:
        return pb.Event(by_opponent=bool(event.seat), seat=event.seat, move=MOVE_MESSAGES[event.move])
    return pb.Event(by_opponent=bool(event.seat), seat=event.seat, drew=event.drew)


def _event_from(message: pb.Event) -> Event:
    move = move_from(message.move) if message.HasField("move") else None
    return Event(message.seat if message.seat > 1 else message.by_opponent, move, message.drew)


def _seat_from(seat: pb.Seat) -> SeatView:
    known = tuple(map(card_from, seat.known_cards))
    return SeatView(
        seat.hand_size, known, seat.opened, seat.attacks, seat.defends, seat.is_partner, seat.went_out
    )
