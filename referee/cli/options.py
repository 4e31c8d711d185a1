"""The flags that several commands share, so that each is spelled and explained once."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from referee.league.settings import Settings
    from referee.replay.lines import Conditions
    from referee.sandbox.isolation import Isolation

DEFAULT_LEAGUE = Path("league")
_OF_NIGHTS = ("series", "night", "season", "entries", "deals", "schedule")

League = Annotated[
    Path, typer.Option("--league", metavar="DIR", envvar="REFEREE_LEAGUE", help="The league's folder.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON value and nothing else.")]
Seed = Annotated[
    str | None,
    typer.Option(
        "--seed", metavar="TEXT", help="Fix the deals. A bot could guess it, so a night with it is practice."
    ),
]
Jobs = Annotated[
    int | None,
    typer.Option(
        "--jobs",
        "-j",
        min=1,
        metavar="N",
        help="The most tables at once. Default: what cores and memory allow.",
    ),
]
Scheduler = Annotated[
    str | None,
    typer.Option("--scheduler", metavar="ADDRESS", help="Play on this Dask cluster, not on this machine."),
]
Unencrypted = Annotated[
    bool,
    typer.Option("--unencrypted", help="Let tokens, bots and deals cross a trusted network without TLS."),
]
Overrides = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="Override a setting, such as clock.move_time=200ms. Repeatable."
    ),
]
NoSandbox = Annotated[
    bool, typer.Option("--no-sandbox", help="Run bots with all your rights. Only for bots that you trust.")
]
AcceptGaps = Annotated[
    list[str] | None,
    typer.Option(
        "--accept-gap", metavar="NAME", help="Go on without a protection that `doctor` finds missing."
    ),
]


def isolation_from(no_sandbox: bool, accept_gaps: list[str] | None) -> "Isolation":
    from referee.cli.output import warn
    from referee.sandbox.isolation import Isolation

    if no_sandbox:
        warn("there is no sandbox: bots can read, change and send anything that you can.")
    return Isolation(enabled=not no_sandbox, accepted_gaps=frozenset(accept_gaps or ()))


def at_a_table_of(players: int, conditions: "Conditions", overrides: list[str] | None) -> "Conditions":
    """A table for those who are named, whatever the league's is, unless `--set` or teams fix its size."""
    import dataclasses

    from msgspec.structs import replace

    from referee.cli.output import tell
    from referee.durak.rules import MAX_PLAYERS
    from referee.league.settings import keys_in

    rules = conditions.rules
    is_set = ("rules", "players") in keys_in(overrides)
    if is_set or rules.teams or players == rules.players or players > MAX_PLAYERS:
        return conditions
    if rules.players > 2:
        tell(f"The league's tables seat {rules.players}. This one seats {players}.")
    return replace(conditions, rules=dataclasses.replace(rules, players=players))


def settings_or_defaults(league: Path, overrides: list[str] | None) -> "Settings":
    """For the commands that need no league. After a typo in its name, a bot would pass under other rules."""
    from referee.base.errors import InputError
    from referee.league.settings import SETTINGS_FILE, settings_for

    if league != DEFAULT_LEAGUE and not (league / SETTINGS_FILE).exists():
        raise InputError(f"There is no league in {league}. Name one, or name none for the default settings.")
    settings = settings_for(league, overrides)
    refuse_overrides(overrides, "only a league's nights use it", *_OF_NIGHTS)
    if not settings.conditions.clock.is_fuel:
        refuse_overrides(overrides, "it needs --set meter=fuel", "fuel_per_second")
    return settings


def refuse_overrides(overrides: list[str] | None, why: str, *unused: str) -> None:
    """`unused` are the sections and keys that the command would pass over."""
    from referee.base.errors import InputError
    from referee.league.settings import keys_in

    for section, key in keys_in(overrides):
        if section in unused or key in unused:
            raise InputError(f"--set {section}.{key} would change nothing here: {why}. Leave it out.")


def warn_if_stale(*bots: str) -> None:
    from referee.bots.submission.staleness import stale_build
    from referee.cli.output import warn

    for warning in filter(None, map(stale_build, map(Path, bots))):
        warn(warning)


def command_in(league: Path, *words: str | Path) -> str:
    """A command to suggest, with the `--league` flag unless it is the default."""
    from referee.cli.output import command

    return command(*words) if league == DEFAULT_LEAGUE else command(*words, "--league", league)
