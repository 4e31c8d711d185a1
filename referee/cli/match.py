"""`referee match`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from referee.base.errors import InputError
from referee.cli import options
from referee.cli.output import tell

_BOT_HELP = (
    "A bot's path, a sample's or an entrant's name, or unix:SOCKET for a bot that you have started. "
    "Arguments go in the same quotes: 'mybot --depth 3'."
)


def match(
    first: Annotated[str, typer.Argument(metavar="BOT", help=_BOT_HELP)],
    second: Annotated[str, typer.Argument(metavar="OPPONENT", help="Named in the same ways.")],
    others: Annotated[
        list[str] | None,
        typer.Argument(metavar="[OPPONENT]...", help="Up to three more, for a larger table."),
    ] = None,
    games: Annotated[
        int | None,
        typer.Option(
            "--games", "-n", metavar="N", help="How many games. Default: about 100, or what --sprt needs."
        ),
    ] = None,
    sprt: Annotated[
        bool, typer.Option("--sprt", help="Stop once it is known whether BOT is the stronger.")
    ] = False,
    elo0: Annotated[
        float | None, typer.Option(metavar="ELO", help="For --sprt: a lead that is no gain. Default: 0.")
    ] = None,
    elo1: Annotated[
        float | None, typer.Option(metavar="ELO", help="For --sprt: a lead worth finding. Default: 20.")
    ] = None,
    gate: Annotated[
        bool, typer.Option("--gate", help="Exit with status 1 unless BOT is shown to be the stronger.")
    ] = False,
    seed: options.Seed = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep the replays, and the bots' output, here.")
    ] = None,
    overrides: options.Overrides = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    unencrypted: options.Unencrypted = False,
    no_sandbox: options.NoSandbox = False,
    accept_gaps: options.AcceptGaps = None,
    league: options.League = options.DEFAULT_LEAGUE,
    as_json: options.Json = False,
) -> None:
    """Play two to five bots against each other, to see which is strongest.

    Each deal is played from every seat, under the league's settings if there is a league and otherwise the
    defaults. With a bot that you have started yourself, as in a debugger, there is no clock.
    """
    from referee.cli.match_report import print_match, showing_match
    from referee.league.entered import entered_bots
    from referee.league.folder import League
    from referee.runner.attached import address_in
    from referee.runner.match import play_match, require_seats
    from referee.runner.venue import Venue
    from referee.scoring.sprt import Sprt

    bounds = {name: elo for name, elo in (("elo0", elo0), ("elo1", elo1)) if elo is not None}
    if bounds and not sprt:
        raise InputError("--elo0 and --elo1 are the bounds of a test. Add --sprt.")
    bots = (first, second, *(others or ()))
    options.warn_if_stale(*bots)
    settings = options.settings_or_defaults(league, overrides)
    if any(map(address_in, bots)):
        why = "with a bot that you have started yourself there is no clock"
        options.refuse_overrides(overrides, why, "move_time", "bank")
    conditions = options.at_a_table_of(len(bots), settings.conditions, overrides)
    require_seats(len(bots), conditions.rules)  # `play_match` would take a --set of 2 for the default
    entered = None
    with suppress(InputError):  # no league, or one that is damaged: bots that are named by path still play
        opened = League(league)
        entered = entered_bots(opened) if opened.database_file.exists() else None
    with showing_match(as_json) as show:
        played = play_match(
            *bots,
            games=games,
            sprt=Sprt(**bounds) if sprt else None,
            seed=seed,
            conditions=conditions,
            dependencies=settings.dependencies,
            build=settings.build,
            entered=entered,
            venue=Venue(options.isolation_from(no_sandbox, accept_gaps), jobs, scheduler, unencrypted),
            out=out,
            on_progress=show,
        )
    print_match(played, as_json)
    if gate and played.score.strongest != 0:
        tell(f"--gate: {played.bots[0].name} is not shown to be the stronger.")
        raise typer.Exit(1)
