"""The format that an organiser chooses, and whether it fits the field."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from referee.base.since import Format5
from referee.base.text import counted, quoted, suggestion
from referee.scoring.formats.exam import MAX_GAMES, MAX_GAMES_IN_ALL, Exam
from referee.scoring.formats.gauntlet import Gauntlet, WithHouse
from referee.scoring.formats.knockout import Knockout, PlayOff
from referee.scoring.formats.larger_tables import MOST_IN_ROUND_ROBIN, LargerRoundRobin, LargerSwiss
from referee.scoring.formats.round_robin import RoundRobin
from referee.scoring.formats.scheduler import Scheduler
from referee.scoring.formats.swiss import MAX_ROUNDS, Swiss, most_rounds, usual_rounds
from referee.scoring.series import MisfitError

MAX_SERIES = 1_000_000
"""Twice a round robin of 1,000 bots."""


class FormatKind(StrEnum):
    ROUND_ROBIN = "round-robin"
    SWISS = "swiss"
    KNOCKOUT = "knockout"
    GAUNTLET = "gauntlet"
    EXAM = "exam"


_KINDS_BY_SETTING = {
    "legs": (FormatKind.ROUND_ROBIN, FormatKind.GAUNTLET),
    "rounds": (FormatKind.SWISS,),
    "play_off": (FormatKind.ROUND_ROBIN, FormatKind.SWISS),
    "challenger": (FormatKind.GAUNTLET,),
    "games": (FormatKind.EXAM,),
}


@dataclass(frozen=True)
class Format:
    kind: FormatKind = FormatKind.ROUND_ROBIN
    legs: int = 1
    rounds: int | None = None  # None: as many as the field needs
    play_off: int = 0  # how many of the best go on to a knockout
    challenger: str | None = None
    games: Format5[int | None] = None  # of an exam, against each house bot

    @property
    def is_exam(self) -> bool:
        return self.kind == FormatKind.EXAM

    def scheduler(self, entrants: Sequence[str], sides: int = 2, house: Sequence[str] = ()) -> Scheduler:
        """Raises MisfitError if these bots cannot play this format at tables of so many sides.

        `house` are those of the entrants that are yardsticks.
        """
        yardsticks = set(house)
        field = [bot for bot in entrants if bot not in yardsticks]
        besides = " besides the house bots" if house else ""
        if len(field) < 2 and not self.is_exam:
            raise MisfitError(f"A night needs at least 2 bots{besides}, and has {len(field)}. Submit another")
        if len(set(entrants)) < len(entrants) or not all(entrants):
            raise MisfitError("Each of a night's entrants needs a name of its own")
        self._check_settings()
        if self.is_exam:
            return self._exam(len(field), house, sides)
        if self.challenger in yardsticks:
            raise MisfitError(f"{quoted(str(self.challenger))} is a house bot. Name another challenger")
        if sides > 2:
            self._check_larger_tables(len(field), sides, besides)
        scheduler = self._first_stage(field, sides)
        if self.play_off:
            scheduler = PlayOff(scheduler, self.play_off)
        if house:
            scheduler = WithHouse(scheduler, house)
        if (count := scheduler.series_count(len(entrants))) > MAX_SERIES:
            raise MisfitError(
                f"This night would have {count:,} series, and the limit is {MAX_SERIES:,}. "
                "Play fewer legs, or the swiss format"
            )
        return scheduler

    def _check_settings(self) -> None:
        for setting, kinds in _KINDS_BY_SETTING.items():
            if self.kind not in kinds and getattr(self, setting) != getattr(Format, setting):
                raise MisfitError(
                    f"The {self.kind} format has no `{setting}`. Leave it out, or play {' or '.join(kinds)}"
                )
        if self.legs < 1:
            raise MisfitError(f"`legs` is {self.legs}, and must be at least 1")
        if self.play_off < 0 or self.play_off == 1:
            raise MisfitError(f"`play_off` is {self.play_off}. Give 2 or more bots, or 0 for no play-off")

    def _exam(self, examined: int, house: Sequence[str], sides: int) -> Exam:
        if not house:
            raise MisfitError("An exam needs a house bot. Enter one with `referee submit greedy --house`")
        if not examined:
            raise MisfitError("An exam needs a bot besides the house bots. Submit one")
        if self.games is None or not 1 <= self.games <= MAX_GAMES:
            raise MisfitError(f"An exam has from 1 to {MAX_GAMES:,} `games` against each house bot")
        if (games := examined * len(house) * self.games) > MAX_GAMES_IN_ALL:
            raise MisfitError(
                f"This exam would have {games:,} games, and the limit is {MAX_GAMES_IN_ALL:,}. "
                "Lower `games` under [exam], or examine a part of the class with --only"
            )
        return Exam(house, self.games, sides)

    def _check_larger_tables(self, entrants: int, sides: int, besides: str) -> None:
        if self.kind == FormatKind.KNOCKOUT or self.play_off:
            what, remedy = ("play-off", "Leave it out") if self.play_off else (self.kind, "Play a swiss")
            raise MisfitError(
                f"A {what} needs two sides at a table, and these rules have {sides}. "
                f"{remedy}, or set players = 2 or teams = true"
            )
        if entrants < sides:
            raise MisfitError(
                f"A table of {sides} needs {sides} bots{besides}, and the night has {entrants}. "
                f"Submit more, or set players = {entrants}"
            )
        if self.kind == FormatKind.ROUND_ROBIN and entrants > MOST_IN_ROUND_ROBIN:
            raise MisfitError(f"A round robin seats at most {MOST_IN_ROUND_ROBIN:,} bots. Play a swiss")

    def _first_stage(self, entrants: Sequence[str], sides: int) -> Scheduler:
        match FormatKind(self.kind):
            case FormatKind.ROUND_ROBIN:
                return RoundRobin(self.legs) if sides == 2 else LargerRoundRobin(self.legs, sides)
            case FormatKind.SWISS:
                rounds = self._swiss_rounds(len(entrants), sides)
                return Swiss(rounds) if sides == 2 else LargerSwiss(rounds, sides)
            case FormatKind.KNOCKOUT:
                return Knockout()
            case _:
                return Gauntlet(self._challenger_among(entrants), self.legs, sides)

    def _swiss_rounds(self, entrants: int, sides: int) -> int:
        rounds = usual_rounds(entrants) if self.rounds is None else self.rounds
        if sides > 2 and not 1 <= rounds <= MAX_ROUNDS:
            raise MisfitError(f"`rounds` is {rounds}. Give 1 to {MAX_ROUNDS}, or play a round robin")
        if sides == 2 and not 1 <= rounds <= (most := most_rounds(entrants)):
            raise MisfitError(
                f"`rounds` is {rounds}, but {entrants:,} bots can be sure of new opponents for only "
                f"{counted(most, 'round')}. Give 1 to {most}, or play a round robin"
            )
        return rounds

    def _challenger_among(self, entrants: Sequence[str]) -> str:
        if self.challenger is None:
            raise MisfitError("A gauntlet needs a `challenger`: the bot that plays all the others")
        if self.challenger not in entrants:
            raise MisfitError(
                f"The challenger {quoted(self.challenger)} is not an entrant",
                suggestion(self.challenger, entrants),
            )
        return self.challenger
