"""How a command declares its arguments and flags, and the flags that several commands share."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import typer

from referee.base.errors import InputError
from referee.cli.output import command, warn

if TYPE_CHECKING:
    from referee.runner.venue import Venue
    from referee.sandbox.isolation import Isolation

_T = TypeVar("_T")


def argument(usage: str, help: str | None = None, **checks: Any) -> Any:
    """`usage` is as --help shows it. One in brackets may be left out."""
    return typer.Argument(None if usage.startswith("[") else ..., metavar=usage, help=help, **checks)


def option(usage: str, help: str, **settings: Any) -> Any:
    """`usage` is as --help shows it: "--jobs -j N" takes a value, and "--dry-run" is a switch."""
    names = [word for word in usage.split() if word.startswith("-")]
    metavar = next((word for word in usage.split() if word not in names), None)
    default = settings.pop("default", None if metavar else False)
    return typer.Option(default, *names, metavar=metavar, help=help, **settings)


def flags_of(function: Callable[..., object]) -> Iterator[inspect.Parameter]:
    """A parameter whose default is a dataclass, such as SANDBOX, stands for that class's flags."""
    for parameter in inspect.signature(function).parameters.values():
        yield from flags_of(type(parameter.default)) if is_dataclass(parameter.default) else [parameter]


def call_with(function: Callable[..., _T], flags: Mapping[str, object]) -> _T:
    """Call it with the values of `flags_of(function)`, each group of them in its dataclass."""
    arguments = {
        name: call_with(type(parameter.default), flags) if is_dataclass(parameter.default) else flags[name]
        for name, parameter in inspect.signature(function).parameters.items()
    }
    return function(**arguments)


DEFAULT_LEAGUE = Path("league")
LEAGUE = option("--league DIR", "The league's folder.", default=DEFAULT_LEAGUE, envvar="REFEREE_LEAGUE")
JSON = option("--json", "Print one JSON value and nothing else.")
SEED = option("--seed TEXT", "Fix the deals. A bot could guess it, so a night with it is practice.")
OVERRIDES = option("--set KEY=VALUE", "Override a setting, such as clock.move_time=200ms. Repeatable.")
JOBS = option("--jobs -j N", "The most tables at once. Default: what cores and memory allow.", min=1)
SCHEDULER = option("--scheduler ADDRESS", "Play on this Dask cluster, not on this machine.")
UNENCRYPTED = option("--unencrypted", "Let tokens, bots and deals cross a trusted network without TLS.")
ACCEPT_GAPS = option("--accept-gap NAME", "Go on without a protection that `doctor` finds missing.")


@dataclass(frozen=True)
class Form:
    """For a command whose result has rows. The others get --json without asking."""

    as_json: bool = JSON
    as_csv: bool = option("--csv", "Print CSV for a spreadsheet.")


@dataclass(frozen=True)
class Server:
    to: str | None = option("--to URL", "Send it to the league that is served at this address.")
    token: str | None = option(
        "--token TOKEN",
        "For --to. Rather leave it out: then it is asked for, or taken from $REFEREE_TOKEN.",
        envvar="REFEREE_TOKEN",
    )
    unencrypted: bool = UNENCRYPTED


@dataclass(frozen=True)
class Sandbox:
    """Its imports are late, because Windows loads this module and has no sandbox."""

    no_sandbox: bool = option("--no-sandbox", "Run bots with all your rights. Only for bots that you trust.")
    accept_gaps: list[str] | None = ACCEPT_GAPS

    def isolation(self) -> "Isolation":
        from referee.sandbox.isolation import Isolation

        if self.no_sandbox:
            warn("there is no sandbox: bots can read, change and send anything that you can.")
        return Isolation(enabled=not self.no_sandbox, accepted_gaps=frozenset(self.accept_gaps or ()))

    def venue(
        self, jobs: int | None = None, scheduler: str | None = None, unencrypted: bool = False
    ) -> "Venue":
        from referee.runner.venue import Venue

        return Venue(self.isolation(), jobs, scheduler, unencrypted)


FORM, SERVER, SANDBOX = Form(), Server(), Sandbox()


@dataclass(frozen=True)
class Tables:
    jobs: int | None = JOBS
    scheduler: str | None = SCHEDULER
    unencrypted: bool = UNENCRYPTED
    sandbox: Sandbox = SANDBOX

    def venue(self) -> "Venue":
        return self.sandbox.venue(self.jobs, self.scheduler, self.unencrypted)


TABLES = Tables()


def parsed(flag: str, parse: Callable[[str], _T], text: str) -> _T:
    try:
        return parse(text)
    except ValueError as error:
        raise InputError(f"{flag}: {error}") from error


def command_in(league: Path, *words: str | Path) -> str:
    """A command to suggest, with the `--league` flag unless it is the default."""
    return command(*words) if league == DEFAULT_LEAGUE else command(*words, "--league", league)
