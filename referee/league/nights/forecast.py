"""Before a night: who plays, in what order of seeding, and how long it will take."""

import json
import math
import random
from bisect import bisect
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from statistics import fmean

from referee.base.errors import InputError
from referee.base.text import counted
from referee.base.units import HOUR, MILLISECOND, SECOND, format_duration
from referee.durak import Rules
from referee.league.entrants.entries import list_entries
from referee.league.league import League
from referee.league.nights.exams import examined, scales_for
from referee.league.nights.integrity import sound_chain
from referee.league.results.standings import season_places
from referee.league.settings import Settings
from referee.records.lines import Entrant
from referee.runner.check_report import CheckReport
from referee.scoring.clock import Clock
from referee.scoring.formats import Format, FormatKind
from referee.scoring.scoreboard import Scoreboard
from referee.scoring.series import GAMES_PER_POINT, Point, is_decided

# What a night costs besides thought, and how long a game between sensible bots is.
_MOVE_OVERHEAD_US = 300
_START_OF_A_BOT_US = SECOND // 4
_START_OF_A_NIGHT_US = 2 * SECOND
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
    move_time_us: int  # the clock's
    move_us: dict[str, float]  # each bot's mean, if it is known; the others are taken to use all their time
    start_us: dict[str, float]

    @property
    def measured(self) -> tuple[str, ...]:
        return tuple(self.move_us)

    @property
    def core_us(self) -> int:
        """Over all tables."""
        means = {bot: min(mean_us, self.move_time_us) for bot, mean_us in self.move_us.items()}
        return self.core_us_at(means, self.move_time_us)

    @property
    def wall_us(self) -> int:
        return _START_OF_A_NIGHT_US + self.core_us // self.tables

    def core_us_at(self, move_us: Mapping[str, float], others_us: float) -> int:
        """If these bots take so long for a move, and the others `others_us`."""
        seats = Counter(bot for series in self.scoreboard.series.values() for bot in series.bots)

        def mean(times_us: Mapping[str, float], unknown_us: float) -> float:
            return fmean([times_us.get(bot, unknown_us) for bot in seats], list(seats.values()))

        rules = self.scoreboard.rules
        moves, starts = self.games * _moves_per_game(rules), self.scoreboard.expected_series * rules.players
        return round(
            moves * (_MOVE_OVERHEAD_US + mean(move_us, others_us))
            + starts * mean(self.start_us, _START_OF_A_BOT_US)
        )


def night_format(league: League, settings: Settings) -> Format:
    """The settings may know a gauntlet's challenger by a former name."""
    challenger = settings.schedule.challenger
    return replace(settings.schedule, challenger=challenger and league.entrants.names().current(challenger))


def seeded_entrants(league: League, settings: Settings) -> tuple[Entrant, ...]:
    """Who plays, best seed first. Raises EntrantsError."""
    entrants = [entry.entrant for entry in list_entries(league) if not entry.withdrawn]
    if settings.only:
        entrants = examined(league, settings, entrants)
    if settings.schedule.is_exam and (house := [bot.name for bot in entrants if bot.house]):
        scales_for(house, league, settings)  # a mistake in them is better found before the games
    elif len(entrants) < 2:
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
    with league.database() as db:
        by_digest = {row["digest"]: row for row in db.execute("SELECT * FROM check_times")}
    checks = {bot.name: by_digest[bot.digest] for bot in entrants if bot.digest in by_digest}
    return Forecast(
        scoreboard,
        min(tables, len(scoreboard.series)),
        sum(len(series.pairing.games) for series in scoreboard.series.values())
        or round(scoreboard.expected_series * _games_in_even_series(scoreboard)),
        settings.conditions.clock.move_time_us,
        {bot: check["move_us"] for bot, check in checks.items()} | _mean_move_times(league, entrants),
        {bot: check["start_us"] for bot, check in checks.items()},
    )


def clock_that_fits(night: Forecast, clock: Clock, duration_us: int) -> Clock:
    """The longest times, in the proportion of `clock`, that fit.

    A bot is taken to use all its time and its bank, or what it was measured to need if that is less. Above
    `clock` the measures say nothing, since a bot may think for as long as it is allowed.
    """
    rules, bank_in_moves = night.scoreboard.rules, clock.bank_us / clock.move_time_us

    def core_us(move_time_us: int) -> int:
        most_us = move_time_us * (1 + rules.players * bank_in_moves / _moves_per_game(rules))
        measured = night.move_us if move_time_us <= clock.move_time_us else {}
        return night.core_us_at({bot: min(mean_us, most_us) for bot, mean_us in measured.items()}, most_us)

    times_us = range(MILLISECOND, HOUR + 1, MILLISECOND)
    move_us = MILLISECOND * bisect(times_us, (duration_us - _START_OF_A_NIGHT_US) * night.tables, key=core_us)
    if not move_us:
        raise InputError(
            f"No clock fits {counted(night.games, 'game')} into {format_duration(duration_us)} on "
            f"{counted(night.tables, 'table')}. Allow more time, or play fewer games."
        )
    step = max(MILLISECOND, 10 ** (int(math.log10(move_us)) - 1))  # two digits
    move_time_us = move_us // step * step
    if move_time_us <= clock.move_time_us <= move_us:
        return clock
    bank_us = int(move_time_us * bank_in_moves // MILLISECOND * MILLISECOND)
    return replace(clock, move_time_us=move_time_us, bank_us=bank_us)


def keep_check_times(league: League, digest: str, report: CheckReport) -> None:
    """Of a check that was passed."""
    with league.database() as db:
        times = (digest, report.mean_move_us, report.start_us or 0)
        db.execute("INSERT OR REPLACE INTO check_times VALUES (?, ?, ?)", times)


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
    means, former = {}, league.entrants.names()
    submitted = {entry.name: entry.current.submitted for entry in list_entries(league)}
    with league.database() as db:
        for entrant in entrants:
            mean = db.execute(
                """WITH names AS (SELECT value FROM json_each(:names))
                   SELECT 1.0 * sum(charged_us) / sum(moves) FROM game_sides WHERE bot IN names AND night = (
                       SELECT id FROM nights WHERE iif(
                           :house,  -- no standings have its digest
                           started >= :submitted,
                           id IN (SELECT night FROM standings WHERE bot IN names AND digest = :digest)
                       ) ORDER BY number DESC)""",
                {
                    "names": json.dumps(former.all_of(entrant.name)),
                    "digest": entrant.digest,
                    "house": entrant.house,
                    "submitted": submitted.get(entrant.name),
                },
            ).fetchone()[0]
            if mean is not None:
                means[entrant.name] = mean
    return means
