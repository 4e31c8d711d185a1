"""What a scoreboard asks of a format."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from referee.scoring.series import Pairing
from referee.scoring.standings import Bye, Played, Standing, break_ties, tally


class Draw(NamedTuple):
    """Series that can all be played at once."""

    pairings: Sequence[Pairing]
    byes: Sequence[Bye] = ()


class Scheduler(Protocol):
    def series_count(self, entrants: int) -> int:
        """How many series the whole night has."""

    def draw(self, results: Played) -> Draw | None:
        """What comes next, or None at the end. Asked only when every series in `results` is over."""

    def standings(self, results: Played) -> list[Standing]:
        """By series won, unless the format has an order of its own."""
        rows = tally(results)
        return break_ties(rows, {row.bot: (row.total,) for row in rows}, results.series)


def rounds_drawn(results: Played) -> int:
    return results.series[-1].pairing.round if results.series else 0
