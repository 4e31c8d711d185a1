"""Before a night: who plays, in what order of seeding, and how long it will take."""

import math
from dataclasses import dataclass, replace

from referee.base.errors import InputError
from referee.base.text import counted
from referee.base.units import MILLISECOND, SECOND, format_duration
from referee.league.entries import list_entries
from referee.league.folder import League
from referee.league.results.standings import season_places
from referee.league.settings import Settings
from referee.replay.lines import Entrant
from referee.scoring.clock import Clock
from referee.scoring.formats import FormatKind
from referee.scoring.scoreboard import Scoreboard

# What a night costs besides thought, with Python bots, and how long a game between sensible bots is.
_MOVE_OVERHEAD_US = MILLISECOND
_SERIES_OVERHEAD_US = SECOND // 2
_MOVES_PER_GAME = 59


@dataclass(frozen=True)
class Forecast:
    scoreboard: Scoreboard  # with the pairings that are known before any game
    tables: int
    games: int
    measured: tuple[str, ...]  # the bots with known move times; the others are taken to use all their time
    core_us: int  # over all tables

    @property
    def wall_us(self) -> int:
        return self.core_us // self.tables


def seeded_entrants(league: League, settings: Settings) -> tuple[Entrant, ...]:
    """Who plays, best seed first. Raises InputError if they cannot play the night's format."""
    entrants = [entry.entrant for entry in list_entries(league) if not entry.withdrawn]
    if len(entrants) < 2:
        raise InputError(
            f"A night needs two bots, and {league.folder} has {counted(len(entrants), 'entrant')}. "
            "Enter more with `referee submit`."
        )
    # Where all meet, the order stays that of the names, so that a seed always gives the same deals.
    if settings.schedule.kind in (FormatKind.SWISS, FormatKind.KNOCKOUT):
        places = season_places(league, settings.season, settings.best_nights)
        entrants.sort(key=lambda entrant: places.get(entrant.name, math.inf))
    settings.schedule.scheduler([entrant.name for entrant in entrants])
    return tuple(entrants)


def forecast(league: League, settings: Settings, tables: int) -> Forecast:
    entrants = seeded_entrants(league, settings)
    scoreboard = Scoreboard([entrant.name for entrant in entrants], settings.schedule, settings.points)
    move_time_us = settings.conditions.clock.move_time_us
    measured = _mean_move_times(league, entrants)
    seats = [name for series in scoreboard.series.values() for name in series.bots]
    move_us = sum(min(measured.get(name, move_time_us), move_time_us) for name in seats) / len(seats)
    games = round(scoreboard.expected_series * _games_in_even_series(settings.points))
    core_us = round(games * _MOVES_PER_GAME * move_us) + _overhead_us(scoreboard, games)
    return Forecast(scoreboard, min(tables, len(scoreboard.series)), games, tuple(measured), core_us)


def clock_that_fits(night: Forecast, clock: Clock, duration_us: int) -> Clock:
    """The longest times, in the proportion of `clock`, that fit even if every bot uses them and its bank."""
    overhead_us = _overhead_us(night.scoreboard, night.games)
    bank_in_moves = clock.bank_us / clock.move_time_us
    move_us = (duration_us * night.tables - overhead_us) / night.games / (_MOVES_PER_GAME + 2 * bank_in_moves)
    if move_us < MILLISECOND:
        raise InputError(
            f"No clock fits {counted(night.games, 'game')} into {format_duration(duration_us)} on "
            f"{counted(night.tables, 'table')}. Allow more time, or use fewer points or a Swiss."
        )
    step = max(MILLISECOND, 10 ** (int(math.log10(move_us)) - 1))  # two digits
    move_time_us = int(move_us // step * step)
    bank_us = int(move_time_us * bank_in_moves // MILLISECOND * MILLISECOND)
    return replace(clock, move_time_us=move_time_us, bank_us=bank_us)


def _overhead_us(scoreboard: Scoreboard, games: int) -> int:
    return scoreboard.expected_series * _SERIES_OVERHEAD_US + games * _MOVES_PER_GAME * _MOVE_OVERHEAD_US


def _games_in_even_series(points: int) -> float:
    """The mean length of a race to `points` with a fair coin: 7.5 for 5. Uneven bots need fewer."""
    return 2 * points * (1 - math.comb(2 * points, points) / (1 << 2 * points))


def _mean_move_times(league: League, entrants: tuple[Entrant, ...]) -> dict[str, float]:
    """For each entrant that has played in its present version, from its latest such night."""
    means = {}
    with league.database() as db:
        for entrant in entrants:
            mean = db.execute(
                """SELECT 1.0 * sum(iif(bot_0 = :name, charged_us_0, charged_us_1))
                              / sum(iif(bot_0 = :name, moves_0, moves_1))
                   FROM games WHERE :name IN (bot_0, bot_1) AND night = (
                       SELECT night FROM standings JOIN nights ON id = night
                       WHERE bot = :name AND digest = :digest ORDER BY number DESC)""",
                {"name": entrant.name, "digest": entrant.digest},
            ).fetchone()[0]
            if mean is not None:
                means[entrant.name] = mean
    return means
