"""`referee check`, here or on a server."""

import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from referee.base.errors import InputError, RefereeError, RefusalError
from referee.base.text import counted
from referee.cli.options import (
    DEFAULT_LEAGUE,
    AcceptGaps,
    Json,
    League,
    NoSandbox,
    Overrides,
    Unencrypted,
    isolation_from,
    settings_or_defaults,
    warn_if_stale,
)
from referee.cli.output import StatusLine, print_json, print_table, say, tell

if TYPE_CHECKING:
    from referee.bots.store import StoredBot
    from referee.league.upload import Upload
    from referee.runner.check_report import CheckReport, Failure

To = Annotated[
    str | None,
    typer.Option("--to", metavar="URL", help="Send it to the league that is served at this address."),
]
Token = Annotated[
    str | None,
    typer.Option(
        "--token",
        metavar="TOKEN",
        envvar="REFEREE_TOKEN",
        help="For --to. Rather leave it out: then it is asked for, or taken from $REFEREE_TOKEN.",
    ),
]


def check(
    bot: Annotated[
        str, typer.Argument(metavar="PATH", help="A bot's file, folder or archive, or a sample's name.")
    ],
    league: League = DEFAULT_LEAGUE,
    to: To = None,
    token: Token = None,
    unencrypted: Unencrypted = False,
    overrides: Overrides = None,
    no_sandbox: NoSandbox = False,
    accept_gaps: AcceptGaps = None,
    as_json: Json = False,
) -> None:
    """Try a bot against the protocol, the clock and the limits.

    It is started in the sandbox, and plays chosen positions and whole games, under the league's settings if
    there is a league and otherwise the defaults. Nothing is entered or kept.
    """
    from referee.replay.codec import plain

    warn_if_stale(bot)
    checked: StoredBot | Upload
    if to is not None:
        local = {"--set": overrides, "--no-sandbox": no_sandbox, "--accept-gap": accept_gaps}
        checked = send(to, token, unencrypted, bot, "check", local)
        if (report := checked.check) is None:
            raise RefusalError(checked.problem)
    else:
        from referee.bots.samples import find_bot
        from referee.runner.check import check_path

        settings = settings_or_defaults(league, overrides)
        isolation = isolation_from(no_sandbox, accept_gaps)
        checked, report = check_path(
            find_bot(bot), settings.conditions, isolation, settings.dependencies, build=settings.build
        )
    if as_json:
        print_json(
            {"name": checked.name, "digest": checked.digest, "mended": checked.mended, **plain(report)}
        )
    else:
        say(f"Checked {checked.name} ({str(checked.digest)[:12]}).")
        for sentence in checked.mended:
            say(f"Mended: {sentence}")
        say()
        print_report(report)
    raise typer.Exit(0 if report.passed else 1)


def print_report(report: "CheckReport") -> None:
    """The steps, what the bot used against the limits, the evidence of a failure, and the verdict."""
    print_table(
        ("step", "result", ""),
        ((step.name, "ok" if step.passed else "FAILED", step.detail) for step in report.steps),
    )
    say()
    print_table(("", "used", "limit"), _use_against_limits(report), align="lr")
    if report.failure:
        _print_evidence(report.failure)
    say()
    for warning in report.warnings:
        say(f"Warning: {warning}")
    if report.failure:
        say(f"Failed at {report.steps[-1].name}: {report.steps[-1].detail}.")
        if report.failure.cause:
            say(f"Likely cause: {report.failure.cause}")
    else:
        say("Passed." if report.sandbox else "Passed, with no sandbox.")


def _use_against_limits(report: "CheckReport") -> list[tuple[str, str, str]]:
    from referee.base.units import format_duration, format_size

    def duration(microseconds: int | None) -> str:
        return "-" if microseconds is None else format_duration(microseconds)

    clock, limits = report.conditions.clock, report.conditions.limits
    per_move = f"{duration(clock.move_time_us)}, then a bank of {duration(clock.bank_us)} for each game"
    return [
        ("start", duration(report.start_us), duration(clock.start_time_us)),
        (
            "slowest move",
            duration(report.slowest_move_us),
            per_move if clock.bank_us else duration(clock.move_time_us),
        ),
        (
            "peak memory",
            format_size(report.peak_memory) if report.peak_memory else "-",
            format_size(limits.memory),
        ),
    ]


def _print_evidence(failure: "Failure") -> None:
    if failure.request:
        say("\nThe request:")
        for label, text in failure.situation.items():
            say(f"  {label:<12} {text}")
        say(f"  {'as JSON':<12} {failure.request}")
        say(f"\nThe reply: {failure.reply or 'none'}")
    say("\nThe bot's output:" if failure.output.strip() else "\nThe bot printed nothing.")
    for line in failure.output.strip("\r\n").splitlines():
        say(f"  | {line}")


if TYPE_CHECKING:
    from referee.league.upload import Upload


def send(
    url: str, token: str | None, unencrypted: bool, bot: str, purpose: str, local_flags: Mapping[str, object]
) -> "Upload":
    from referee.bots.samples import find_bot
    from referee.league.upload import Purpose
    from referee.web.remote.connection import Connection
    from referee.web.remote.sending import send_bot

    if flag := next(filter(local_flags.get, local_flags), None):
        raise InputError(f"{flag} cannot go with --to: the token names the bot, and the league checks it.")
    if url.startswith("-"):
        raise InputError("--to lacks its address, such as https://league.example.")
    if token is None and sys.stdin and sys.stdin.isatty():  # any user of the machine can read a command line
        token = typer.prompt("Your token (it is not shown)", hide_input=True, err=True)
    league = Connection(url, token, unencrypted=unencrypted)
    with StatusLine() as status:
        upload = send_bot(
            league, find_bot(bot), Purpose(purpose), lambda news: status.update(partial(_news, news))
        )
    with suppress(RefereeError):  # the verdict stands, whatever has become of the server
        if upload.receipt:
            tell_if_announced(league.account().announced)
    return upload


def tell_if_announced(night: str | None) -> None:
    if night:
        tell(f"Night {night} is announced. What came after that plays in the night after it.")


def _news(upload: "Upload") -> str:
    if upload.night_running:
        return "Received. A night is running, and it is checked after that, even if you stop waiting."
    if upload.delay:
        return f"Received, and waiting. {upload.delay}"
    return f"Received, behind {counted(upload.ahead, 'other')}." if upload.ahead else "Received. Checking it."
