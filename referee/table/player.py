"""How a table sees a player, whether that is a process, a function or a person."""

from typing import NamedTuple, Protocol

from referee.durak import Move, Rules
from referee.records.lines import Fault
from referee.scoring.clock import Clock, Timing
from referee.table.request import GameOver, Request


class BotFaultError(Exception):
    """The bot's own fault, which costs it the game. For the host's there is HostError."""

    def __init__(self, fault: Fault) -> None:
        super().__init__(fault)
        self.fault = fault


class Answer(NamedTuple):
    move: Move  # well formed, though perhaps illegal or late: the table judges that
    note: str
    timing: Timing


class Footprint(NamedTuple):
    """What a player used and printed in one game."""

    peak_memory: int = 0
    start_us: int | None = None  # if it was started for this game
    output: bytes = b""  # private: what it printed, and the text of its errors


class Player(Protocol):
    def start(self, rules: Rules, clock: Clock, seed: int = 0) -> None:
        """Get ready for a game, starting afresh unless already running. Any fault here is a `no-start`.

        `seed` is for a player whose own chance the referee supplies.
        """

    def play(self, request: Request, allowed_us: int | None) -> Answer:
        """Ask for a move, and give up with a `timeout` fault once more than `allowed_us` is charged."""

    def end_game(self, news: GameOver | None) -> Footprint:
        """Called after every game, and never raises. With no `news` to tell, the player is stopped."""

    def stop(self) -> None:
        """Leave nothing behind. Harmless if already stopped."""
