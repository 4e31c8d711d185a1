"""Before a night: who plays, in what order of seeding, and how long it will take."""

import json
import math
import random
from dataclasses import dataclass, replace

from referee.base.errors import InputError
from referee.base.text import counted
from referee.base.units import MILLISECOND, SECOND, format_duration
from referee.durak import Rules
from referee.league.damage import sound_chain
from referee.league.entries import list_entries
from referee.league.folder import League
from referee.league.former_names import FormerNames
from referee.league.results.standings import season_places
from referee.league.settings import Settings
from referee.replay.lines import Entrant
from referee.scoring.clock import Clock
from referee.scoring.formats import Format, FormatKind
from referee.scoring.results import Point
from referee.scoring.scoreboard import Scoreboard
from referee.scoring.series import GAMES_PER_POINT, is_decided

# What a night costs besides thought, with Python bots, and how long a game between sensible bots is.
_MOVE_OVERHEAD_US = MILLISECOND
_START_OF_A_BOT_US = SECOND // 4
_MOVES_PER_GAME = {2: 59, 3: 95, 4: 100, 5: 115}
_MOVES_PER_TEAM_GAME = 75
_SERIES_TO_AVERAGE = 200


class EntrantsError(InputError):
    """Those who have entered cannot play the night's format."""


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


def night_format(league: League, settings: Settings) -> Format:
    """The settings may know a gauntlet's challenger by a former name."""
    challenger = settings.schedule.challenger
    return replace(settings.schedule, challenger=challenger and FormerNames(league).current(challenger))


def seeded_entrants(league: League, settings: Settings) -> tuple[Entrant, ...]:
    """Who plays, best seed first. Raises EntrantsError."""
    entrants = [entry.entrant for entry in list_entries(league) if not entry.withdrawn]
    if len(entrants) < 2:
        raise EntrantsError(
            f"A night needs two bots, and {league.folder} has {counted(len(entrants), 'entrant')}. "
            "Enter more with `referee submit`."
        )
    # Where all meet, the order stays that of the names, so that a seed always gives the same deals.
    if settings.schedule.kind in (FormatKind.SWISS, FormatKind.KNOCKOUT):
        places = season_places(league, settings.season, settings.best_nights)
        entrants.sort(key=lambda entrant: places.get(entrant.name, math.inf))
    names, house = [bot.name for bot in entrants], [bot.name for bot in entrants if bot.house]
    try:
        night_format(league, settings).scheduler(names, settings.conditions.rules.sides, house)
    except InputError as error:
        raise EntrantsError(str(error)) from error
    return tuple(entrants)


def forecast(league: League, settings: Settings, tables: int) -> Forecast:
    with league.database() as db:
        sound_chain(league, db)
    entrants = seeded_entrants(league, settings)
    names, rules = [entrant.name for entrant in entrants], settings.conditions.rules
    house = [entrant.name for entrant in entrants if entrant.house]
    scoreboard = Scoreboard(
        names, night_format(league, settings), settings.points, settings.point, rules, house
    )
    move_time_us = settings.conditions.clock.move_time_us
    measured = _mean_move_times(league, entrants)
    seats = [name for series in scoreboard.series.values() for name in series.bots]
    move_us = sum(min(measured.get(name, move_time_us), move_time_us) for name in seats) / len(seats)
    games = round(scoreboard.expected_series * _games_in_even_series(scoreboard))
    core_us = round(games * _moves_per_game(rules) * move_us) + _overhead_us(scoreboard, games)
    return Forecast(scoreboard, min(tables, len(scoreboard.series)), games, tuple(measured), core_us)


def clock_that_fits(night: Forecast, clock: Clock, duration_us: int) -> Clock:
    """The longest times, in the proportion of `clock`, that fit even if every bot uses them and its bank."""
    overhead_us = _overhead_us(night.scoreboard, night.games)
    bank_in_moves = clock.bank_us / clock.move_time_us
    rules = night.scoreboard.rules
    moves_with_banks = _moves_per_game(rules) + rules.players * bank_in_moves
    move_us = (duration_us * night.tables - overhead_us) / night.games / moves_with_banks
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
    starts = scoreboard.expected_series * scoreboard.rules.players
    return starts * _START_OF_A_BOT_US + games * _moves_per_game(scoreboard.rules) * _MOVE_OVERHEAD_US


def _moves_per_game(rules: Rules) -> int:
    return _MOVES_PER_TEAM_GAME if rules.teams else _MOVES_PER_GAME[rules.players]


def _games_in_even_series(scoreboard: Scoreboard) -> float:
    """The mean length of a series between equals: 7.5 for two who play to 5. Uneven bots need fewer."""
    points, sides = scoreboard.points, scoreboard.rules.sides
    if sides == 2:
        return 2 * points * (1 - math.comb(2 * points, points) / (1 << 2 * points))
    chance, games = random.Random(1), 0
    scorers = 1 if scoreboard.point is Point.FIRST_OUT else sides - 1
    for _ in range(_SERIES_TO_AVERAGE):
        score = [0] * sides
        for _ in range(GAMES_PER_POINT * points):
            games += 1
            for side in chance.sample(range(sides), scorers):
                score[side] += 1
            if is_decided(score, points):
                break
    return games / _SERIES_TO_AVERAGE


def _mean_move_times(league: League, entrants: tuple[Entrant, ...]) -> dict[str, float]:
    """For each entrant that has played in its present version, from its latest such night."""
    means, former = {}, FormerNames(league)
    with league.database() as db:
        for entrant in entrants:
            mean = db.execute(
                """WITH names AS (SELECT value FROM json_each(:names))
                   SELECT 1.0 * sum(charged_us) / sum(moves) FROM game_sides WHERE bot IN names AND night = (
                       SELECT id FROM nights WHERE iif(
                           :house,  -- no standings have its digest
                           started >= (SELECT max(submitted) FROM versions WHERE name IN names),
                           id IN (SELECT night FROM standings WHERE bot IN names AND digest = :digest)
                       ) ORDER BY number DESC)""",
                {
                    "names": json.dumps(former.all_of(entrant.name)),
                    "digest": entrant.digest,
                    "house": entrant.house,
                },
            ).fetchone()[0]
            if mean is not None:
                means[entrant.name] = mean
    return means
