"""How long to think about one move."""

import time

from referee.sdk import Request

# Effort is counted in positions, so that the same request gets the same move. The time is only a guard.
POSITIONS_PER_MS = 150
MOST_MS = 100  # whatever the clock allows, so that the bot is a steady yardstick
# What the guard leaves for the call itself, and for a slow moment.
SPARE_SHARE = 0.2
SPARE_MS = 5


class Budget:
    def __init__(self, request: Request) -> None:
        move_ms, bank_ms = request.move_time_us / 1000, request.bank_us / 1000
        allowed_ms = move_ms + bank_ms / 50 if move_ms or bank_ms else float("inf")
        self._deadline = time.monotonic() + (allowed_ms * (1 - SPARE_SHARE) - SPARE_MS) / 1000
        self._positions = POSITIONS_PER_MS * min(move_ms or allowed_ms, MOST_MS)
        self._used = 0

    def spend(self, positions: int) -> None:
        self._used += positions

    def has_used(self, share: float) -> bool:
        return self._used >= share * self._positions or time.monotonic() >= self._deadline
