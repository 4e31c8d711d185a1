"""What a player is told."""

from collections.abc import Sequence
from typing import NamedTuple

from referee.durak import Event, Move, View


class SeriesScore(NamedTuple):
    """How the series stands for one player, before this game."""

    game_number: int = 1
    points: int = 0
    opponent_points: int = 0  # the most that any has
    points_to_win: int = 0  # 0 in a match


class Request(NamedTuple):
    """Everything that a player may know when it is to move."""

    view: View
    legal_moves: Sequence[Move]
    events: Sequence[Event]  # since its last move
    move_number: int
    move_time_us: int  # with an empty bank, 0 means that there is no clock
    bank_us: int
    series: SeriesScore
    seed: int  # all the randomness that a repeatable bot needs


class GameOver(NamedTuple):
    won: bool | None  # None: it shares the first place
    reason: str
    events: Sequence[Event]  # since its last move
    place: int = 1
