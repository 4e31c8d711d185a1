"""`referee rerun`."""

from typing import TYPE_CHECKING, Annotated

import typer

from referee.base.errors import InputError
from referee.cli import options
from referee.cli.output import print_json, print_table, say
from referee.cli.replay import ReplayFile, opened, overruling_of, seat_in

if TYPE_CHECKING:
    from referee.runner.rerun import Rerun, Response

_OUTPUT_LINES_SHOWN = 20


def rerun(
    file: ReplayFile,
    bot: Annotated[
        str | None,
        typer.Option("--bot", metavar="PATH", help="Your own bot, or a mended one. Default: the stored bot."),
    ] = None,
    seat: Annotated[
        str | None,
        typer.Option(
            "--seat", metavar="N|BOT", help="Whose requests. Default: whoever --bot is, or forfeited."
        ),
    ] = None,
    no_sandbox: options.NoSandbox = False,
    accept_gaps: options.AcceptGaps = None,
    league: options.League = options.DEFAULT_LEAGUE,
    as_json: options.Json = False,
) -> None:
    """Send a bot the same requests again, and compare.

    It reports the first move that differs, with the old and new times, and then the exit status is 1. The
    others' moves come from the replay. No result changes. Under fuel, notes and times must be the same too.
    """
    from referee.bots.samples import find_bot
    from referee.league.folder import League
    from referee.league.settings import settings_for
    from referee.runner.rerun import rerun_stored, rerun_submission

    game, _ = opened(file)
    asked = seat_in(game, seat)
    isolation = options.isolation_from(no_sandbox, accept_gaps)
    if bot is not None:
        settings = settings_for(league, None)
        reruns = rerun_submission(
            game, find_bot(bot), isolation, asked, settings.dependencies, settings.build
        )
    elif league.is_dir():
        reruns = rerun_stored(game, League(league).store, league, isolation, asked)
    else:
        raise InputError(
            f"There is no league in {league}. Give your bot with --bot PATH, or name the --league."
        )
    if as_json:
        print_json({"reruns": [one.as_json() for one in reruns]})
    else:
        for one in reruns:
            print_rerun(one)
        overruling = overruling_of(file, game)
        say("\n".join([*(overruling.sentences() if overruling else ()), "A rerun changes no result."]))
    raise typer.Exit(1 if any(one.first_difference for one in reruns) else 0)


def print_rerun(one: "Rerun") -> None:
    say(f"{one.bot}, seat {one.seat}: {'the' if one.same_version else 'not the'} version that played.")
    rows = [
        (step.number or "start", step.old, _time(step.old), step.new, _time(step.new)) for step in one.steps
    ]
    print_table(("move", "then", "time", "now", "time"), rows, align="rlrlr")
    last = one.steps[-1]
    if last.new.fault and one.output.strip():
        say("The end of its output:")
        for line in one.output.splitlines()[-_OUTPUT_LINES_SHOWN:]:
            say(f"  | {line[:500]}")
    say(f"{one.summary()}\n")


def _time(response: "Response") -> str:
    from referee.base.units import format_duration

    return "-" if response.charged_us is None else format_duration(response.charged_us)
