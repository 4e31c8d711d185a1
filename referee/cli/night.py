"""`referee night`, `demo` and `announce`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime, timedelta, tzinfo
from typing import TYPE_CHECKING, Annotated

import typer

from referee.base.errors import InputError
from referee.base.text import counted, printable
from referee.base.units import MILLISECOND, SECOND, format_duration, parse_duration
from referee.cli import options
from referee.cli.disputes import remind_of_disputes
from referee.cli.entrants import print_waiting
from referee.cli.output import StatusLine, command, print_json, print_table, say, short_path, tell, warn
from referee.cli.results import print_standings
from referee.league.folder import League
from referee.league.night import Night
from referee.league.planning import Forecast, clock_that_fits, forecast
from referee.league.playing import OnProgress, Progress
from referee.league.waiting import waiting_uploads
from referee.replay.formats import as_stored
from referee.replay.history import attempts
from referee.replay.listing import name_at
from referee.replay.records import Status
from referee.replay.verdict import summary
from referee.runner.capacity import table_count
from referee.runner.venue import Venue
from referee.scoring.clock import Clock
from referee.scoring.formats.house import HOUSE_STAGE
from referee.scoring.results import Reason
from referee.scoring.scoreboard import Scoreboard
from referee.scoring.series import Series
from referee.scoring.standings import Standing, cross_table, times_ahead

if TYPE_CHECKING:
    from referee.league.folder import League
    from referee.league.night import Night
    from referee.league.settings import Settings
    from referee.runner.venue import Venue


def night(
    seed: options.Seed = None,
    practice: Annotated[bool, typer.Option("--practice", help="The night counts for nothing.")] = False,
    overrides: options.Overrides = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only show the schedule, and how long it will take.")
    ] = False,
    finish_in: Annotated[
        str | None, typer.Option(metavar="TIME", help="Only propose a clock that fits this time, such as 2h.")
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with the unfinished night.")] = False,
    abandon: Annotated[
        bool, typer.Option("--abandon", help="Give up the unfinished or announced night.")
    ] = False,
    skip_stuck: Annotated[
        bool, typer.Option("--skip-stuck-uploads", help="Play without the uploads that could not be checked.")
    ] = False,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    unencrypted: options.Unencrypted = False,
    no_sandbox: options.NoSandbox = False,
    accept_gaps: options.AcceptGaps = None,
    league: options.League = options.DEFAULT_LEAGUE,
    as_json: options.Json = False,
) -> None:
    """Run a night between the entrants.

    Uploads that wait are checked and entered first. An announced night waits for its round.
    However the night is stopped, --resume goes on from the last finished game.
    """
    from referee.league.announcing import AnnouncedError
    from referee.league.folder import League
    from referee.league.nights import abandon_night
    from referee.runner.venue import Venue

    if resume and abandon:
        raise InputError("Choose one of --resume and --abandon.")
    if (resume or abandon) and (seed is not None or practice or overrides or dry_run or finish_in):
        raise InputError(
            "An unfinished night keeps its own settings. "
            "Leave out --seed, --practice, --set, --dry-run and --finish-in."
        )
    opened = League(league)
    venue = Venue(options.isolation_from(no_sandbox, accept_gaps), jobs, scheduler, unencrypted)
    if (announcement := opened.open_announcement()) and (overrides or dry_run or finish_in):
        raise AnnouncedError(announcement, "its entrants and settings are fixed")
    if dry_run or finish_in:
        print_forecast(opened, overrides or [], venue, finish_in, as_json)
    elif abandon:
        print_night(abandon_night(opened), as_json)
    elif resume and not opened.announced_folder():
        print_night(_resume(opened, venue), as_json)
    else:
        print_night(_play(opened, opened.settings(overrides), seed, practice, venue, skip_stuck), as_json)
    remind_of_disputes(opened)


def demo(
    seed: options.Seed = None,
    jobs: options.Jobs = None,
    no_sandbox: options.NoSandbox = False,
    accept_gaps: options.AcceptGaps = None,
    league: options.League = options.DEFAULT_LEAGUE,
    as_json: options.Json = False,
) -> None:
    """Make a league of the sample bots, and run a night."""
    from referee.league.demo import demo_league
    from referee.runner.venue import Venue

    opened = demo_league(league)
    venue = Venue(options.isolation_from(no_sandbox, accept_gaps), jobs)
    print_night(_play(opened, opened.settings(), seed, False, venue), as_json)


def _play(
    league: "League",
    settings: "Settings",
    seed: str | None,
    practice: bool,
    venue: "Venue",
    skip_stuck: bool = False,
) -> "Night":
    from referee.league.beginning import UnfinishedNightError
    from referee.league.nights import abandon_night, play_night

    try:
        with showing_progress() as show:
            return play_night(
                league,
                settings,
                seed=seed,
                practice=practice,
                venue=venue,
                on_progress=show,
                skip_stuck_uploads=skip_stuck,
                on_news=tell,
            )
    except UnfinishedNightError as error:
        if not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()):
            raise
        question = f"Night {error.night} is unfinished. [r]esume it, [a]bandon it and begin anew, or [q]uit?"
    answer = typer.prompt(question, default="r", err=True).strip().casefold()
    if answer in ("r", "resume"):
        return _resume(league, venue)
    if answer not in ("a", "abandon"):
        raise typer.Exit(InputError.exit_status)
    abandon_night(league)
    return _play(league, settings, seed, practice, venue, skip_stuck)


def _resume(league: "League", venue: "Venue") -> "Night":
    from referee.league.nights import resume_night

    with showing_progress() as show:
        return resume_night(league, venue=venue, on_progress=show)


def announce(
    at: Annotated[
        str | None,
        typer.Option(
            metavar="TIME", help='Such as "2030-01-31 19:00", or 2h from now. Default: after [deals] notice.'
        ),
    ] = None,
    overrides: options.Overrides = None,
    skip_stuck: Annotated[
        bool, typer.Option("--skip-stuck-uploads", help="Leave out the uploads that could not be checked.")
    ] = False,
    scheduler: options.Scheduler = None,
    unencrypted: options.Unencrypted = False,
    no_sandbox: options.NoSandbox = False,
    accept_gaps: options.AcceptGaps = None,
    league: options.League = options.DEFAULT_LEAGUE,
    as_json: options.Json = False,
) -> None:
    """Fix the next night in public, before anyone can know its deals.

    It signs the entrants, the settings and a round of the league's beacon that is still to come.
    `referee night` then waits for that round.
    """
    from referee.league import announcing
    from referee.league.folder import League
    from referee.replay.history import read_sound
    from referee.replay.records import Announcement
    from referee.runner.venue import Venue

    opened = League(league)
    settings = opened.settings(overrides)
    when = None if at is None else _when(at, settings.zone)
    made = announcing.announce(
        opened,
        replace(settings, notice=when) if isinstance(when, timedelta) else settings,
        at=when if isinstance(when, datetime) else None,
        venue=Venue(options.isolation_from(no_sandbox, accept_gaps), None, scheduler, unencrypted),
        skip_stuck_uploads=skip_stuck,
        on_news=tell,
    )
    if as_json:
        print_json(vars(made))
    else:
        local = f"{made.at.astimezone(settings.zone):%Y-%m-%d %H:%M:%S %Z}"
        house = len(read_sound(made.path, Announcement).record.plan.house)
        others = f" and {counted(house, 'house bot')}" if house else ""
        say(f"Night {made.night} is announced, with {counted(made.entrants - house, 'bot')}{others}.")
        say(f"It will be dealt from round {made.round} of {made.chain}, at {local}.")
        say(f"Give the entrants {short_path(made.path)} before then, or publish it with `referee site`.")
        say(f"`{options.command_in(league, 'night')}` waits for that round, and plays.")
    if not made.public_chain:
        warn("whoever has that chain's private key can work out its rounds in advance.")


def _when(text: str, zone: tzinfo | None) -> datetime | timedelta:
    from referee.league.moments import parse_moment
    from referee.league.setting_values import period

    with suppress(ValueError):
        return period(text.removeprefix("+"))
    try:
        return parse_moment(text, zone)
    except ValueError as error:
        raise InputError(f"--at: {error}") from error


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
        print_json(_forecast_as_json(night) | {"proposed_clock": clock, "waiting_uploads": waiting})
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


def _forecast_as_json(night: Forecast) -> dict[str, object]:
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


_WIDEST_CROSS_TABLE = 24


@contextmanager
def showing_progress() -> Iterator[OnProgress]:
    has_begun = False

    def show(progress: Progress) -> None:
        nonlocal has_begun
        has_begun = True
        status.update(lambda: _status(progress))

    try:
        with StatusLine() as status:
            yield show
    except (KeyboardInterrupt, SystemExit):
        if has_begun:
            tell("Stopped. No finished game is lost: go on with `referee night --resume`.")
        raise


def _status(progress: Progress) -> str:
    parts = [f"{progress.series_over:,} of {progress.series_expected:,} series"]
    if progress.games_played:
        parts.append(f"{progress.games_played / progress.seconds:.3g} games/s")
    if progress.seconds_left:
        parts.append(f"about {format_duration(max(1, round(progress.seconds_left)) * SECOND)} left")
    return ", ".join(parts)


def print_night(night: Night, as_json: bool) -> None:
    if as_json:
        print_json(night_as_json(night))
        return
    if night.status == Status.ABANDONED:
        say(f"Abandoned night {night.id}. It counts for nothing, and its record reveals its secret.")
        return
    standings = night.scoreboard.standings()
    say(f"Night {night.id}{' (practice: it counts for nothing)' if night.plan.practice else ''}\n")
    print_standings(standings)
    if len(standings) <= _WIDEST_CROSS_TABLE:
        say()
        _print_cross_table(night.scoreboard, standings)
    _print_house(night.scoreboard)
    for ruling in night.rulings:
        bots = night.scoreboard.series[ruling.series].bots if ruling.series else ()
        say(f"\nRuling: {ruling.describe(bots)}. {printable(ruling.reason)}")
    _print_incidents(night)
    first = next(iter(night.scoreboard.series))
    say(f"\nWatch a game:     {command('replay', night.replay_path(first, 1, 1))}")
    say(f"Check the night:  {command('verify', night.folder)}")


def _print_cross_table(scoreboard: Scoreboard, standings: list[Standing]) -> None:
    """Each row has that bot's scores. The columns are numbered as the rows are."""
    contest = [series for series in scoreboard.series.values() if series.pairing.stage != HOUSE_STAGE]
    scores = cross_table(series for series in contest if series.history)
    ahead = times_ahead(series for series in contest if series.is_over)
    names, is_two_sided = [row.bot for row in standings], scoreboard.rules.sides == 2

    def cell(bot: str, opponent: str) -> str:
        if not is_two_sided and (bot, opponent) in scores:
            return f"{ahead[bot, opponent]}–{ahead[opponent, bot]}"
        return " ".join(f"{own}–{theirs}" for _, own, theirs in scores.get((bot, opponent), ())) or "·"

    rows = [(number, bot, *(cell(bot, other) for other in names)) for number, bot in enumerate(names, 1)]
    print_table(("", "", *map(str, range(1, len(names) + 1))), rows, "rl" + "r" * len(names))
    if not is_two_sided:
        say("In how many series the row's bot finished ahead of the column's, and behind it.")


def _print_house(scoreboard: Scoreboard) -> None:
    if scoreboard.house:
        say("\nThe house bots' games do not count for the table. `referee grades` has everyone's results.")
    for bot in scoreboard.house:
        won = [series.winner == 0 for series in scoreboard.series.values() if series.bots[0] == bot]
        say(f"{bot} won {sum(won):,} of {len(won):,} series.")


def _print_incidents(night: Night) -> None:
    """Each forfeit and each void game, with the command that shows it."""
    games = attempts(night.scoreboard.series.values(), night.rulings)
    incidents = [one for one in games if one.played.has_forfeit or one.played.reason is Reason.VOID]
    if incidents:
        say()
    for incident in incidents:
        path = night.folder / incident.replay
        bots = " v ".join(incident.series.bots) + (" (overruled)" if incident.ruling else "")
        if (replay := night.read_replay(incident.replay)) is None:
            say(f"{bots}: {incident.played.reason} in game {incident.played.number}, whose replay is lost.")
            continue
        cause = f" The cause: {replay.result.void.detail.rstrip('.')}." if replay.result.void else ""
        say(f"{bots}: {summary(replay)}{cause} See: {command('replay', path)}")


def night_as_json(night: Night) -> dict[str, object]:
    return {
        "night": night.id,
        "folder": night.folder,
        "status": night.status,
        "practice": night.plan.practice,
        "committed": night.plan.committed,
        "standings": as_stored(tuple(night.scoreboard.standings())),
        "series": [_series_as_json(night, series) for series in night.scoreboard.series.values()],
        "rulings": night.rulings,
    }


def _series_as_json(night: Night, series: Series) -> dict[str, object]:
    games = [
        {
            "replay": night.folder / game.replay,
            "winner": name_at(game.stands.winner, series.bots),
            "reason": game.stands.reason,
            "places": () if game.stands.reason is Reason.VOID else game.stands.places_among(len(series.bots)),
        }
        for game in attempts([series], night.rulings)
    ]
    return {
        "id": series.id,
        "bots": series.bots,
        "score": series.score,
        "winner": name_at(series.winner, series.bots),
        "places": series.places,
        "games": games,
    }
