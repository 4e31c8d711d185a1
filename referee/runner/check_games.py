"""The games of a check. A stand-in plays the moves that are not asked of the bot.

So a chosen position comes from real play under the league's rules, with the events that led to it.
"""

import time
from collections.abc import Callable, Iterator
from random import Random
from typing import NamedTuple

from referee.durak import TAKE, Move, MoveKind, Rules, Suit
from referee.durak.rules import HAND_SIZE
from referee.replay.lines import Conditions
from referee.scoring.clock import Clock, Timing
from referee.scoring.seeds import match_seeds
from referee.table.game import Game
from referee.table.player import Answer, Footprint, Player
from referee.table.request import GameOver, Request, SeriesScore

WHOLE_GAMES = 4
# A slow bot begins no further game after the first of these, and is relieved in mid-game after the second.
SECONDS_TO_BEGIN_GAMES = 2
SECONDS_TO_END_GAMES = 15

_LARGE_HAND = 20
_POSITIONS: dict[str, Callable[[Request], bool]] = {
    "first lead": lambda request: request.move_number == 1,
    "nothing beats": lambda request: request.legal_moves == [TAKE],
    "a hand of 20 or more": lambda request: len(request.view.hand) >= _LARGE_HAND,
    "no stock": lambda request: request.view.stock_size == 0 and len(request.legal_moves) > 1,
    "a single legal move": lambda request: request.view.attacking and len(request.legal_moves) == 1,
    "piling on": lambda request: request.view.defender_takes and len(request.legal_moves) > 1,
    "a chance to transfer": lambda request: request.legal_moves[-1].kind is MoveKind.TRANSFER,
    "several cards to beat": lambda request: (
        not request.view.attacking and len(request.view.attacks) > len(request.view.defences) + 1
    ),
    "a seat is out": lambda request: any(seat.went_out for seat in request.view.seats),
}
_DEALS_TO_SEARCH = 20
_SCORE = SeriesScore(points_to_win=5)


class Trial(NamedTuple):
    name: str
    game: Game
    seat: int  # the bot's
    is_asked: Callable[[Request], bool]
    is_whole_game: bool = False


class StandIn:
    """Plays weakly and in no time. Given a bot, it passes on the requests that the bot is to answer."""

    def __init__(self, bot: Player | None = None, is_asked: Callable[[Request], bool] = bool) -> None:
        self._bot = bot
        self._is_asked = is_asked
        self.answers: list[Answer] = []  # the bot's
        self.last_asked: Request | None = None

    def start(self, rules: Rules, clock: Clock, seed: int = 0) -> None:
        if self._bot:
            self._bot.start(rules, clock, seed)

    def play(self, request: Request, allowed_us: int | None) -> Answer:
        if self._bot and self._is_asked(request):
            self.last_asked = request
            self.answers.append(self._bot.play(request, allowed_us))
            return self.answers[-1]
        return Answer(_weak_move(request), "", Timing(0, 0))

    def end_game(self, news: GameOver | None) -> Footprint:
        return self._bot.end_game(news) if self._bot else Footprint()

    def stop(self) -> None:
        if self._bot:
            self._bot.stop()


def trials(conditions: Conditions) -> Iterator[Trial]:
    """Each chosen position that these rules lead to, and then whole games, as far as the time allows."""
    found = _find_positions(conditions)
    yield from (found[name] for name in _POSITIONS if name in found)
    began = time.monotonic()

    def has_time(_request: Request) -> bool:
        return time.monotonic() - began < SECONDS_TO_END_GAMES

    for number in range(1, WHOLE_GAMES + 1):
        game = _game(conditions, _DEALS_TO_SEARCH + number)
        yield Trial(f"game {number}", game, number % conditions.rules.players, has_time, is_whole_game=True)
        if time.monotonic() - began > SECONDS_TO_BEGIN_GAMES:
            return


def _find_positions(conditions: Conditions) -> dict[str, Trial]:
    rules = conditions.rules
    never_found = (not rules.pile_on) + 2 * (not rules.transfer) + (rules.players == 2)
    found: dict[str, Trial] = {}
    for deal in range(_DEALS_TO_SEARCH):
        game = _game(conditions, deal)
        while not game.state.is_over:
            seat = game.state.to_move
            request = game.request()
            for name, is_wanted in _POSITIONS.items():
                if name not in found and is_wanted(request):
                    found[name] = Trial(name, _game(conditions, deal), seat, _is_move(request.move_number))
            game.play(_weak_move(request), 0)
        if len(found) == len(_POSITIONS) - never_found:
            break
    return found


def _is_move(number: int) -> Callable[[Request], bool]:
    return lambda request: request.move_number == number


def _weak_move(request: Request) -> Move:
    """Chance alone seldom builds a large hand, so in one deal of four a player that has taken goes on."""
    view = request.view
    if view.trump is Suit.SPADES and HAND_SIZE < len(view.hand) < _LARGE_HAND and not view.attacking:
        return TAKE
    return Random(request.seed).choice(request.legal_moves)


def _game(conditions: Conditions, deal: int) -> Game:
    seeds = match_seeds(b"check", deal, conditions.rules.players)
    return Game.alone(conditions.rules, conditions.clock, seeds, _SCORE)
