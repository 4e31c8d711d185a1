"""How much to think about one move.

Effort is counted in positions, and follows from the move time alone. A look at the time or at the bank would
let a busy host change the bot's moves, and it would be no yardstick.
"""

from referee.sdk import Request

POSITIONS_PER_MS = 10  # about a tenth of what a core can do, so that a far slower host is still in time
SPARE_MS = 5  # for the call itself
MOST_POSITIONS = 2000  # also with no move time. An exam plays this bot many thousands of games


class Budget:
    def __init__(self, request: Request) -> None:
        allowed = POSITIONS_PER_MS * (request.move_time_us // 1000 - SPARE_MS)
        self._positions = min(allowed, MOST_POSITIONS) if request.move_time_us else MOST_POSITIONS
        self.left = self._positions

    def spend(self, positions: int) -> None:
        self.left -= positions

    def has_used(self, share: float) -> bool:
        return self.left <= (1 - share) * self._positions
