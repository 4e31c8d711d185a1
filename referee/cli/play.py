"""`referee play`."""

from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from referee.base.errors import RefusalError
from referee.cli import options
from referee.cli.output import command, say

if TYPE_CHECKING:
    from referee.replay.lines import Replay


def play(
    bot: Annotated[str, typer.Argument(metavar="BOT", help="A bot's path, or a sample's name.")],
    seed: options.Seed = None,
    league: options.League = options.DEFAULT_LEAGUE,
    overrides: options.Overrides = None,
    no_sandbox: options.NoSandbox = False,
    accept_gaps: options.AcceptGaps = None,
) -> None:
    """Play against a bot yourself, in the terminal.

    You see what a bot would be told, and only the bot has a clock. The settings are the league's if there is
    a league, and otherwise the defaults.
    """
    from referee.bots.samples import find_bot
    from referee.cli.person import HELP, Person, PersonLeft, ask
    from referee.league.settings import settings_for
    from referee.runner.sparring import BOT_SEAT, PERSON_SEAT, sparring_with

    settings = settings_for(league, overrides)
    isolation = options.isolation_from(no_sandbox, accept_gaps)
    winners: list[int | None] = []
    with sparring_with(
        find_bot(bot), settings.conditions, isolation, settings.dependencies, seed
    ) as sparring:
        say(f"You play {sparring.name}. {HELP}")
        with suppress(PersonLeft):
            while not winners or ask("Another game? [Y/n] ") not in ("n", "no"):
                say(f"\nGame {len(winners) + 1}")
                replay = sparring.play(Person(sparring.name)).replay
                say(f"\n{_outcome(replay, bot)}")
                winners.append(replay.result.winner)
    say(f"You {winners.count(PERSON_SEAT)}, {sparring.name} {winners.count(BOT_SEAT)}.")


def _outcome(replay: "Replay", bot: str) -> str:
    from referee.replay.verdict import summary
    from referee.runner.sparring import BOT_SEAT, PERSON_SEAT
    from referee.scoring.results import Reason

    result, name = replay.result, replay.header.names[BOT_SEAT]
    if result.void:
        return f"{summary(replay)} {result.void.detail}"
    if result.reason.is_forfeit:
        verdict = f"{summary(replay)} See: {command('check', bot)}"
        if result.reason is Reason.NO_START:
            raise RefusalError(verdict)
        return verdict
    endings = {PERSON_SEAT: f"You win: {name} is the durak.", BOT_SEAT: f"{name} wins: you are the durak."}
    return "It is a draw." if result.winner is None else endings[result.winner]
