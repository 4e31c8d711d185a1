"""`referee rerun`."""

from itertools import chain
from pathlib import Path

from referee.base.errors import InputError
from referee.bots.starters import find_bot
from referee.cli.evidence import REPLAY_FILE, overruling_of, read_game, seat_in
from referee.cli.options import LEAGUE, SANDBOX, Sandbox, option
from referee.cli.output import (
    Lines,
    Result,
    duration,
    quotation,
    table,
)
from referee.league.league import League
from referee.league.settings import settings_for
from referee.records.lines import Replay
from referee.runner.rerun import Rerun, rerun_stored, rerun_submission


def rerun(
    file: Path = REPLAY_FILE,
    bot: str | None = option("--bot PATH", "Your own bot, or a mended one. Default: the stored bot."),
    seat: str | None = option("--seat N|BOT", "Whose requests. Default: whoever --bot is, or forfeited."),
    sandbox: Sandbox = SANDBOX,
    league: Path = LEAGUE,
) -> Result:
    """Send a bot the same requests again, and compare.

    It reports the first move that differs, with the old and new times, and then the exit status is 1. The
    others' moves come from the replay. No result changes. Under fuel, notes and times must be the same too.
    """
    game, _ = read_game(file)
    asked, venue = seat_in(game, seat), sandbox.venue()
    if bot is not None:
        settings = settings_for(league, None)
        reruns = rerun_submission(game, find_bot(bot), venue.under(settings), asked)
    elif league.is_dir():
        reruns = rerun_stored(game, League(league).store, league, venue, asked)
    else:
        raise InputError(
            f"There is no league in {league}. Give your bot with --bot PATH, or name the --league."
        )
    text = chain(*map(rerun_text, reruns), _what_stands(file, game))
    differs = any(one.first_difference for one in reruns)
    return Result({"reruns": [one.as_json() for one in reruns]}, text, status=1 if differs else 0)


def rerun_text(one: Rerun) -> Lines:
    yield f"{one.bot}, seat {one.seat}: {'the' if one.same_version else 'not the'} version that played."
    rows = [
        (
            step.number or "start",
            step.old,
            duration(step.old.charged_us),
            step.new,
            duration(step.new.charged_us),
        )
        for step in one.steps
    ]
    yield from table(("move", "then", "time", "now", "time"), rows, "rlrlr")
    if one.steps[-1].new.fault and one.output.strip():
        yield "The end of its output:"
        yield from end_of(one.output)
    yield f"{one.summary()}\n"


def end_of(output: str) -> Lines:
    return quotation(output, last=20, width=500)


def _what_stands(file: Path, game: Replay) -> Lines:
    if overruling := overruling_of(file, game):
        yield from overruling.sentences()
    yield "A rerun changes no result."
