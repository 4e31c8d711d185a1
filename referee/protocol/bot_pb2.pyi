from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class MoveKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    MOVE_KIND_UNSPECIFIED: _ClassVar[MoveKind]
    MOVE_KIND_ATTACK: _ClassVar[MoveKind]
    MOVE_KIND_DEFEND: _ClassVar[MoveKind]
    MOVE_KIND_TAKE: _ClassVar[MoveKind]
    MOVE_KIND_STOP: _ClassVar[MoveKind]
    MOVE_KIND_TRANSFER: _ClassVar[MoveKind]

class Rank(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    RANK_UNSPECIFIED: _ClassVar[Rank]
    RANK_SIX: _ClassVar[Rank]
    RANK_SEVEN: _ClassVar[Rank]
    RANK_EIGHT: _ClassVar[Rank]
    RANK_NINE: _ClassVar[Rank]
    RANK_TEN: _ClassVar[Rank]
    RANK_JACK: _ClassVar[Rank]
    RANK_QUEEN: _ClassVar[Rank]
    RANK_KING: _ClassVar[Rank]
    RANK_ACE: _ClassVar[Rank]

class Suit(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    SUIT_UNSPECIFIED: _ClassVar[Suit]
    SUIT_CLUBS: _ClassVar[Suit]
    SUIT_DIAMONDS: _ClassVar[Suit]
    SUIT_HEARTS: _ClassVar[Suit]
    SUIT_SPADES: _ClassVar[Suit]

class Beats(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    BEATS_UNSPECIFIED: _ClassVar[Beats]
    BEATS_SUIT_OR_TRUMP: _ClassVar[Beats]
    BEATS_ANY_HIGHER: _ClassVar[Beats]
    BEATS_ANY_CARD: _ClassVar[Beats]

class Ending(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ENDING_UNSPECIFIED: _ClassVar[Ending]
    ENDING_FIRST_OUT: _ClassVar[Ending]
    ENDING_DRAW: _ClassVar[Ending]

class Outcome(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    OUTCOME_UNSPECIFIED: _ClassVar[Outcome]
    OUTCOME_WIN: _ClassVar[Outcome]
    OUTCOME_LOSS: _ClassVar[Outcome]
    OUTCOME_DRAW: _ClassVar[Outcome]
MOVE_KIND_UNSPECIFIED: MoveKind
MOVE_KIND_ATTACK: MoveKind
MOVE_KIND_DEFEND: MoveKind
MOVE_KIND_TAKE: MoveKind
MOVE_KIND_STOP: MoveKind
MOVE_KIND_TRANSFER: MoveKind
RANK_UNSPECIFIED: Rank
RANK_SIX: Rank
RANK_SEVEN: Rank
RANK_EIGHT: Rank
RANK_NINE: Rank
RANK_TEN: Rank
RANK_JACK: Rank
RANK_QUEEN: Rank
RANK_KING: Rank
RANK_ACE: Rank
SUIT_UNSPECIFIED: Suit
SUIT_CLUBS: Suit
SUIT_DIAMONDS: Suit
SUIT_HEARTS: Suit
SUIT_SPADES: Suit
BEATS_UNSPECIFIED: Beats
BEATS_SUIT_OR_TRUMP: Beats
BEATS_ANY_HIGHER: Beats
BEATS_ANY_CARD: Beats
ENDING_UNSPECIFIED: Ending
ENDING_FIRST_OUT: Ending
ENDING_DRAW: Ending
OUTCOME_UNSPECIFIED: Outcome
OUTCOME_WIN: Outcome
OUTCOME_LOSS: Outcome
OUTCOME_DRAW: Outcome

class PlayRequest(_message.Message):
    __slots__ = ("hand", "legal_moves", "table", "trump_card", "stock_size", "opponent_hand_size", "discards", "opponent_known_cards", "events", "clock", "series", "rules", "seed", "attacking", "defender_takes", "move_number", "seats", "idle_bouts")
    HAND_FIELD_NUMBER: _ClassVar[int]
    LEGAL_MOVES_FIELD_NUMBER: _ClassVar[int]
    TABLE_FIELD_NUMBER: _ClassVar[int]
    TRUMP_CARD_FIELD_NUMBER: _ClassVar[int]
    STOCK_SIZE_FIELD_NUMBER: _ClassVar[int]
    OPPONENT_HAND_SIZE_FIELD_NUMBER: _ClassVar[int]
    DISCARDS_FIELD_NUMBER: _ClassVar[int]
    OPPONENT_KNOWN_CARDS_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    CLOCK_FIELD_NUMBER: _ClassVar[int]
    SERIES_FIELD_NUMBER: _ClassVar[int]
    RULES_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    ATTACKING_FIELD_NUMBER: _ClassVar[int]
    DEFENDER_TAKES_FIELD_NUMBER: _ClassVar[int]
    MOVE_NUMBER_FIELD_NUMBER: _ClassVar[int]
    SEATS_FIELD_NUMBER: _ClassVar[int]
    IDLE_BOUTS_FIELD_NUMBER: _ClassVar[int]
    hand: _containers.RepeatedCompositeFieldContainer[Card]
    legal_moves: _containers.RepeatedCompositeFieldContainer[Move]
    table: _containers.RepeatedCompositeFieldContainer[TablePair]
    trump_card: Card
    stock_size: int
    opponent_hand_size: int
    discards: _containers.RepeatedCompositeFieldContainer[Card]
    opponent_known_cards: _containers.RepeatedCompositeFieldContainer[Card]
    events: _containers.RepeatedCompositeFieldContainer[Event]
    clock: Clock
    series: Series
    rules: Rules
    seed: int
    attacking: bool
    defender_takes: bool
    move_number: int
    seats: _containers.RepeatedCompositeFieldContainer[Seat]
    idle_bouts: int
    def __init__(self, hand: _Optional[_Iterable[_Union[Card, _Mapping]]] = ..., legal_moves: _Optional[_Iterable[_Union[Move, _Mapping]]] = ..., table: _Optional[_Iterable[_Union[TablePair, _Mapping]]] = ..., trump_card: _Optional[_Union[Card, _Mapping]] = ..., stock_size: _Optional[int] = ..., opponent_hand_size: _Optional[int] = ..., discards: _Optional[_Iterable[_Union[Card, _Mapping]]] = ..., opponent_known_cards: _Optional[_Iterable[_Union[Card, _Mapping]]] = ..., events: _Optional[_Iterable[_Union[Event, _Mapping]]] = ..., clock: _Optional[_Union[Clock, _Mapping]] = ..., series: _Optional[_Union[Series, _Mapping]] = ..., rules: _Optional[_Union[Rules, _Mapping]] = ..., seed: _Optional[int] = ..., attacking: bool = ..., defender_takes: bool = ..., move_number: _Optional[int] = ..., seats: _Optional[_Iterable[_Union[Seat, _Mapping]]] = ..., idle_bouts: _Optional[int] = ...) -> None: ...

class Seat(_message.Message):
    __slots__ = ("hand_size", "known_cards", "opened", "attacks", "defends", "is_partner", "went_out")
    HAND_SIZE_FIELD_NUMBER: _ClassVar[int]
    KNOWN_CARDS_FIELD_NUMBER: _ClassVar[int]
    OPENED_FIELD_NUMBER: _ClassVar[int]
    ATTACKS_FIELD_NUMBER: _ClassVar[int]
    DEFENDS_FIELD_NUMBER: _ClassVar[int]
    IS_PARTNER_FIELD_NUMBER: _ClassVar[int]
    WENT_OUT_FIELD_NUMBER: _ClassVar[int]
    hand_size: int
    known_cards: _containers.RepeatedCompositeFieldContainer[Card]
    opened: bool
    attacks: bool
    defends: bool
    is_partner: bool
    went_out: int
    def __init__(self, hand_size: _Optional[int] = ..., known_cards: _Optional[_Iterable[_Union[Card, _Mapping]]] = ..., opened: bool = ..., attacks: bool = ..., defends: bool = ..., is_partner: bool = ..., went_out: _Optional[int] = ...) -> None: ...

class PlayResponse(_message.Message):
    __slots__ = ("move", "note")
    MOVE_FIELD_NUMBER: _ClassVar[int]
    NOTE_FIELD_NUMBER: _ClassVar[int]
    move: Move
    note: str
    def __init__(self, move: _Optional[_Union[Move, _Mapping]] = ..., note: _Optional[str] = ...) -> None: ...

class Move(_message.Message):
    __slots__ = ("kind", "card")
    KIND_FIELD_NUMBER: _ClassVar[int]
    CARD_FIELD_NUMBER: _ClassVar[int]
    kind: MoveKind
    card: Card
    def __init__(self, kind: _Optional[_Union[MoveKind, str]] = ..., card: _Optional[_Union[Card, _Mapping]] = ...) -> None: ...

class Card(_message.Message):
    __slots__ = ("rank", "suit")
    RANK_FIELD_NUMBER: _ClassVar[int]
    SUIT_FIELD_NUMBER: _ClassVar[int]
    rank: Rank
    suit: Suit
    def __init__(self, rank: _Optional[_Union[Rank, str]] = ..., suit: _Optional[_Union[Suit, str]] = ...) -> None: ...

class TablePair(_message.Message):
    __slots__ = ("attack", "defence")
    ATTACK_FIELD_NUMBER: _ClassVar[int]
    DEFENCE_FIELD_NUMBER: _ClassVar[int]
    attack: Card
    defence: Card
    def __init__(self, attack: _Optional[_Union[Card, _Mapping]] = ..., defence: _Optional[_Union[Card, _Mapping]] = ...) -> None: ...

class Event(_message.Message):
    __slots__ = ("by_opponent", "move", "drew", "seat")
    BY_OPPONENT_FIELD_NUMBER: _ClassVar[int]
    MOVE_FIELD_NUMBER: _ClassVar[int]
    DREW_FIELD_NUMBER: _ClassVar[int]
    SEAT_FIELD_NUMBER: _ClassVar[int]
    by_opponent: bool
    move: Move
    drew: int
    seat: int
    def __init__(self, by_opponent: bool = ..., move: _Optional[_Union[Move, _Mapping]] = ..., drew: _Optional[int] = ..., seat: _Optional[int] = ...) -> None: ...

class Clock(_message.Message):
    __slots__ = ("move_time_us", "bank_us")
    MOVE_TIME_US_FIELD_NUMBER: _ClassVar[int]
    BANK_US_FIELD_NUMBER: _ClassVar[int]
    move_time_us: int
    bank_us: int
    def __init__(self, move_time_us: _Optional[int] = ..., bank_us: _Optional[int] = ...) -> None: ...

class Series(_message.Message):
    __slots__ = ("game_number", "points", "opponent_points", "points_to_win")
    GAME_NUMBER_FIELD_NUMBER: _ClassVar[int]
    POINTS_FIELD_NUMBER: _ClassVar[int]
    OPPONENT_POINTS_FIELD_NUMBER: _ClassVar[int]
    POINTS_TO_WIN_FIELD_NUMBER: _ClassVar[int]
    game_number: int
    points: int
    opponent_points: int
    points_to_win: int
    def __init__(self, game_number: _Optional[int] = ..., points: _Optional[int] = ..., opponent_points: _Optional[int] = ..., points_to_win: _Optional[int] = ...) -> None: ...

class Rules(_message.Message):
    __slots__ = ("beats", "ending", "attack_limit", "pile_on", "players", "teams", "transfer")
    BEATS_FIELD_NUMBER: _ClassVar[int]
    ENDING_FIELD_NUMBER: _ClassVar[int]
    ATTACK_LIMIT_FIELD_NUMBER: _ClassVar[int]
    PILE_ON_FIELD_NUMBER: _ClassVar[int]
    PLAYERS_FIELD_NUMBER: _ClassVar[int]
    TEAMS_FIELD_NUMBER: _ClassVar[int]
    TRANSFER_FIELD_NUMBER: _ClassVar[int]
    beats: Beats
    ending: Ending
    attack_limit: int
    pile_on: bool
    players: int
    teams: bool
    transfer: bool
    def __init__(self, beats: _Optional[_Union[Beats, str]] = ..., ending: _Optional[_Union[Ending, str]] = ..., attack_limit: _Optional[int] = ..., pile_on: bool = ..., players: _Optional[int] = ..., teams: bool = ..., transfer: bool = ...) -> None: ...

class GreetRequest(_message.Message):
    __slots__ = ("rules", "clock")
    RULES_FIELD_NUMBER: _ClassVar[int]
    CLOCK_FIELD_NUMBER: _ClassVar[int]
    rules: Rules
    clock: Clock
    def __init__(self, rules: _Optional[_Union[Rules, _Mapping]] = ..., clock: _Optional[_Union[Clock, _Mapping]] = ...) -> None: ...

class GreetResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class GameOverRequest(_message.Message):
    __slots__ = ("outcome", "reason", "events", "place")
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    PLACE_FIELD_NUMBER: _ClassVar[int]
    outcome: Outcome
    reason: str
    events: _containers.RepeatedCompositeFieldContainer[Event]
    place: int
    def __init__(self, outcome: _Optional[_Union[Outcome, str]] = ..., reason: _Optional[str] = ..., events: _Optional[_Iterable[_Union[Event, _Mapping]]] = ..., place: _Optional[int] = ...) -> None: ...

class GameOverResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...
