"""`referee play`."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from referee.base.errors import InputError, RefusalError
from referee.base.text import listed, ordinal
from referee.cli import options
from referee.cli.output import command, say

if TYPE_CHECKING:
    from referee.durak import Rules
    from referee.replay.lines import Result


def play(
    bot: Annotated[str, typer.Argument(metavar="BOT", help="A bot's path, or a sample's name.")],
    others: Annotated[
        list[str] | None,
        typer.Argument(metavar="[BOT]...", help="Up to three more, who sit clockwise from the first."),
    ] = None,
    replay: Annotated[
        Path | None, typer.Option("--from", metavar="FILE", help="Take over a recorded game, at --move.")
    ] = None,
    move: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="With --from: you make this move. Default: the first."),
    ] = None,
    seed: options.Seed = None,
    league: options.League = options.DEFAULT_LEAGUE,
    overrides: options.Overrides = None,
    no_sandbox: options.NoSandbox = False,
    accept_gaps: options.AcceptGaps = None,
) -> None:
    """Play against bots yourself, in the terminal.

    You see what a bot would be told, and only the bots have a clock. The settings are the league's if there
    is a league, and otherwise the defaults. A single bot takes all the other seats.
    """
    from msgspec.structs import replace

    from referee.bots.samples import find_bot
    from referee.cli.person import Person, PersonLeft, ask, help_for
    from referee.cli.replay import opened
    from referee.durak.rules import MAX_PLAYERS
    from referee.runner.sparring import position_for_person, sparring_with

    settings = options.settings_or_defaults(league, overrides)
    if (named := 1 + len(others or ())) >= MAX_PLAYERS:
        raise InputError(f"A table seats you and at most {MAX_PLAYERS - 1} bots, and here are {named}.")
    if move and not replay:
        raise InputError("--move counts in a recorded game. Name its replay with --from.")
    start = position_for_person(opened(replay)[0], move or 1) if replay else None
    if start:
        options.refuse_overrides(overrides, "a recorded game goes on under its own rules", "rules")
        conditions = replace(settings.conditions, rules=start.rules)
        bots = [bot, *others] if others else [bot] * (start.rules.players - 1)
    elif others:
        bots = [bot, *others]
        conditions = options.at_a_table_of(1 + len(bots), settings.conditions, overrides)
    else:
        conditions = settings.conditions
        bots = [bot] * (conditions.rules.players - 1)
    isolation = options.isolation_from(no_sandbox, accept_gaps)
    winners: list[int | None] = []
    with sparring_with(
        list(map(find_bot, bots)), conditions, isolation, settings.dependencies, seed, settings.build
    ) as sparring:
        names, rules = sparring.names, conditions.rules
        sides = [listed(names[side :: rules.sides]) for side in range(rules.sides)]
        say(f"{sides[0]} play {listed(sides[1:])}. {help_for(rules)}")
        with suppress(PersonLeft):
            while not winners or ask("Another game? [Y/n] ") not in ("n", "no"):
                say(f"\nGame {len(winners) + 1}")
                result, forfeits = sparring.play(Person(names), len(winners) + 1, start)
                say()
                _tell_of_forfeits(result, forfeits, bots)
                if not result.reason.is_forfeit:
                    say(_outcome(result, sides, rules))
                winners.append(result.winner)
    say(", ".join(f"{name} {winners.count(side)}" for side, name in enumerate(sides)) + ".")


def _tell_of_forfeits(result: "Result", forfeits: dict[int, str], bots: Sequence[str]) -> None:
    from referee.scoring.results import Reason

    for seat, fault in enumerate(result.faults):
        if fault:
            verdict = f"{forfeits[seat]} See: {command('check', bots[seat - 1])}"
            if fault.reason is Reason.NO_START:
                raise RefusalError(verdict)
            say(verdict)


def _outcome(result: "Result", sides: Sequence[str], rules: "Rules") -> str:
    if result.void:
        return f"The game is void, through no fault of a bot: {result.void.detail}"
    if rules.sides > 2:
        ranked = sorted(zip(result.places, sides, strict=True), key=lambda entry: entry[0])
        return f"The places: {', '.join(f'{ordinal(place)} {name}' for place, name in ranked)}."
    if result.winner is None:
        return "It is a draw."
    if rules.teams:
        return f"{sides[result.winner]} win."
    return f"{sides[1]} wins: you are the durak." if result.winner else f"You win: {sides[1]} is the durak."
