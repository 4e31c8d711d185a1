"""The format that an organiser chooses, and whether it fits the field."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from referee.base.errors import InputError
from referee.base.text import counted, quoted, suggestion
from referee.scoring.formats.gauntlet import Gauntlet
from referee.scoring.formats.knockout import Knockout, PlayOff
from referee.scoring.formats.round_robin import RoundRobin
from referee.scoring.formats.scheduler import Scheduler
from referee.scoring.formats.swiss import Swiss, most_rounds, usual_rounds

MAX_SERIES = 1_000_000
"""Twice a round robin of 1,000 bots."""


class FormatKind(StrEnum):
    ROUND_ROBIN = "round-robin"
    SWISS = "swiss"
    KNOCKOUT = "knockout"
    GAUNTLET = "gauntlet"


_KINDS_BY_SETTING = {
    "legs": (FormatKind.ROUND_ROBIN, FormatKind.GAUNTLET),
    "rounds": (FormatKind.SWISS,),
    "play_off": (FormatKind.ROUND_ROBIN, FormatKind.SWISS),
    "challenger": (FormatKind.GAUNTLET,),
}


@dataclass(frozen=True)
class Format:
    kind: FormatKind = FormatKind.ROUND_ROBIN
    legs: int = 1
    rounds: int | None = None  # None: as many as the field needs
    play_off: int = 0  # how many of the best go on to a knockout
    challenger: str | None = None

    def scheduler(self, entrants: Sequence[str]) -> Scheduler:
        """Raises InputError if these bots cannot play this format."""
        if len(entrants) < 2:
            raise InputError(f"A night needs at least 2 bots, and has {len(entrants)}. Submit another.")
        if len(set(entrants)) < len(entrants) or not all(entrants):
            raise InputError("Each of a night's entrants needs a name of its own.")
        self._check_settings()
        scheduler = self._first_stage(entrants)
        if self.play_off:
            scheduler = PlayOff(scheduler, self.play_off)
        if (count := scheduler.series_count(len(entrants))) > MAX_SERIES:
            raise InputError(
                f"This night would have {count:,} series, and the limit is {MAX_SERIES:,}. "
                "Play fewer legs, or the swiss format."
            )
        return scheduler

    def _check_settings(self) -> None:
        for setting, kinds in _KINDS_BY_SETTING.items():
            if self.kind not in kinds and getattr(self, setting) != getattr(Format, setting):
                raise InputError(
                    f"The {self.kind} format has no `{setting}`. Leave it out, or play {' or '.join(kinds)}."
                )
        if self.legs < 1:
            raise InputError(f"`legs` is {self.legs}, and must be at least 1.")
        if self.play_off < 0 or self.play_off == 1:
            raise InputError(f"`play_off` is {self.play_off}. Give 2 or more bots, or 0 for no play-off.")

    def _first_stage(self, entrants: Sequence[str]) -> Scheduler:
        match FormatKind(self.kind):
            case FormatKind.ROUND_ROBIN:
                return RoundRobin(self.legs)
            case FormatKind.SWISS:
                return Swiss(self._swiss_rounds(len(entrants)))
            case FormatKind.KNOCKOUT:
                return Knockout()
            case FormatKind.GAUNTLET:
                return Gauntlet(self._challenger_among(entrants), self.legs)

    def _swiss_rounds(self, entrants: int) -> int:
        rounds = usual_rounds(entrants) if self.rounds is None else self.rounds
        if not 1 <= rounds <= (most := most_rounds(entrants)):
            raise InputError(
                f"`rounds` is {rounds}, but {entrants:,} bots can be sure of new opponents for only "
                f"{counted(most, 'round')}. Give 1 to {most}, or play a round robin."
            )
        return rounds

    def _challenger_among(self, entrants: Sequence[str]) -> str:
        if self.challenger is None:
            raise InputError("A gauntlet needs a `challenger`: the bot that plays all the others.")
        if self.challenger not in entrants:
            raise InputError(
                f"The challenger {quoted(self.challenger)} is not an entrant. "
                + suggestion(self.challenger, entrants)
            )
        return self.challenger
