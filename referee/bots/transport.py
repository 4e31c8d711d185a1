"""How the referee talks to a running bot. A transport only carries: it never pauses, times or blames."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from referee.durak import Move, Rules
from referee.replay.lines import Fault
from referee.scoring.clock import Clock
from referee.table.request import GameOver, Request


class Encoding(NamedTuple):
    """Values to and from a transport's bytes. It is done between turns, so that no bot pays for it."""

    request: Callable[[Request], bytes]
    game_over: Callable[[GameOver], bytes]
    reply: Callable[[bytes], tuple[Move, str]]  # the move and the note; raises BotFaultError


class NoReplyError(Exception):
    """`fault` stands unless there is more to it, such as the bot's death or the end of its time.

    The bot's private log gets `log_line` if the fault stands, and `hint` if its time has ended.
    """

    def __init__(self, fault: Fault, log_line: bytes = b"", *, is_hang_up: bool, hint: str = "") -> None:
        super().__init__(fault)
        self.fault = fault
        self.log_line = log_line
        self.hint = hint
        self.is_hang_up = is_hang_up  # as when the bot has died, or is shutting down


class Transport(Protocol):
    """A call waits for as long as the bot takes, and raises NoReplyError if it ends with no reply."""

    protocol: str  # as bot.toml names it
    encoding: Encoding
    wants_news: bool  # whether to `tell` it of a game's end

    def start(self, rules: Rules, clock: Clock) -> None: ...

    def ask(self, request: bytes) -> bytes: ...

    def tell(self, news: bytes) -> None: ...

    def hang_up(self) -> None:
        """End the call in progress. Any thread may do so."""

    def stop(self) -> None: ...
