"""What an organiser does with nights: play, resume, abandon and rule.

A new night, a resumed one and a ruling's games are all played alike, as whatever the night has left to play.
"""

import shutil
import sqlite3
import time
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import replace
from os import PathLike
from typing import NamedTuple

from referee.base.errors import HostError, InputError, is_disk_full
from referee.base.files import DRAFTS, require_inside
from referee.base.limits import MIB
from referee.league.entrants.upload_checks import OnNews, leave_out
from referee.league.league import League
from referee.league.nights.integrity import in_charge
from referee.league.nights.night import UNFINISHED, Night
from referee.league.nights.plan import AnnouncedError, begin, begin_announced, prepare
from referee.league.nights.recording import add_ruling, add_sequel, close_night
from referee.league.nights.relay import wait_for_round
from referee.league.results.index import (
    Rows,
    game_rows,
    index_games,
    index_night,
    index_progress,
    index_ruling,
    load_and_index,
)
from referee.league.settings import Settings
from referee.records.beacon import Beacon
from referee.records.documents import Announcement, Status
from referee.records.history import attempts
from referee.records.layout import log_path
from referee.records.lines import Replay
from referee.records.replay import save_game
from referee.records.seal import public_key
from referee.runner.coordinator import LogAllowance, blame_full_disk, interrupted_games, play_jobs
from referee.runner.venue import Venue
from referee.scoring.rulings import Ruling
from referee.scoring.seeds import series_seeds
from referee.scoring.series import Series
from referee.table.game import PlayedGame
from referee.table.job import Job

_SECONDS_BETWEEN_INDEXING = 0.25
_MOST_TIME_ON_INDEXING = 0.01  # the standings of a large field take a while
_MOST_UNINDEXED_GAMES = 200


def _ignore(_progress: object) -> None:
    pass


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


def play_night(
    league: League,
    settings: Settings | None = None,
    *,
    seed: str | None = None,
    practice: bool = False,
    venue: Venue | None = None,
    on_progress: OnProgress = _ignore,
    skip_stuck_uploads: bool = False,
    on_news: OnNews = _ignore,
) -> Night:
    """Enter the uploads that wait, and play a new night between the league's entrants.

    If a night is announced, wait for its round instead, and play it with its own entrants and settings.
    """
    settings, venue = settings or league.settings(), venue or Venue()
    if announcement := league.open_announcement():
        if seed is not None or practice or settings.only:
            raise AnnouncedError(announcement, "no other can be played before it")
        beacon = wait_for_round(announcement.beacon, settings.beacon, announcement.relay, on_news=on_news)
        return play_announced(league, announcement, beacon, venue, on_progress)
    with in_charge(league) as db:
        if announcement := league.open_announcement():
            raise AnnouncedError(announcement, "no other can be played before it")
        is_trial = practice or (seed is not None and settings.is_practice(is_seeded=True))
        if settings.beacon and not is_trial and not league.night_without_record():
            raise InputError(
                "This league's deals come from a beacon, so a night is announced first. "
                "Run `referee announce`, or add --practice."
            )
        stuck = prepare(league, settings, venue, skip_stuck_uploads, on_news)
        night = begin(league, settings, seed, practice)
        leave_out(league, stuck, night.id, on_news)
        index_night(db, night)
        _play_out(league, db, night, venue, on_progress)
    return night


def play_announced(
    league: League, announcement: Announcement, beacon: Beacon, venue: Venue, on_progress: OnProgress
) -> Night:
    """`beacon` is the announcement's, with a signature that has been checked."""
    plan = announcement.plan
    with in_charge(league) as db:
        if league.open_announcement() != announcement:
            raise InputError(f"Another command has begun or abandoned night {plan.night} meanwhile.")
        venue.require_ready(league.store, plan.entrants, league.folder, plan.conditions)
        night = begin_announced(league, announcement, beacon)
        index_night(db, night)
        _play_out(league, db, night, venue, on_progress)
    return night


def resume_night(league: League, *, venue: Venue | None = None, on_progress: OnProgress = _ignore) -> Night:
    """Go on from the last finished game, with the night's own settings and bot versions."""
    venue = venue or Venue()
    with in_charge(league) as db:
        row = db.execute("SELECT id FROM nights WHERE status = ? ORDER BY number", (UNFINISHED,)).fetchone()
        if row is None:
            raise InputError(f"{league.folder} has no unfinished night. `referee night` begins a new one.")
        night = load_and_index(db, league.nights_folder / row["id"])
        if night.plan.beacon and not night.plan.beacon.signature:
            raise InputError(f"Night {night.id} was being abandoned. Run `referee night --abandon` again.")
        venue.require_ready(league.store, night.plan.entrants, league.folder, night.plan.conditions)
        _play_out(league, db, night, venue, on_progress)
    return night


def abandon_night(league: League) -> Night:
    """Close the unfinished or announced night as it stands. It counts for nothing, and reveals its secret."""
    with in_charge(league) as db:
        if announcement := league.open_announcement():
            begin_announced(league, announcement, announcement.beacon)
        folder = league.night_without_record()
        if folder is None:
            raise InputError(f"{league.folder} has no unfinished night to abandon.")
        night = load_and_index(db, folder)
        _take_up(league, db, night)
        close_night(league, night, Status.ABANDONED)
        index_night(db, night)
    return night


def make_ruling(
    league: League,
    ruling: Ruling,
    night: str | PathLike[str] | None = None,
    *,
    about: Replay | None = None,
    venue: Venue | None = None,
    on_progress: OnProgress = _ignore,
) -> Night:
    """Rule on a finished night, by default the latest, and play any games that the ruling calls for.

    `about` is the replay that the organiser has in hand. It must be the one that stands for its game.
    """
    venue = venue or Venue()
    with in_charge(league) as db:
        ruled = Night.load(league.night_folder(night))
        if ruled.status != Status.FINISHED:
            resume = "Finish it with `referee night --resume`."
            advice = resume if ruled.awaits_record else "It counts for nothing."
            raise InputError(
                f"Night {ruled.id} is {ruled.status}, so there is no result to rule on. {advice}"
            )
        if about:
            ruled.require_standing(about)
        if ruling.bot:  # the night may know it by a former name
            ruling = replace(ruling, bot=league.entrants.names().among(ruled.scoreboard.entrants, ruling.bot))
        ruled.take_ruling(ruling)
        if ruled.awaits_record:
            due = {name for series in ruled.scoreboard.open_series() for name in series.bots}
            bots = [bot for bot in ruled.plan.entrants if bot.name in due]
            for bot in bots:
                if league.entrants.names().is_erased(bot.name) and not league.store.has(bot.digest):
                    raise InputError(f"That ruling needs more games of {bot.name}, which has been erased.")
            venue.require_ready(league.store, bots, league.folder, ruled.plan.conditions)
        add_ruling(league, ruled)
        index_ruling(db, ruled)
        if ruled.awaits_record:
            _play_out(league, db, ruled, venue, on_progress)
    return ruled


def _play_out(
    league: League, db: sqlite3.Connection, night: Night, venue: Venue, on_progress: OnProgress
) -> None:
    resume = "No finished game is lost: go on with `referee night --resume`."
    try:
        _take_up(league, db, night).play(venue, on_progress)
        if night.record:
            add_sequel(league, night)
        else:
            close_night(league, night, Status.FINISHED)
        index_night(db, night)
    except HostError as error:
        raise HostError(f"{error} {resume}") from error
    except (OSError, sqlite3.OperationalError) as error:
        if isinstance(error, BrokenPipeError):
            raise
        cause = "the disk is full. Free some space" if is_disk_full(error) else error
        raise HostError(f"Night {night.id} has stopped: {cause}. {resume}") from error


def _take_up(league: League, db: sqlite3.Connection, night: Night) -> "NightInPlay":
    require_inside(league.folder, [*night.folder.glob("*"), *night.folder.glob("*/*.partial")])
    in_play = NightInPlay(league, db, night)
    in_play.settle_interrupted_games()
    return in_play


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
                elif len(self._unindexed_games) >= _MOST_UNINDEXED_GAMES:
                    index_games(self._db, self._unindexed_games[:-1])  # one stays, to show that more is due
                    del self._unindexed_games[:-1]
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
        seeds = {game: series_seeds(self._night_key, series.pairing, game, seats) for game in series.numbers}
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
