"""`referee check`."""

from typing import TYPE_CHECKING, Annotated

import typer

from referee.base.errors import RefusalError
from referee.cli import remote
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
from referee.cli.output import print_json, print_table, say

if TYPE_CHECKING:
    from referee.bots.store import StoredBot
    from referee.league.upload import Upload
    from referee.runner.check_report import CheckReport, Failure


def check(
    bot: Annotated[
        str, typer.Argument(metavar="PATH", help="A bot's file, folder or archive, or a sample's name.")
    ],
    league: League = DEFAULT_LEAGUE,
    to: remote.To = None,
    token: remote.Token = None,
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
        checked = remote.send(to, token, unencrypted, bot, "check", local)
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
