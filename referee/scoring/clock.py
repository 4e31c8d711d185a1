"""Clock arithmetic. Times are whole microseconds, and are always given, never read."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from referee.base.since import Format2
from referee.base.timing import Timing as Timing
from referee.base.units import SECOND

USUAL_FUEL_PER_SECOND = 10**9
FUEL_RATES = range(10**6, 10**11 + 1)


class Meter(StrEnum):
    """What a bot is charged for."""

    TIME = "time"
    FUEL = "fuel"  # the WebAssembly instructions that it ran


@dataclass(frozen=True)
class Clock:
    """A time for each move, and a bank for each game that pays for overruns. With neither, time is free."""

    move_time_us: int = SECOND
    bank_us: int = 5 * SECOND
    start_time_us: int = 10 * SECOND
    meter: Format2[Meter] = Meter.TIME
    fuel_per_second: Format2[int] = 0  # stated under fuel, and only then

    def __post_init__(self) -> None:
        object.__setattr__(self, "meter", Meter(self.meter))
        if self.fuel_per_second not in (FUEL_RATES if self.is_fuel else (0,)):
            rates = f"from {FUEL_RATES[0]:,} to {FUEL_RATES[-1]:,}"
            raise ValueError(f"fuel_per_second goes with the meter fuel, and is then {rates}")

    @property
    def is_fuel(self) -> bool:
        return self.meter == Meter.FUEL

    def fuel_for(self, time_us: int) -> int:
        """The most fuel that is charged no more than this."""
        return time_us * self.fuel_per_second // SECOND

    def time_for(self, fuel: int) -> int:
        return -(-fuel * SECOND // self.fuel_per_second)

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


class Banks(NamedTuple):
    """Every seat's time at one point of a game. Table, verifier and viewer all keep time with this."""

    clock: Clock
    left_us: tuple[int, ...]

    @staticmethod
    def full(clock: Clock, seats: int) -> "Banks":
        return Banks(clock, (clock.bank_us,) * seats)

    def allowed_us(self, seat: int) -> int | None:
        return self.clock.allowed_us(self.left_us[seat])

    def is_late(self, seat: int, charged_us: int) -> bool:
        return self.clock.is_late(self.left_us[seat], charged_us)

    def after(self, seat: int, charged_us: int) -> "Banks":
        clock, left_us = self
        if charged_us <= clock.move_time_us:
            return self
        own_us = clock.bank_after(left_us[seat], charged_us)
        return Banks(clock, (*left_us[:seat], own_us, *left_us[seat + 1 :]))
