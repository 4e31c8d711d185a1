"""How a game ended, and runs of games at one table: a series, played to a score, or a match's batch."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

from referee.base.errors import InputError
from referee.durak.seating import alone_in, places_by

GAMES_PER_POINT = 4
"""Draws could go on for ever, so a series ends after this many games for each point that it is played to."""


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

    def voided(self) -> GameResult:
        return GameResult(self.number, self.attempt, self.dealer, None, Reason.VOID)

    def awarded_to(self, side: int) -> GameResult:
        """The others keep their order."""
        return self._replace(
            winner=side,
            reason=Reason.AWARDED,
            places=places_by([0 if each == side else place for each, place in enumerate(self.places)]),
            forfeiters=tuple(each for each in self.forfeiters if each != side),
        )


@lru_cache(maxsize=2**14)
def _shared(result: GameResult) -> GameResult:
    """A night keeps every game's result, and few of them differ."""
    return result


class NextGame(NamedTuple):
    number: int
    attempt: int
    dealer: int | None  # None: the players cut, and the lowest trump opens


def is_decided(score: Sequence[int], points: int) -> bool:
    """Two sides can be level at `points` only through a ruling, and then the series stays tied."""
    return max(score) >= points and (len(score) == 2 or score.count(max(score)) == 1)


@dataclass(frozen=True, slots=True)
class Pairing:
    """A place in a night's schedule. The bots keep these seats for the whole series."""

    stage: str
    round: int  # from 1, counting on through the legs of a stage
    leg: int
    board: int  # from 1 within a round
    bots: tuple[str, ...]  # by side
    games: range = range(0)  # only in an exam: the numbers that its games have in their match

    @property
    def id(self) -> str:
        """Also the name of the series' folder, so it holds no text of a user's."""
        return f"{self.stage}-{self.round}-{self.board}"


@dataclass(frozen=True, slots=True)
class Series:
    """Games until one side alone leads with at least `points` (rule 10)."""

    pairing: Pairing
    points: int
    history: tuple[GameResult, ...] = ()  # every attempt and ruling in order; a game's last entry stands
    disqualified: tuple[int, ...] = ()  # sides
    point: Point = Point.FIRST_OUT
    teams: bool = False
    places_break_ties: bool = True  # false in a night that was planned before format 3

    @property
    def id(self) -> str:
        return self.pairing.id

    @property
    def bots(self) -> tuple[str, ...]:
        return self.pairing.bots

    @property
    def max_games(self) -> int:
        return GAMES_PER_POINT * self.points

    @property
    def numbers(self) -> range:
        """Of the games that it may come to."""
        return range(1, self.max_games + 1)

    @property
    def games(self) -> list[GameResult]:
        """The result that stands for each game, by number. A void one is yet to be played again."""
        return list({game.number: game for game in self.history}.values())

    @property
    def score(self) -> tuple[int, ...]:
        """A walkover gives the winner all its points, and a disqualification wipes out those played for."""
        score, absent = self._points_won(), self._absent()
        if not absent:
            return tuple(score)
        kept = [0 if side in self.disqualified else points for side, points in enumerate(score)]
        if len(absent) < len(score) - 1:
            return tuple(kept)
        return tuple(points if side in absent else self.points for side, points in enumerate(kept))

    @property
    def places(self) -> tuple[int, ...]:
        """By side: on points, and then on the places in its games. The absent and disqualified come last."""
        absent = self._absent()
        places = places_by(
            [math.inf if side in absent else -points for side, points in enumerate(self.score)]
        )
        if not self.places_break_ties or len(places) == 2 or len(set(places)) == len(places):
            return places
        games = [shared_evenly(game.places) for game in self.games if game.places]
        sums = [0 if side in absent else sum(game[side] for game in games) for side in range(len(places))]
        keys = list(zip(places, sums, strict=True))
        return tuple(1 + sum(other < key for other in keys) for key in keys)

    @property
    def games_scored(self) -> int:
        """The games that gave anybody a point, with those of a walkover."""
        if self.point is Point.FIRST_OUT:
            return sum(self.score)
        return max(sum(bool(game.scorers(self.point)) for game in self.games), *self.score)

    @property
    def is_over(self) -> bool:
        return self.next_game() is None

    @property
    def all_lost(self) -> bool:
        """No bot started, or all are disqualified."""
        return len(self._absent()) == len(self.bots)

    @property
    def is_wiped_out(self) -> bool:
        """Disqualifications have left nobody an opponent, so its games count for nothing."""
        return len(self.disqualified) >= len(self.bots) - 1

    @property
    def winner(self) -> int | None:
        """The winning side. None while the series goes on, if the lead is shared, or if all lost."""
        return alone_in(1, self.places) if self.is_over else None

    def next_game(self) -> NextGame | None:
        if self.is_wiped_out:
            return None
        games = self.games
        if not games:
            return NextGame(1, 1, None)
        for game in games:
            if game.reason is Reason.VOID:
                return NextGame(game.number, game.attempt + 1, game.dealer if game.number > 1 else None)
        has_no_start = any(game.reason is Reason.NO_START for game in games)
        if has_no_start or is_decided(self._points_won(), self.points) or len(games) >= self.max_games:
            return None
        return NextGame(games[-1].number + 1, 1, self._dealer_after(games[-1]))

    def after(self, result: GameResult) -> Series:
        return replace(self, history=(*self.history, _shared(result)))

    def without(self, bot: str) -> Series:
        """With `bot` disqualified."""
        sides = (side for side, name in enumerate(self.bots) if name == bot)
        return replace(self, disqualified=(*self.disqualified, *sides))

    def _dealer_after(self, game: GameResult) -> int:
        """The durak deals (rule 2): in teams, its seat that comes next. With none, the deal passes left."""
        sides = len(self.bots)
        seats, durak = 2 * sides if self.teams else sides, game.durak_among(sides)
        clockwise = ((game.dealer + step) % seats for step in range(1, seats + 1))
        return next(seat for seat in clockwise if durak in (None, seat % sides))

    def _points_won(self) -> list[int]:
        score = [0] * len(self.bots)
        for game in self.games:
            for side in game.scorers(self.point):
                score[side] += 1
        return score

    def _absent(self) -> tuple[int, ...]:
        """The sides that lose the series whatever they scored."""
        no_start = next((game for game in self.games if game.reason is Reason.NO_START), None)
        # Played games stand: after a ruling, a bot can fail to start in a series that it has won anyway.
        if self.is_wiped_out or no_start is None or is_decided(self._points_won(), self.points):
            return self.disqualified
        sides = range(len(self.bots))
        return tuple(side for side in sides if side in self.disqualified or no_start.is_forfeit_by(side))


@dataclass(frozen=True, slots=True)
class Batch:
    """Games of a match. Each stands alone, and begins as a series does: with a cut."""

    id: str
    numbers: range  # the games that are still to be played
    attempt: int = 1  # at the first of them

    def next_game(self) -> NextGame | None:
        return NextGame(self.numbers[0], self.attempt, None) if self.numbers else None

    def after(self, result: GameResult) -> Batch:
        if result.reason is Reason.VOID:
            return replace(self, attempt=self.attempt + 1)
        return Batch(self.id, range(0) if result.reason is Reason.NO_START else self.numbers[1:])


Run = Series | Batch
