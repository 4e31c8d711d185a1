"""The `referee` command: its list of subcommands, how one is run, and how errors become exit statuses."""

import functools
import importlib
import io
import os
import signal
import sys
import tempfile
import traceback
from collections.abc import Callable, Iterator, Mapping
from inspect import Parameter, Signature
from pathlib import Path
from typing import Any, NoReturn

import typer
from typer.core import TyperCommand, TyperGroup

from referee import __version__
from referee.base.errors import HostError, InputError, RefereeError
from referee.cli.options import JSON, call_with, flags_of, option
from referee.cli.output import Result, print_result, say, tell

# Each command is a function in a module of this package, which is imported only when the command is called.
ROLES = {
    "Writing a bot": "new_bot.new_bot check.check match.match play.play analyse.analyse analyse.dataset",
    "Running a league": (
        "night.demo league.init submit.submit entrants.bots entrants.withdraw entrants.rename entrants.erase "
        "night.announce night.night league.doctor"
    ),
    "Teaching a class": "classroom.roster classroom.import_ grades.grades classroom.sources",
    "Results": "results.standings results.nights results.games results.report",
    "Publishing": "publishing.site publishing.serve entrants.invite",
    "Settling a dispute": (
        "evidence.replay evidence.verify rerun.rerun export.export disputes.disputes disputes.ruling"
    ),
    "Against damage": (
        "backup.backup backup.restore repairs.rebuild repairs.record_loss repairs.retire_secret"
    ),
}
COMMANDS = {
    function.rstrip("_").replace("_", "-"): (role, module, function)
    for role, places in ROLES.items()
    for module, function in (place.split(".") for place in places.split())
}
# Only the modules of these can be imported on Windows, which lacks `fcntl`.
_ON_WINDOWS = ("new-bot", "analyse", "dataset", "replay", "verify")
_ON_WINDOWS_WITH_A_SERVER = ("check", "submit")
_CLOSED_PIPE_STATUS = 141  # as a shell reports SIGPIPE
_JSON = Parameter("as_json", Parameter.KEYWORD_ONLY, default=JSON, annotation=bool)


class _LazyCommands(Mapping[str, Any]):
    def __iter__(self) -> Iterator[str]:
        return iter(COMMANDS)

    def __len__(self) -> int:
        return len(COMMANDS)

    def __getitem__(self, name: str) -> Any:
        _, module, function = COMMANDS[name]
        if sys.platform == "win32" and name not in _ON_WINDOWS + _ON_WINDOWS_WITH_A_SERVER:
            return _unloaded(name)
        app = typer.Typer(add_completion=False, rich_markup_mode=None)
        command = getattr(importlib.import_module(f"referee.cli.{module}"), function)
        app.command(name, cls=_WithLists, help=command.__doc__)(_as_command(name, command))
        return typer.main.get_command(app)


def _unloaded(name: str) -> TyperCommand:
    """The command with its docstring alone, for Windows and for the list in --help.

    To import every command would make that list several times as slow, and even to parse them is felt.
    """
    _, module, function = COMMANDS[name]
    source = Path(__file__).with_name(f"{module}.py").read_text(encoding="utf-8")
    return TyperCommand(
        name,
        help=source.partition(f"\ndef {function}(")[2].split('"""')[1],
        callback=functools.partial(_refuse_on_windows, name),
        context_settings={"ignore_unknown_options": True, "allow_extra_args": True},
        rich_markup_mode=None,
    )


def _refuse_on_windows(name: str) -> NoReturn:
    raise InputError(
        f"`referee {name}` needs Linux or macOS. On Windows, run it in WSL2: `wsl --install` sets that up."
    )


def _as_command(name: str, function: Callable[..., Result | None]) -> Callable[..., None]:
    """The function as typer calls it: with each flag by itself, and with its result printed."""

    def run(**flags: Any) -> None:
        as_json, as_csv = flags.get("as_json", False), flags.get("as_csv", False)
        if sys.platform == "win32" and name not in _ON_WINDOWS and not flags.get("to"):
            _refuse_on_windows(name)
        if as_json and as_csv:
            raise InputError("Choose one of --json and --csv.")
        try:
            if result := call_with(function, flags):
                print_result(result, as_json, as_csv)
                raise result.stopped_by or typer.Exit(result.status)
        except BrokenPipeError:
            # typer would exit with 1, which means a failed check. Python would complain as it flushes.
            for stream in (sys.stdout, sys.stderr):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
            sys.exit(_CLOSED_PIPE_STATUS)

    parameters = {flag.name: flag for flag in flags_of(function)}
    if function.__annotations__["return"] is Result:  # so a command's annotations may not be postponed
        parameters.setdefault("as_json", _JSON)
    run.__signature__ = Signature(list(parameters.values()))  # type: ignore[attr-defined]
    return run


class _WithLists(TyperCommand):
    """A flag that is shown as `--against BOT...` takes each word up to the next flag."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        lists = {name for flag in self.params if (flag.metavar or "").endswith("...") for name in flag.opts}
        words, flag = list[str](), ""
        for word in args:
            if word.startswith("-"):
                flag = word.partition("=")[0]
            elif flag in lists and words[-1] != flag:
                words.append(flag)
            words.append(word)
        return super().parse_args(ctx, words)


class _GroupedByRole(TyperGroup):
    def __init__(self, **settings: Any) -> None:
        settings["commands"] = _LazyCommands()
        super().__init__(**settings)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for role in ROLES:
            names = [name for name, (its_role, *_) in COMMANDS.items() if its_role == role]
            rows = [(name.ljust(13), _unloaded(name).get_short_help_str(80)) for name in names]
            with formatter.section(role):
                formatter.write_dl(rows)


def _print_version(wanted: bool) -> None:
    if wanted:
        say(f"durak-referee {__version__}")
        raise typer.Exit


def _referee(
    league: Path | None = option(
        "--league DIR", "The league's folder. Default: $REFEREE_LEAGUE or ./league."
    ),
    _version: bool = option(
        "--version", "Show the version and exit.", callback=_print_version, is_eager=True
    ),
) -> None:
    """A tournament referee for Durak bots, with results that anyone can check.

    Exit status: 0 done, 1 a check failed or a bot was refused, 2 wrong call or bad input, 3 the host or the
    referee failed.
    """
    if league is not None:
        # The flag may stand before the command or after it, and the commands all read this variable.
        os.environ["REFEREE_LEAGUE"] = str(league)


def build_app() -> typer.Typer:
    return typer.Typer(
        cls=_GroupedByRole,
        callback=_referee,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )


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
    with tempfile.NamedTemporaryFile("w", prefix="referee-bug-", suffix=".txt", delete=False) as report:
        traceback.print_exception(error, file=report)
    return RefereeError(
        f"a bug in the referee, and no fault of any bot: {error!r}. Please report it with {report.name}."
    )
