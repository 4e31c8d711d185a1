"""Games between functions, in this process, for training and unit tests.

They are played by the table that plays a league's games, with no socket and no sandbox.
"""

import hashlib
import time
from collections.abc import Iterator
from typing import NamedTuple

from referee import __version__
from referee.durak import Move, Rules
from referee.replay.lines import Conditions, Entrant, Fault, Host, Replay
from referee.replay.writing import next_header
from referee.scoring.clock import NO_CLOCK, Clock, Timing
from referee.scoring.results import Reason
from referee.scoring.seeds import match_seeds, secret_from_text
from referee.scoring.series import Batch
from referee.sdk.strategy import Strategy, ask
from referee.table.game import requests_in
from referee.table.play import play_game
from referee.table.player import Answer, BotFaultError, Report
from referee.table.request import GameOver, Request

__all__ = ["Clock", "PracticeGame", "play_games"]

IN_PROCESS = Host("in-process", sandbox=(), versions={"referee": __version__})


class FunctionPlayer:
    """Seats a strategy at a table. It is charged the CPU time that it takes, and is never cut short."""

    def __init__(self, strategy: Strategy) -> None:
        self._strategy = strategy
        self.error: Exception | None = None  # the last that it raised, which the table saw as a crash

    def start(self, rules: Rules, clock: Clock) -> None:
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

    def end_game(self, news: GameOver | None) -> Report:
        return Report()

    def stop(self) -> None:
        pass


class PracticeGame(NamedTuple):
    """Here the first strategy is player 0 and the second is player 1, whichever seat each had."""

    replay: Replay
    first_seat: int  # the first strategy's seat in the replay

    @property
    def winner(self) -> int | None:
        seat = self.replay.result.winner
        return None if seat is None else seat ^ self.first_seat

    def decisions(self, player: int) -> list[tuple[Request, Move]]:
        """Each request that the player answered with a legal move in time, and that move."""
        return [
            (request, line.played)
            for (seat, request), line in zip(requests_in(self.replay), self.replay.moves, strict=False)
            if seat ^ self.first_seat == player
        ]


def play_games(
    first: Strategy,
    second: Strategy,
    games: int = 2,
    *,
    seed: str = "",
    rules: Rules | None = None,
    clock: Clock = NO_CLOCK,
) -> Iterator[PracticeGame]:
    """Play each deal from both seats. An illegal or late move forfeits; a strategy's exception is raised."""
    players = FunctionPlayer(first), FunctionPlayer(second)
    entrants = _entrant("first"), _entrant("second")
    conditions = Conditions(rules or Rules(), clock)
    secret = secret_from_text(seed)
    for index in range(games):
        deal, seat = divmod(index, 2)
        run = Batch("practice", range(index + 1, games + 1))
        bots = entrants[seat], entrants[1 - seat]
        header = next_header(run, bots, conditions, match_seeds(secret, deal + 1), None, IN_PROCESS)
        replay = play_game(header, (players[seat], players[1 - seat])).replay
        if error := players[0].error or players[1].error:
            raise error
        yield PracticeGame(replay, seat)


def _entrant(name: str) -> Entrant:
    """A function has no files to take a digest of, so its name stands in."""
    return Entrant(name, hashlib.sha256(name.encode()).hexdigest())
