"""What the referee and the programs in the sandbox say to each other. No bot can reach this channel."""

import json
from typing import Literal, NamedTuple

REFUSED = 3  # the compiler's exit status when the file is at fault
TRAPPED = 134  # as wasmtime's own command exits


class NewGame(NamedTuple):
    seed: int
    fuel_per_second: int
    memory: int


class Order(NamedTuple):
    """Run the bot until it prints or stops."""

    fuel_limit: int  # the most that it may have used by then, since the game began
    input: str = ""  # bytes, as Latin-1
    new_game: NewGame | None = None


Event = Literal["printed", "waits", "out-of-fuel", "ended", "too-large"]


class Report(NamedTuple):
    event: Event
    fuel: int = 0  # used since the game began
    memory: int = 0
    has_read: bool = True  # all of its input
    text: str = ""  # what it printed, as Latin-1, or the name of the trap that ended it
    exit_status: int = 0


def as_line(message: Order | Report) -> bytes:
    return json.dumps(message).encode() + b"\n"


def order_in(line: bytes) -> Order:
    fuel_limit, text, new_game = json.loads(line)
    return Order(fuel_limit, text, new_game and NewGame(*new_game))


def report_in(line: bytes) -> Report:
    return Report(*json.loads(line))
