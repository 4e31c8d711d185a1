"""Games between functions, in this process, for training and unit tests.

They are played by the table that plays a league's games, with no socket and no sandbox.
"""

import hashlib
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from referee import __version__
from referee.durak import Move, Rules
from referee.records.lines import Conditions, Entrant, Fault, Host, Replay, next_header
from referee.scoring.clock import NO_CLOCK, Clock, Timing
from referee.scoring.match_schedule import deal_of, seating_of
from referee.scoring.seeds import match_seeds, secret_from_text
from referee.scoring.series import Batch, Reason
from referee.sdk.strategy import Strategy, ask
from referee.table.game import record_game, requests_in
from referee.table.player import Answer, BotFaultError, Footprint
from referee.table.request import GameOver, Request

__all__ = ["Clock", "PracticeGame", "play_games"]

IN_PROCESS = Host("in-process", sandbox=(), versions={"referee": __version__})
_NAMES = ("first", "second", "third", "fourth", "fifth")


class FunctionPlayer:
    """Seats a strategy at a table. It is charged the CPU time that it takes, and is never cut short."""

    def __init__(self, strategy: Strategy) -> None:
        self._strategy = strategy
        self.error: Exception | None = None  # the last that it raised, which the table saw as a crash

    def start(self, rules: Rules, clock: Clock, seed: int = 0) -> None:
        pass

    def play(self, request: Request, allowed_us: int | None) -> Answer:
        began_ns = time.thread_time_ns()
        try:
            move, note = ask(self._strategy, request)
        except Exception as error:
            self.error = error
            raise BotFaultError(Fault(Reason.CRASH, "its strategy raised an exception")) from error
        used_us = (time.thread_time_ns() - began_ns) // 1000
        return Answer(move, note, Timing(wall_us=used_us, cpu_us=used_us))

    def end_game(self, news: GameOver | None) -> Footprint:
        return Footprint()

    def stop(self) -> None:
        pass


class PracticeGame(NamedTuple):
    """Here the first strategy is player 0, the second is player 1, and so on, whichever seat each had."""

    replay: Replay
    first_seat: int  # the first strategy's seat in the replay

    @property
    def winner(self) -> int | None:
        side = self.replay.result.winner
        return None if side is None else self._player_in(side)

    @property
    def places(self) -> tuple[int, ...]:
        """By player, from 1."""
        by_side = self.replay.game_result.places_among(self.replay.header.rules.sides)
        return tuple(by_side[side] for side in sorted(range(len(by_side)), key=self._player_in))

    def decisions(self, player: int) -> list[tuple[Request, Move]]:
        """Each request that the player answered with a legal move in time, and that move."""
        return [
            (request, line.played)
            for (seat, request), line in zip(requests_in(self.replay), self.replay.moves, strict=False)
            if self._player_in(seat) == player and not line.by_referee
        ]

    def _player_in(self, seat: int) -> int:
        sides = self.replay.header.rules.sides
        if sides == 2:
            return seat % 2 ^ self.first_seat
        return seating_of(self.replay.header.game, sides)[seat % sides]


def play_games(
    first: Strategy,
    second: Strategy,
    games: int = 2,
    *,
    others: Sequence[Strategy] = (),
    seed: str = "",
    rules: Rules | None = None,
    clock: Clock = NO_CLOCK,
) -> Iterator[PracticeGame]:
    """Play each deal from every seat. An illegal or late move forfeits; a strategy's exception is raised.

    `others` make the table larger. Without them, `second` plays every side of the `rules` but the first's.
    """
    rules = Rules() if rules is None else rules
    if not isinstance(rules, Rules):
        raise TypeError(f'rules must be a Rules, such as Rules.preset("podkidnoy"), and not {rules!r}')
    strategies = [first, second, *(others or [second] * (rules.sides - 2))]
    if rules.players == 2:
        rules = replace(rules, players=len(strategies))
    if len(strategies) != rules.sides:
        raise ValueError(f"these rules are for {rules.sides} strategies, and here are {len(strategies)}")
    players = list(map(FunctionPlayer, strategies))
    conditions, secret = Conditions(rules, clock), secret_from_text(seed)
    for number in range(1, games + 1):
        seating = seating_of(number, rules.sides)
        bots = tuple(_entrant(_NAMES[player]) for player in seating)
        seeds = match_seeds(secret, deal_of(number, rules.sides), rules.players)
        header = next_header(
            Batch("practice", range(number, games + 1)), bots, conditions, seeds, None, IN_PROCESS
        )
        seated = [players[seating[rules.side_of(seat)]] for seat in range(rules.players)]
        replay = record_game(header, seated).replay
        for player in players:
            if player.error:
                raise player.error
        yield PracticeGame(replay, seating.index(0))


def _entrant(name: str) -> Entrant:
    """A function has no files to take a digest of, so its name stands in."""
    return Entrant(name, hashlib.sha256(name.encode()).hexdigest())
