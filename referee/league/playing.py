"""Plays whatever a night has left to play. A new night, a resumed one and a ruling's games are all this."""

import shutil
import sqlite3
import time
from collections import Counter, deque
from collections.abc import Callable
from typing import NamedTuple

from referee.base.errors import InputError, is_disk_full
from referee.base.files import DRAFTS
from referee.base.limits import MIB
from referee.league.folder import League
from referee.league.index import index_progress
from referee.league.night import Night
from referee.league.rows import Rows, game_rows
from referee.records.history import attempts
from referee.records.layout import log_path
from referee.records.replay import save_game
from referee.records.seal import public_key
from referee.runner.coordinator import LogAllowance, blame_full_disk, interrupted_games, play_jobs
from referee.runner.venue import Venue
from referee.scoring.seeds import series_seeds
from referee.scoring.series import Series
from referee.table.game import PlayedGame
from referee.table.job import Job

_SECONDS_BETWEEN_INDEXING = 0.25
_MOST_TIME_ON_INDEXING = 0.01  # the standings of a large field take a while


class Progress(NamedTuple):
    series_over: int
    series_expected: int
    series_played: int  # these two count from when this command began
    games_played: int
    seconds: float

    @property
    def seconds_left(self) -> float | None:
        if not self.series_played:
            return None
        return self.seconds / self.series_played * (self.series_expected - self.series_over)


OnProgress = Callable[[Progress], None]


class NightInPlay:
    """One stretch of play in a night. The caller holds the night lock, and the index is up to date."""

    def __init__(self, league: League, db: sqlite3.Connection, night: Night) -> None:
        self._league, self._db, self._night = league, db, night
        self._key = league.vault.key()
        if public_key(self._key) != night.key:
            raise InputError(
                f"Night {night.id} was signed with another key than the league has. Restore that key."
            )
        plan = night.plan
        secret = (
            bytes.fromhex(night.record.record.secret)
            if night.record
            else league.vault.secret_behind(plan.commitment)
        )
        self._night_key = plan.night_key(secret)
        self._entrants = {entrant.name: entrant for entrant in plan.entrants}
        self._waiting = deque(series.id for series in night.scoreboard.open_series())
        self._playing: set[str] = set()
        self._unindexed_games: list[Rows] = []
        self._unindexed_series: dict[str, None] = {}  # a set that keeps the schedule's order
        self._index_due = 0.0

    def settle_interrupted_games(self) -> None:
        """Seal what the tables had written when the night stopped, and clear away the rest."""
        folder, series = self._night.folder, self._night.scoreboard.series
        for series_id in list(self._waiting):
            for game in interrupted_games(self._job(series[series_id]), folder):
                self._keep(game)
        for pattern in ("*/*.partial", f"*/{DRAFTS}", DRAFTS):
            for leftover in folder.glob(pattern):
                leftover.unlink()
        self._index()

    def play(self, venue: Venue, on_progress: OnProgress) -> None:
        try:
            self._play(venue, on_progress)
        except Exception as error:
            # SQLite reports some writes to a full disk only as "disk I/O error".
            if is_disk_full(error) or shutil.disk_usage(self._night.folder).free < MIB:
                blame_full_disk(self._night.folder)
            raise

    def _play(self, venue: Venue, on_progress: OnProgress) -> None:
        night, plan, scoreboard = self._night, self._night.plan, self._night.scoreboard
        over_before, began = scoreboard.finished_series, time.monotonic()
        on_progress(Progress(over_before, scoreboard.expected_series, 0, 0, 0.0))
        logs = LogAllowance(self._log_sizes())
        with venue.open_tables(self._league.store, plan.entrants, plan.conditions, night.folder) as tables:
            for games, game in enumerate(play_jobs(self._next_job, tables, night.folder, logs), 1):
                self._keep(game)
                if time.monotonic() >= self._index_due:
                    self._index()
                over, seconds = scoreboard.finished_series, time.monotonic() - began
                on_progress(Progress(over, scoreboard.expected_series, over - over_before, games, seconds))
        self._index()

    def _log_sizes(self) -> Counter[str]:
        """By bot, of the games that were played before this stretch."""
        night, sizes = self._night, Counter[str]()
        for game in attempts(night.scoreboard.series.values(), night.rulings):
            for side, name in enumerate(game.series.bots):
                for seat in night.plan.conditions.rules.seats_of(side):
                    if (log := log_path(night.folder / game.replay, seat)).is_file():
                        sizes[name] += log.stat().st_size
        return sizes

    def _next_job(self) -> Job | None:
        while self._waiting:
            series = self._night.scoreboard.series[self._waiting.popleft()]
            if not series.is_over:
                self._playing.add(series.id)
                self._unindexed_series[series.id] = None
                if time.monotonic() >= self._index_due or not self._unindexed_games:
                    self._index()
                return self._job(series)
        return None

    def _job(self, series: Series) -> Job:
        bots = tuple(self._entrants[name] for name in series.bots)
        seats = self._night.plan.conditions.rules.players
        numbers = range(1, series.max_games + 1)
        seeds = {number: series_seeds(self._night_key, series.pairing, number, seats) for number in numbers}
        return Job(series, bots, self._night.plan.conditions, seeds, self._night.id)

    def _keep(self, game: PlayedGame) -> None:
        """Save a game and count it."""
        with self._league.locks.saving():
            _, seal = save_game(*game, self._night.folder, self._key)
        opened = [series.id for series in self._night.take_game(game.replay, seal)]
        series = self._night.scoreboard.series[game.replay.header.series]
        self._waiting += opened
        result = game.replay.game_result
        self._unindexed_games.append(game_rows(self._night.id, series, result, result, game.replay))
        self._unindexed_series |= dict.fromkeys([series.id, *opened])
        if series.is_over:
            self._playing.discard(series.id)

    def _index(self) -> None:
        began = time.monotonic()
        index_progress(self._db, self._night, self._unindexed_games, self._unindexed_series, self._playing)
        self._unindexed_games, self._unindexed_series = [], {}
        self._index_due = began + max(
            _SECONDS_BETWEEN_INDEXING, (time.monotonic() - began) / _MOST_TIME_ON_INDEXING
        )
