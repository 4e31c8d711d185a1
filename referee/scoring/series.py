"""Runs of games at one table: a series, which is played to a score, and a batch of a match."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from referee.durak.seating import alone_in, places_by
from referee.scoring.results import GameResult, NextGame, Point, Reason, shared_evenly

GAMES_PER_POINT = 4
"""Draws could go on for ever, so a series ends after this many games for each point that it is played to."""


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
        return replace(self, history=(*self.history, result))

    def without(self, bot: str) -> Series:
        """With `bot` disqualified."""
        return replace(self, disqualified=(*self.disqualified, self.bots.index(bot)))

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
