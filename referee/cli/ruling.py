"""`referee ruling`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from referee.base.errors import InputError
from referee.cli import options
from referee.cli.disputes import remind_of_disputes
from referee.cli.output import say

if TYPE_CHECKING:
    from referee.league.night import Night


class _Action(StrEnum):
    VOID = "void"
    AWARD = "award"
    DISQUALIFY = "disqualify"


def ruling(
    action: Annotated[_Action, typer.Argument(metavar="void|award|disqualify", case_sensitive=False)],
    subject: Annotated[
        str,
        typer.Argument(metavar="FILE|BOT", help="The game's replay, or the name of the bot to disqualify."),
    ],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why. It is published with the ruling.")],
    winner: Annotated[
        str | None, typer.Option(metavar="BOT", help="The bot that is awarded the game.")
    ] = None,
    night: Annotated[
        str | None,
        typer.Option("--night", metavar="NIGHT", help="For a disqualification. Default: the latest."),
    ] = None,
    no_sandbox: options.NoSandbox = False,
    accept_gaps: options.AcceptGaps = None,
    league: options.League = options.DEFAULT_LEAGUE,
    as_json: options.Json = False,
) -> None:
    """Void a game, award it, or disqualify a bot from a night.

    Nothing is overwritten: the ruling is signed and joins the league's records. A void game is played again
    on its deal, and a series that is left undecided goes on, with the night's bot versions.
    """
    from referee.cli.night_report import print_night, showing_progress
    from referee.league.folder import League
    from referee.league.nights import make_ruling
    from referee.replay.reading import read_replay
    from referee.runner.venue import Venue
    from referee.scoring.rulings import Action, Ruling

    if (winner is not None) != (action is _Action.AWARD):
        raise InputError("--winner names the bot that gets the game. Give it with `award`, and only then.")
    opened = League(league)
    if action is _Action.DISQUALIFY:
        decision, replay = Ruling(Action.DISQUALIFY, reason, bot=subject), None
    else:
        replay = read_replay(Path(subject))
        if replay.header.night is None:
            raise InputError(f"{subject} is a game of a match. Only a night's games can be ruled on.")
        if night is not None:
            raise InputError("A replay names its own night. Leave out --night.")
        night = replay.header.night
        decision = Ruling(Action(action), reason, replay.header.series, replay.header.game, winner)
    venue = Venue(options.isolation_from(no_sandbox, accept_gaps))
    with showing_progress() as show:
        ruled = make_ruling(opened, decision, night, about=replay, venue=venue, on_progress=show)
    print_night(ruled, as_json)
    if replay and not as_json:
        _print_outcome(ruled, replay.header.series, replay.header.game)
    remind_of_disputes(opened)


def _print_outcome(night: "Night", series_id: str, number: int) -> None:
    from referee.replay.listing import name_at

    series = night.scoreboard.series[series_id]
    game = next(game for game in series.games if game.number == number)
    winner = name_at(game.winner, series.bots) or "nobody"
    if len(series.bots) == 2:
        score = f" {'–'.join(map(str, series.score))} ".join(series.bots)
    else:
        score = ", ".join(f"{bot} {points}" for bot, points in zip(series.bots, series.score, strict=True))
    say(
        f"\nGame {number} now goes to {winner} ({game.reason}, attempt {game.attempt}). "
        f"The series ends {score}."
    )
