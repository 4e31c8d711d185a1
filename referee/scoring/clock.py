"""Clock arithmetic. Times are whole microseconds, and are always given, never read."""

from dataclasses import dataclass
from typing import NamedTuple

from referee.base.units import SECOND


class Timing(NamedTuple):
    """What was measured for one move."""

    wall_us: int
    cpu_us: int  # of the bot's whole tree, with any that it used off turn
    host_us: int = 0  # the part of the wall time that the host or the referee is shown to have taken

    @property
    def charged_us(self) -> int:
        """Never less than the CPU time, or a bot could earn credit by queueing behind its own threads."""
        return max(self.wall_us - self.host_us, self.cpu_us)


@dataclass(frozen=True)
class Clock:
    """A time for each move, and a bank for each game that pays for overruns. With neither, time is free."""

    move_time_us: int = SECOND
    bank_us: int = 5 * SECOND
    start_time_us: int = 10 * SECOND

    def allowed_us(self, bank_left_us: int) -> int | None:
        """The most that the next move may be charged, or None if there is no clock."""
        if self.move_time_us == self.bank_us == 0:
            return None
        return self.move_time_us + bank_left_us

    def is_late(self, bank_left_us: int, charged_us: int) -> bool:
        allowed_us = self.allowed_us(bank_left_us)
        return allowed_us is not None and charged_us > allowed_us

    def bank_after(self, bank_left_us: int, charged_us: int) -> int:
        return max(0, bank_left_us - max(0, charged_us - self.move_time_us))


NO_CLOCK = Clock(move_time_us=0, bank_us=0)
