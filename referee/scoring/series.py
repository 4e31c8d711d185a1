"""Runs of games between two bots: a series, which is played to a score, and a batch of a match."""

from __future__ import annotations

from dataclasses import dataclass, replace

from referee.scoring.results import GameResult, NextGame, Reason

GAMES_PER_POINT = 4
"""Draws could go on for ever, so a series ends after this many games for each point that it is played to."""


@dataclass(frozen=True, slots=True)
class Pairing:
    """A place in a night's schedule. The bots keep these seats for the whole series."""

    stage: str
    round: int  # from 1, counting on through the legs of a stage
    leg: int
    board: int  # from 1 within a round
    bots: tuple[str, str]

    @property
    def id(self) -> str:
        """Also the name of the series' folder, so it holds no text of a user's."""
        return f"{self.stage}-{self.round}-{self.board}"


@dataclass(frozen=True, slots=True)
class Series:
    """Games until one bot has `points` (rule 10)."""

    pairing: Pairing
    points: int
    history: tuple[GameResult, ...] = ()  # every attempt and ruling in order; a game's last entry stands
    disqualified: tuple[int, ...] = ()  # seats

    @property
    def id(self) -> str:
        return self.pairing.id

    @property
    def bots(self) -> tuple[str, str]:
        return self.pairing.bots

    @property
    def max_games(self) -> int:
        return GAMES_PER_POINT * self.points

    @property
    def games(self) -> list[GameResult]:
        """The result that stands for each game, by number. A void one is yet to be played again."""
        return list({game.number: game for game in self.history}.values())

    @property
    def score(self) -> tuple[int, int]:
        """A walkover gives the winner all its points, and a disqualification wipes out those played for."""
        score = [0, 0] if self.disqualified else self._games_won()
        if len(absent := self._absent()) == 1:
            score[1 - absent[0]] = self.points
        return score[0], score[1]

    @property
    def is_over(self) -> bool:
        return self.next_game() is None

    @property
    def both_lost(self) -> bool:
        """Neither bot started, or both are disqualified."""
        return len(self._absent()) == 2

    @property
    def winner(self) -> int | None:
        """The winning seat. None while the series goes on, if it is tied, or if both lost."""
        first, second = self.score
        if first == second or self.both_lost or not self.is_over:
            return None
        return 0 if first > second else 1

    def next_game(self) -> NextGame | None:
        if self.disqualified:
            return None
        games = self.games
        if not games:
            return NextGame(1, 1, None)
        for game in games:
            if game.reason is Reason.VOID:
                return NextGame(game.number, game.attempt + 1, game.dealer if game.number > 1 else None)
        if self._absent() or max(self._games_won()) >= self.points or len(games) >= self.max_games:
            return None
        last = games[-1]
        # The loser deals (rule 2). After a draw the deal alternates.
        return NextGame(last.number + 1, 1, 1 - (last.dealer if last.winner is None else last.winner))

    def after(self, result: GameResult) -> Series:
        return replace(self, history=(*self.history, result))

    def without(self, bot: str) -> Series:
        """With `bot` disqualified."""
        return replace(self, disqualified=(*self.disqualified, self.bots.index(bot)))

    def _games_won(self) -> list[int]:
        winners = [game.winner for game in self.games]
        return [winners.count(0), winners.count(1)]

    def _absent(self) -> tuple[int, ...]:
        """The seats that lose the series without playing it out."""
        if self.disqualified:
            return self.disqualified
        no_start = next((game for game in self.games if game.reason is Reason.NO_START), None)
        # Played games stand: after a ruling, a bot can fail to start in a series that it has won anyway.
        if no_start is None or max(self._games_won()) >= self.points:
            return ()
        return (0, 1) if no_start.winner is None else (1 - no_start.winner,)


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
