"""The `referee` command: its list of subcommands, and how errors become exit statuses."""

import functools
import io
import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from referee import __version__
from referee.base.errors import HostError, InputError, RefereeError
from referee.cli.analyse import analyse, dataset
from referee.cli.announce import announce
from referee.cli.backup import backup, restore
from referee.cli.check import check
from referee.cli.classroom import import_, roster, sources
from referee.cli.disputes import disputes
from referee.cli.doctor import doctor
from referee.cli.entrant import erase, rename
from referee.cli.entries import bots, withdraw
from referee.cli.export import export
from referee.cli.grades import grades
from referee.cli.history import games, nights, report
from referee.cli.invite import invite
from referee.cli.league import init, rebuild
from referee.cli.match import match
from referee.cli.new_bot import new_bot
from referee.cli.night import demo, night
from referee.cli.output import say, tell
from referee.cli.play import play
from referee.cli.repairs import record_loss, retire_secret
from referee.cli.replay import replay
from referee.cli.rerun import rerun
from referee.cli.ruling import ruling
from referee.cli.site import serve, site
from referee.cli.standings import standings
from referee.cli.submit import submit
from referee.cli.verify import verify

COMMANDS: dict[str, list[Callable[..., None]]] = {
    "Writing a bot": [new_bot, check, match, play, analyse, dataset],
    "Running a league": [demo, init, submit, bots, withdraw, rename, erase, announce, night, doctor],
    "Teaching a class": [roster, import_, grades, sources],
    "Results": [standings, nights, games, report],
    "Publishing": [site, serve, invite],
    "Settling a dispute": [replay, verify, rerun, export, disputes, ruling],
    "Against damage": [backup, restore, rebuild, record_loss, retire_secret],
}
_ON_WINDOWS = (new_bot, analyse, dataset, replay, verify)  # and any command that is sent --to a server
_CLOSED_PIPE_STATUS = 141  # as a shell reports SIGPIPE


def _command_name(function: Callable[..., None]) -> str:
    return function.__name__.rstrip("_").replace("_", "-")


def _as_command(function: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(function)
    def run(**arguments: object) -> None:
        if sys.platform == "win32" and function not in _ON_WINDOWS and not arguments.get("to"):
            raise InputError(
                f"`referee {_command_name(function)}` needs Linux or macOS. On Windows, run it in WSL2: "
                "`wsl --install` sets that up."
            )
        try:
            function(**arguments)
        except BrokenPipeError:
            # typer would exit with 1, which means a failed check. Python would complain as it flushes.
            for stream in (sys.stdout, sys.stderr):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
            sys.exit(_CLOSED_PIPE_STATUS)

    return run


class _GroupedByRole(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for role, functions in COMMANDS.items():
            names = map(_command_name, functions)
            with formatter.section(role):
                formatter.write_dl(
                    [(name.ljust(13), self.commands[name].get_short_help_str(80)) for name in names]
                )


def _print_version(wanted: bool) -> None:
    if wanted:
        say(f"durak-referee {__version__}")
        raise typer.Exit


def _referee(
    league: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The league's folder. Default: $REFEREE_LEAGUE or ./league."),
    ] = None,
    _version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit."),
    ] = False,
) -> None:
    """A tournament referee for Durak bots, with results that anyone can check.

    Exit status: 0 done, 1 a check failed or a bot was refused, 2 wrong call or bad input, 3 the host or the
    referee failed.
    """
    if league is not None:
        # The flag may stand before the command or after it, and the commands all read this variable.
        os.environ["REFEREE_LEAGUE"] = str(league)


def build_app() -> typer.Typer:
    app = typer.Typer(
        cls=_GroupedByRole,
        callback=_referee,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    for functions in COMMANDS.values():
        for function in functions:
            app.command(_command_name(function))(_as_command(function))
    return app


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a console may lack ♠, or a bot's script
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) is signal.SIG_DFL:
            signal.signal(getattr(signal, name), lambda number, _frame: sys.exit(128 + number))
    try:
        build_app()(prog_name="referee")
    except Exception as error:
        failure = _explained(error)
        tell(f"Error: {failure}")
        sys.exit(failure.exit_status)


def _explained(error: Exception) -> RefereeError:
    if isinstance(error, RefereeError):
        return error
    if isinstance(error, OSError):
        return HostError(f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}.")
    import tempfile
    import traceback

    with tempfile.NamedTemporaryFile("w", prefix="referee-bug-", suffix=".txt", delete=False) as report:
        traceback.print_exception(error, file=report)
    return RefereeError(
        f"a bug in the referee, and no fault of any bot: {error!r}. Please report it with {report.name}."
    )
