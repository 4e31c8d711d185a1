"""The flags that several commands share, so that each is spelled and explained once."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from referee.sandbox.isolation import Isolation

DEFAULT_LEAGUE = Path("league")

League = Annotated[
    Path, typer.Option("--league", metavar="DIR", envvar="REFEREE_LEAGUE", help="The league's folder.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON value and nothing else.")]
Seed = Annotated[
    str | None,
    typer.Option(
        "--seed", metavar="TEXT", help="Fix the deals. A bot could guess it, so it is for practice."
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


def warn_if_stale(*bots: str) -> None:
    from referee.bots.submission.staleness import stale_build
    from referee.cli.output import warn

    for warning in filter(None, map(stale_build, map(Path, bots))):
        warn(warning)


def command_in(league: Path, *words: str | Path) -> str:
    """A command to suggest, with the `--league` flag unless it is the default."""
    from referee.cli.output import command

    return command(*words) if league == DEFAULT_LEAGUE else command(*words, "--league", league)
