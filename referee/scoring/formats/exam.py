"""The exam: everyone plays a match against each house bot, all on the same deals, and entrants do not meet.

At a larger table the house bot has all the other seats.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from referee.scoring.formats.scheduler import Draw, Scheduler
from referee.scoring.match_schedule import fixed_batches, seating_of
from referee.scoring.series import NextGame, Pairing, Reason, Series
from referee.scoring.standings import Played, Standing, rank, tally

EXAM_STAGE = "exam"
USUAL_GAMES = 200
MAX_GAMES = 10_000  # against each house bot
MAX_GAMES_IN_ALL = 2_000_000  # whose record takes a quarter of its limit


@dataclass(frozen=True)
class Exam(Scheduler):
    house: Sequence[str]
    games: int
    sides: int

    def series_count(self, entrants: int) -> int:
        return (entrants - len(self.house)) * len(self.house) * len(fixed_batches(self.games, self.sides))

    def draw(self, results: Played) -> Draw | None:
        """Everyone plays a round before anyone plays the next, so a slow hour of the host's is shared."""
        if results.series:
            return None
        examined = [bot for bot in results.entrants if bot not in self.house]
        rounds = product(self.house, fixed_batches(self.games, self.sides))
        return Draw(
            [
                Pairing(EXAM_STAGE, number, 1, board, self._table(bot, yardstick, games[0]), games)
                for number, (yardstick, games) in enumerate(rounds, start=1)
                for board, bot in enumerate(examined, start=1)
            ]
        )

    def standings(self, results: Played) -> list[Standing]:
        """They are public, so they rank nobody."""
        rows = [row for row in tally(results) if row.bot not in self.house]
        return rank(rows, {row.bot: (0,) for row in rows})

    def _table(self, bot: str, yardstick: str, game: int) -> tuple[str, ...]:
        return tuple(yardstick if other else bot for other in seating_of(game, self.sides))


@dataclass(frozen=True, slots=True)
class ExamSeries(Series):
    """A batch of a match. Every game is played whatever the score, so a failed start costs only its own."""

    @property
    def numbers(self) -> range:
        return self.pairing.games

    @property
    def score(self) -> tuple[int, ...]:
        return tuple(0 if side in self.disqualified else won for side, won in enumerate(self._points_won()))

    def next_game(self) -> NextGame | None:
        if self.is_wiped_out:
            return None
        games = self.games
        for game in games:
            if game.reason is Reason.VOID:
                return NextGame(game.number, game.attempt + 1, None)
        return NextGame(self.numbers[len(games)], 1, None) if len(games) < len(self.numbers) else None

    def _absent(self) -> tuple[int, ...]:
        return self.disqualified
