"""`referee night`, `demo` and `announce`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime, timedelta, tzinfo
from functools import partial
from pathlib import Path

import typer

from referee.base.errors import InputError, RefereeError
from referee.base.text import counted
from referee.base.units import MILLISECOND, SECOND, format_duration, parse_duration
from referee.cli import options
from referee.cli.check import refuse_overrides
from referee.cli.entrants import waiting_text
from referee.cli.options import LEAGUE, OVERRIDES, SANDBOX, SEED, Sandbox, Tables, command_in, option, parsed
from referee.cli.output import Lines, Result, StatusLine, command, short_path, table, tell
from referee.cli.results import ruling_line, standings_table
from referee.league.disputes.cases import reminder
from referee.league.entrants.submissions import demo_league
from referee.league.entrants.upload_checks import waiting_uploads
from referee.league.league import League
from referee.league.nights import plan
from referee.league.nights.forecast import Forecast, clock_that_fits, forecast
from referee.league.nights.night import Night
from referee.league.nights.plan import UnfinishedNightError
from referee.league.nights.play import OnProgress, Progress, abandon_night, play_night, resume_night
from referee.league.setting_values import parse_moment, period
from referee.league.settings import Settings
from referee.records.documents import Announcement, Status, name_at
from referee.records.formats import as_stored
from referee.records.history import attempts, read_sound
from referee.records.transcript import summary
from referee.runner.tables import table_count
from referee.runner.venue import Venue
from referee.scoring.clock import Clock
from referee.scoring.formats.gauntlet import HOUSE_STAGE
from referee.scoring.marks import Scale, expected_reach, total_of
from referee.scoring.scoreboard import Scoreboard
from referee.scoring.series import Reason, Series
from referee.scoring.standings import Standing, cross_table, times_ahead

_WIDEST_CROSS_TABLE = 24
_ONLY = option("--only NAME", "In an exam: examine only this entrant. Repeatable.")


def night(
    seed: str | None = SEED,
    practice: bool = option("--practice", "The night counts for nothing."),
    overrides: list[str] | None = OVERRIDES,
    only: list[str] | None = _ONLY,
    dry_run: bool = option("--dry-run", "Only show the schedule, its time, and an exam's precision."),
    finish_in: str | None = option(
        "--finish-in TIME", "Only propose a clock that fits this time, such as 2h."
    ),
    resume: bool = option("--resume", "Go on with the unfinished night."),
    abandon: bool = option("--abandon", "Give up the unfinished or announced night."),
    skip_stuck: bool = option("--skip-stuck-uploads", "Play without the uploads that could not be checked."),
    tables: Tables = options.TABLES,
    league: Path = LEAGUE,
) -> Result:
    """Run a night between the entrants.

    Uploads that wait are checked and entered first. An announced night waits for its round.
    However the night is stopped, --resume goes on from the last finished game.
    """
    if resume and abandon:
        raise InputError("Choose one of --resume and --abandon.")
    if (resume or abandon) and (seed is not None or practice or overrides or only or dry_run or finish_in):
        raise InputError(
            "An unfinished night keeps its own settings. "
            "Leave out --seed, --practice, --set, --only, --dry-run and --finish-in."
        )
    opened, venue = League(league), tables.venue()
    if (announcement := opened.open_announcement()) and (overrides or only or dry_run or finish_in):
        raise plan.AnnouncedError(announcement, "its entrants and settings are fixed")
    if dry_run or finish_in:
        return _forecast(opened, overrides or [], only or [], venue, finish_in)
    if abandon:
        played = abandon_night(opened)
    elif resume and not opened.announced_folder():
        played = _resume(opened, venue)
    else:
        played = _play(opened, _settings(opened, overrides, only), venue, seed, practice, skip_stuck)
    return Result(night_fields(played), night_text(played), remarks=reminder_of_disputes(opened))


def demo(
    seed: str | None = SEED,
    jobs: int | None = options.JOBS,
    sandbox: Sandbox = SANDBOX,
    league: Path = LEAGUE,
) -> Result:
    """Make a league of the sample bots, and run a night."""
    opened, venue = demo_league(league), sandbox.venue(jobs)
    played = _play(opened, opened.settings(), venue, seed, practice=False, skip_stuck=False)
    return Result(night_fields(played), night_text(played))


def _settings(league: League, overrides: list[str] | None, only: list[str] | None) -> Settings:
    settings = league.settings(overrides, only)
    if settings.schedule.is_exam:
        refuse_overrides(overrides, "an exam plays all its games", "series")
    else:
        refuse_overrides(overrides, "it needs --set format=exam", "exam")
    return settings


def _play(
    league: League, settings: Settings, venue: Venue, seed: str | None, practice: bool, skip_stuck: bool
) -> Night:
    while True:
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
            question = (
                f"Night {error.night} is unfinished. [r]esume it, [a]bandon it and begin anew, or [q]uit?"
            )
        answer = typer.prompt(question, default="r", err=True).strip().casefold()
        if answer in ("r", "resume"):
            return _resume(league, venue)
        if answer not in ("a", "abandon"):
            raise typer.Exit(InputError.exit_status)
        abandon_night(league)


def _resume(league: League, venue: Venue) -> Night:
    with showing_progress() as show:
        return resume_night(league, venue=venue, on_progress=show)


def reminder_of_disputes(league: League) -> Lines:
    if words := reminder(league):
        yield words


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


def night_text(night: Night) -> Lines:
    if night.status == Status.ABANDONED:
        yield f"Abandoned night {night.id}. It counts for nothing, and its record reveals its secret."
        return
    standings, is_exam = night.scoreboard.standings(), night.plan.schedule.is_exam
    yield f"Night {night.id}{' (practice: it counts for nothing)' if night.plan.practice else ''}\n"
    yield from standings_table(standings, is_exam=is_exam)
    if len(standings) <= _WIDEST_CROSS_TABLE and not is_exam:
        yield ""
        yield from _cross_table(night.scoreboard, standings)
    yield from () if is_exam else _house_text(night.scoreboard)
    for ruling in night.rulings:
        yield ruling_line(ruling, night.scoreboard.series[ruling.series].bots if ruling.series else ())
    yield from _incidents_text(night)
    first = next(iter(night.scoreboard.series))
    yield f"\nWatch a game:     {command('replay', night.replay_path(first, 1, 1))}"
    yield f"Check the night:  {command('verify', night.folder)}"


def _cross_table(scoreboard: Scoreboard, standings: list[Standing]) -> Lines:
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
    yield from table(("", "", *map(str, range(1, len(names) + 1))), rows, "rl" + "r" * len(names))
    if not is_two_sided:
        yield "In how many series the row's bot finished ahead of the column's, and behind it."


def _house_text(scoreboard: Scoreboard) -> Lines:
    if scoreboard.house:
        yield "\nThe house bots' games do not count for the table. `referee grades` has everyone's results."
    for bot in scoreboard.house:
        won = [series.winner == 0 for series in scoreboard.series.values() if series.bots[0] == bot]
        yield f"{bot} won {sum(won):,} of {len(won):,} series."


def _incidents_text(night: Night) -> Lines:
    """Each forfeit and each void game, with the command that shows it."""
    games = attempts(night.scoreboard.series.values(), night.rulings)
    incidents = [one for one in games if one.played.has_forfeit or one.played.reason is Reason.VOID]
    if incidents:
        yield ""
    if night.plan.schedule.is_exam:  # where a broken bot forfeits hundreds of games
        first = {(frozenset(one.series.bots), one.played.reason): one for one in reversed(incidents)}
        if len(first) < len(incidents):
            yield "These are the first of their kinds. `referee games --reason forfeit` lists all."
        incidents = list(reversed(first.values()))
    for incident in incidents:
        path = night.folder / incident.replay
        bots = " v ".join(incident.series.bots) + (" (overruled)" if incident.ruling else "")
        if (replay := night.read_replay(incident.replay)) is None:
            yield f"{bots}: {incident.played.reason} in game {incident.played.number}, whose replay is lost."
            continue
        cause = f" The cause: {replay.result.void.detail.rstrip('.')}." if replay.result.void else ""
        yield f"{bots}: {summary(replay)}{cause} See: {command('replay', path)}"


def night_fields(night: Night) -> dict[str, object]:
    return {
        "night": night.id,
        "folder": night.folder,
        "status": night.status,
        "practice": night.plan.practice,
        "committed": night.plan.committed,
        "standings": as_stored(tuple(night.scoreboard.standings())),
        "series": (_series_fields(night, series) for series in night.scoreboard.series.values()),
        "rulings": night.rulings,
    }


def _series_fields(night: Night, series: Series) -> dict[str, object]:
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


def _forecast(
    league: League, overrides: list[str], only: list[str], venue: Venue, finish_in: str | None
) -> Result:
    settings = _settings(league, overrides, only)
    if venue.scheduler and not venue.jobs:
        raise InputError("For a forecast on a cluster, say with --jobs how many tables it has.")
    limits, seats = settings.conditions.limits, settings.conditions.rules.players
    tables = venue.jobs if venue.scheduler and venue.jobs else table_count(limits, venue.jobs, seats)
    waiting, clock = waiting_uploads(league), settings.conditions.clock
    text = [*waiting_text(waiting), "What follows leaves them out.\n"] if waiting else []
    try:
        night = forecast(league, settings, tables)
        time_us = parsed("--finish-in", parse_duration, finish_in) if finish_in else None
        fitting = None if time_us is None else clock_that_fits(night, clock, time_us)
    except RefereeError as error:  # the uploads that wait may be why there are too few bots
        return Result(None, text, stopped_by=error)
    fields = {
        "series": [{"id": series.id, "bots": series.bots} for series in night.scoreboard.series.values()],
        "byes": night.scoreboard.byes,
        "expected_series": night.scoreboard.expected_series,
        "expected_games": night.games,
        "tables": night.tables,
        "wall_us": night.wall_us,
        "core_us": night.core_us,
        "measured": night.measured,
        "proposed_clock": fitting,
        "waiting_uploads": waiting,
    }
    if games := settings.schedule.games:
        games += -games % settings.conditions.rules.sides
        scales = list(settings.marks.values())
        fields["share_error"] = share_error = expected_reach([Scale(1)], games)
        fields["mark_error"] = mark_error = expected_reach(scales, games) if scales else None
        of_mark = f", and a mark to about ±{mark_error:.2g} of {total_of(scales):g}" if mark_error else ""
        text.append(
            f"With {games:,} games against each house bot, a share is known to about "
            f"±{100 * share_error:.2g} percentage points{of_mark}. Four times the games halve that."
        )
    if fitting is None:
        text += [*(() if games else _schedule_text(night)), *_estimate_text(night, clock)]
    else:
        times = {"move_time": fitting.move_time_us, "bank": fitting.bank_us}
        proposed = [f"{key}={microseconds // MILLISECOND}ms" for key, microseconds in times.items()]
        flags = [word for override in (*overrides, *proposed) for word in ("--set", override)]
        flags += [word for name in only for word in ("--only", name)]
        is_by_measure = night.measured and fitting.move_time_us <= night.move_time_us
        how = "at the times measured" if is_by_measure else "even if every bot uses all its time and its bank"
        text += [*_estimate_text(night, clock), f"\nThis clock fits into {finish_in}, {how}:"]
        text.append(f"  {command_in(league.folder, 'night', *flags)}")
    return Result(fields, text, remarks=reminder_of_disputes(league))


def _schedule_text(night: Forecast) -> Lines:
    scoreboard = night.scoreboard
    sides = scoreboard.rules.sides
    seats = ("Bot", "Opponent") if sides == 2 else [f"Seat {seat}" for seat in range(sides)]
    yield from table(("Series", *seats), [(series.id, *series.bots) for series in scoreboard.series.values()])
    for bye in scoreboard.byes:
        yield f"{bye.bot} has a bye in round {bye.round}."
    if later := scoreboard.expected_series - len(scoreboard.series):
        yield f"The pairings of {later:,} more series depend on the results."
    yield ""


def _estimate_text(night: Forecast, clock: Clock) -> Lines:
    bots = len(night.scoreboard.entrants)
    yield (
        f"{bots} bots play {night.scoreboard.expected_series:,} series, about {counted(night.games, 'game')}."
    )
    yield (
        f"That takes about {format_duration(night.wall_us)} on {counted(night.tables, 'table')} "
        f"({format_duration(night.core_us)} of core time)."
    )
    unmeasured = bots - len(night.measured)
    assumed = f" The other {unmeasured} are taken to use {format_duration(clock.move_time_us)} a move."
    yield f"Move times are measured for {counted(len(night.measured), 'bot')}.{assumed if unmeasured else ''}"


def announce(
    at: str | None = option(
        "--at TIME", 'Such as "2030-01-31 19:00", or 2h from now. Default: after [deals] notice.'
    ),
    overrides: list[str] | None = OVERRIDES,
    only: list[str] | None = _ONLY,
    skip_stuck: bool = option("--skip-stuck-uploads", "Leave out the uploads that could not be checked."),
    scheduler: str | None = options.SCHEDULER,
    unencrypted: bool = options.UNENCRYPTED,
    sandbox: Sandbox = SANDBOX,
    league: Path = LEAGUE,
) -> Result:
    """Fix the next night in public, before anyone can know its deals.

    It signs the entrants, the settings and a round of the league's beacon that is still to come.
    `referee night` then waits for that round.
    """
    opened = League(league)
    settings = _settings(opened, overrides, only)
    when = None if at is None else parsed("--at", partial(_when, zone=settings.zone), at)
    made = plan.announce(
        opened,
        replace(settings, notice=when) if isinstance(when, timedelta) else settings,
        at=when if isinstance(when, datetime) else None,
        venue=sandbox.venue(None, scheduler, unencrypted),
        skip_stuck_uploads=skip_stuck,
        on_news=tell,
    )
    local = f"{made.at.astimezone(settings.zone):%Y-%m-%d %H:%M:%S %Z}"
    house = len(read_sound(made.path, Announcement).record.plan.house)
    others = f" and {counted(house, 'house bot')}" if house else ""
    text = [
        f"Night {made.night} is announced, with {counted(made.entrants - house, 'bot')}{others}.",
        f"It will be dealt from round {made.round} of {made.chain}, at {local}.",
        f"Give the entrants {short_path(made.path)} before then, or publish it with `referee site OUT`.",
        f"`{command_in(league, 'night')}` waits for that round, and plays.",
    ]
    warning = "Warning: whoever has that chain's private key can work out its rounds in advance."
    return Result(vars(made), text, remarks=[] if made.public_chain else [warning])


def _when(text: str, zone: tzinfo | None) -> datetime | timedelta:
    with suppress(ValueError):
        return period(text.removeprefix("+"))
    return parse_moment(text, zone)
