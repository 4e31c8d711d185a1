"""Prints what `night --dry-run` and `night --finish-in` find."""

from referee.base.errors import InputError
from referee.base.text import counted
from referee.base.units import MILLISECOND, format_duration, parse_duration
from referee.cli import options
from referee.cli.entries import print_waiting
from referee.cli.output import print_json, print_table, say
from referee.league.folder import League
from referee.league.planning import Forecast, clock_that_fits, forecast
from referee.league.waiting import waiting_uploads
from referee.runner.capacity import table_count
from referee.runner.venue import Venue
from referee.scoring.clock import Clock


def print_forecast(
    league: League, overrides: list[str], venue: Venue, finish_in: str | None, as_json: bool
) -> None:
    settings = league.settings(overrides)
    if venue.scheduler and not venue.jobs:
        raise InputError("For a forecast on a cluster, say with --jobs how many tables it has.")
    limits, seats = settings.conditions.limits, settings.conditions.rules.players
    tables = venue.jobs if venue.scheduler and venue.jobs else table_count(limits, venue.jobs, seats)
    waiting = waiting_uploads(league)
    if waiting and not as_json:
        print_waiting(waiting)
        say("What follows leaves them out.\n")
    night = forecast(league, settings, tables)
    clock = clock_that_fits(night, settings.conditions.clock, _duration(finish_in)) if finish_in else None
    if as_json:
        print_json(_as_json(night) | {"proposed_clock": clock, "waiting_uploads": waiting})
        return
    if clock is None:
        _print_schedule(night)
    _print_estimate(night, settings.conditions.clock)
    if clock is not None:
        times = [f"move_time={clock.move_time_us // MILLISECOND}ms", f"bank={clock.bank_us // MILLISECOND}ms"]
        flags = [word for override in (*overrides, *times) for word in ("--set", override)]
        is_by_measure = night.measured and clock.move_time_us <= night.move_time_us
        how = "at the times measured" if is_by_measure else "even if every bot uses all its time and its bank"
        say(f"\nThis clock fits into {finish_in}, {how}:")
        say(f"  {options.command_in(league.folder, 'night', *flags)}")


def _duration(text: str) -> int:
    try:
        return parse_duration(text)
    except ValueError as error:
        raise InputError(f"--finish-in: {error}") from error


def _print_schedule(night: Forecast) -> None:
    scoreboard = night.scoreboard
    sides = scoreboard.rules.sides
    seats = ("Bot", "Opponent") if sides == 2 else [f"Seat {seat}" for seat in range(sides)]
    print_table(("Series", *seats), [(series.id, *series.bots) for series in scoreboard.series.values()])
    for bye in scoreboard.byes:
        say(f"{bye.bot} has a bye in round {bye.round}.")
    if later := scoreboard.expected_series - len(scoreboard.series):
        say(f"The pairings of {later:,} more series depend on the results.")
    say()


def _print_estimate(night: Forecast, clock: Clock) -> None:
    bots = len(night.scoreboard.entrants)
    say(
        f"{bots} bots play {night.scoreboard.expected_series:,} series, about {counted(night.games, 'game')}."
    )
    say(
        f"That takes about {format_duration(night.wall_us)} on {counted(night.tables, 'table')} "
        f"({format_duration(night.core_us)} of core time)."
    )
    unmeasured = bots - len(night.measured)
    assumed = f" The other {unmeasured} are taken to use {format_duration(clock.move_time_us)} a move."
    say(f"Move times are measured for {counted(len(night.measured), 'bot')}.{assumed if unmeasured else ''}")


def _as_json(night: Forecast) -> dict[str, object]:
    scoreboard = night.scoreboard
    return {
        "series": [{"id": series.id, "bots": series.bots} for series in scoreboard.series.values()],
        "byes": scoreboard.byes,
        "expected_series": scoreboard.expected_series,
        "expected_games": night.games,
        "tables": night.tables,
        "wall_us": night.wall_us,
        "core_us": night.core_us,
        "measured": night.measured,
    }
