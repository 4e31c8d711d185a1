"""`referee night` and `referee demo`."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from referee.base.errors import InputError
from referee.cli import options
from referee.cli.disputes import remind_of_disputes
from referee.cli.output import tell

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
    from referee.cli.forecast import print_forecast
    from referee.cli.night_report import print_night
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
    from referee.cli.night_report import print_night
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
    from referee.cli.night_report import showing_progress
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
    from referee.cli.night_report import showing_progress
    from referee.league.nights import resume_night

    with showing_progress() as show:
        return resume_night(league, venue=venue, on_progress=show)
