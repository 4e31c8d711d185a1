"""How a game ended, and the error for whatever cannot be scored."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from referee.base.errors import InputError
from referee.durak.seating import alone_in, places_by


class MisfitError(InputError):
    """A format that does not fit its entrants, or a ruling that does not fit its night."""

    def __init__(self, words: str, hint: str = "") -> None:
        self.args = words, hint
        self.clause = f"{words}. {hint.removesuffix('.')}" if hint else words  # to cite in a sentence

    def __str__(self) -> str:
        return "{}. {}".format(*self.args).rstrip()


class Reason(StrEnum):
    PLAYED_OUT = "played-out"
    DRAW = "draw"
    TIMEOUT = "timeout"
    ILLEGAL_MOVE = "illegal-move"
    BAD_REPLY = "bad-reply"
    CRASH = "crash"
    MEMORY = "memory"
    OVER_LIMIT = "over-limit"
    NO_START = "no-start"
    VOID = "void"
    AWARDED = "awarded"
    STALEMATE = "stalemate"

    @property
    def is_forfeit(self) -> bool:
        """Lost by a bot's fault."""
        return self not in _NOBODY_AT_FAULT


_NOBODY_AT_FAULT = {Reason.PLAYED_OUT, Reason.DRAW, Reason.VOID, Reason.AWARDED, Reason.STALEMATE}


class Point(StrEnum):
    """Who gets a point for a game. Between two sides they are the same."""

    FIRST_OUT = "first-out"
    NOT_LAST = "not-last"


def shared_evenly(places: Sequence[int]) -> list[float]:
    """Two who share the first place have 1.5 each, so that a draw gains nobody anything."""
    return [place + (places.count(place) - 1) / 2 for place in places]


class GameResult(NamedTuple):
    """All that scoring needs to know about one attempt at a game. `dealer` is a seat, and `winner` a side."""

    number: int
    attempt: int
    dealer: int
    winner: int | None
    reason: Reason
    # These two only among more than two sides. Between two, the winner and the reason tell them.
    places: tuple[int, ...] = ()
    forfeiters: tuple[int, ...] = ()

    def is_forfeit_by(self, side: int) -> bool:
        return side in self.forfeiters if self.places else self.reason.is_forfeit and self.winner != side

    @property
    def has_forfeit(self) -> bool:
        return self.reason.is_forfeit or bool(self.forfeiters)

    def places_among(self, sides: int) -> tuple[int, ...]:
        return self.places or places_by([side != self.winner for side in range(sides)])

    def durak_among(self, sides: int) -> int | None:
        return alone_in(sides, self.places_among(sides))

    def scorers(self, point: Point) -> tuple[int, ...]:
        """The sides that get a point. Forfeiters who share the last place cost the others none."""
        if point is Point.FIRST_OUT or not self.places:
            return () if self.winner is None else (self.winner,)
        sides = len(self.places)
        if not self.forfeiters and self.durak_among(sides) is None:
            return ()
        return tuple(side for side in range(sides) if self.places[side] < max(self.places))

    def voided(self) -> "GameResult":
        return GameResult(self.number, self.attempt, self.dealer, None, Reason.VOID)

    def awarded_to(self, side: int) -> "GameResult":
        """The others keep their order."""
        return self._replace(
            winner=side,
            reason=Reason.AWARDED,
            places=places_by([0 if each == side else place for each, place in enumerate(self.places)]),
            forfeiters=tuple(each for each in self.forfeiters if each != side),
        )


class NextGame(NamedTuple):
    number: int
    attempt: int
    dealer: int | None  # None: the players cut, and the lowest trump opens
