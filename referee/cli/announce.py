"""`referee announce`."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta, tzinfo
from typing import Annotated

import typer

from referee.base.errors import InputError
from referee.base.text import counted
from referee.cli import options
from referee.cli.output import print_json, say, short_path, tell, warn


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
    when = None if at is None else _time(at, settings.zone)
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


def _time(text: str, zone: tzinfo | None) -> datetime | timedelta:
    from referee.league.moments import parse_moment
    from referee.league.setting_values import period

    with suppress(ValueError):
        return period(text.removeprefix("+"))
    try:
        return parse_moment(text, zone)
    except ValueError as error:
        raise InputError(f"--at: {error}") from error
