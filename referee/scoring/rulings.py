"""What an organiser may decide after a night. A ruling changes scores, and never who played whom."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import reduce

from referee.base.text import counted, quoted, suggestion
from referee.scoring.match_schedule import seating_of
from referee.scoring.series import GameResult, MisfitError, Reason, Series

MAX_REASON_LENGTH = 2_000


class Action(StrEnum):
    VOID = "void"  # the game is played again
    AWARD = "award"  # the game goes to `bot`
    DISQUALIFY = "disqualify"  # `bot` loses all its series


_SUBJECTS = {
    Action.VOID: ("series", "game"),
    Action.AWARD: ("series", "game", "bot"),
    Action.DISQUALIFY: ("bot",),
}


@dataclass(frozen=True)
class Ruling:
    action: Action
    reason: str
    series: str | None = None
    game: int | None = None
    bot: str | None = None

    def describe(self, bots: Sequence[str] = ()) -> str:
        """What was decided, without the reason. `bots` are those of its series."""
        if self.action == Action.DISQUALIFY:
            return f"{self.bot} is disqualified"
        outcome = "void" if self.action == Action.VOID else f"awarded to {self.bot}"
        between = f" ({' v '.join(bots)})" if bots else ""
        return f"Game {self.game} of {self.series}{between} is {outcome}"

    def check_form(self) -> None:
        """Raises MisfitError unless it has a reason, and names just what its action needs."""
        if not self.reason.strip():
            raise MisfitError("A ruling needs a reason, which is published with it")
        if len(self.reason) > MAX_REASON_LENGTH:
            raise MisfitError(f"A ruling's reason can have at most {MAX_REASON_LENGTH:,} characters")
        for subject in ("series", "game", "bot"):
            needed = subject in _SUBJECTS[self.action]
            if needed != (getattr(self, subject) is not None):
                raise MisfitError(
                    f"A ruling to {self.action} {'needs a' if needed else 'takes no'} {subject}"
                )

    def result_in(self, series: Series) -> GameResult:
        """What now stands for the game that is voided or awarded. Raises MisfitError if it makes no sense."""
        if series.is_wiped_out:
            raise MisfitError(
                f"{series.id} was decided by a disqualification, so its games count for nothing"
            )
        game = next((game for game in series.games if game.number == self.game), None)
        if game is None:
            raise MisfitError(
                f"{series.id} has no game {self.game}. It has {counted(len(series.games), 'game')}"
            )
        if self.bot is None:
            if game.reason is Reason.VOID:
                raise MisfitError(f"Game {self.game} of {series.id} is already void")
            return game.voided()
        if self.bot not in series.bots:
            raise MisfitError(
                f"{quoted(self.bot)} did not play in {series.id}", suggestion(self.bot, series.bots)
            )
        sides = [side for side, bot in enumerate(series.bots) if bot == self.bot]  # several, in an exam
        if game.winner in sides and not _awaits_a_ruling(series, game):
            raise MisfitError(f"{quoted(self.bot)} has already won game {self.game} of {series.id}")
        return reduce(GameResult.awarded_to, sides, game)


def _awaits_a_ruling(series: Series, game: GameResult) -> bool:
    """In an exam, a game that the house bot forfeited counts only once it is awarded."""
    if not series.pairing.games or game.reason is Reason.AWARDED:
        return False
    seating = seating_of(game.number, len(series.bots))
    return any(game.is_forfeit_by(side) for side, is_house in enumerate(seating) if is_house)
