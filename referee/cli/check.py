"""`referee check`, and what other commands share with it: sending a bot, and trying one outside a night.

Windows loads this module for --to, so what runs a bot is imported late.
"""

import dataclasses
import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import typer
from msgspec.structs import replace

from referee.base.errors import InputError, RefereeError, RefusalError
from referee.base.text import counted
from referee.base.units import format_size
from referee.bots.starters import find_bot
from referee.bots.submission.command import stale_build
from referee.cli.options import DEFAULT_LEAGUE, LEAGUE, OVERRIDES, SANDBOX, SERVER, Sandbox, Server, argument
from referee.cli.output import Lines, Result, StatusLine, duration, quotation, table, tell, warn
from referee.durak.rules import MAX_PLAYERS
from referee.league.entrants.upload_report import Purpose, Upload
from referee.league.settings import SETTINGS_FILE, Settings, keys_in, settings_for
from referee.records.formats import plain
from referee.records.lines import Conditions
from referee.runner.check_report import CheckReport, Failure

if TYPE_CHECKING:
    from referee.bots.store import StoredBot

_OF_NIGHTS = ("series", "night", "exam", "season", "entries", "deals", "schedule")


def check(
    bot: str = argument("PATH", "A bot's file, folder or archive, or a sample's name."),
    league: Path = LEAGUE,
    server: Server = SERVER,
    overrides: list[str] | None = OVERRIDES,
    sandbox: Sandbox = SANDBOX,
) -> Result:
    """Try a bot against the protocol, the clock and the limits.

    It is started in the sandbox, and plays chosen positions and whole games, under the league's settings if
    there is a league and otherwise the defaults. Nothing is entered or kept.
    """
    warn_if_stale(bot)
    if server.to is not None:
        upload = send(bot, Purpose.CHECK, server, sandbox, {"--set": overrides})
        if upload.check is None:
            raise RefusalError(upload.problem)
        return _checked(upload, upload.check)
    from referee.runner.check import check_path

    settings = settings_or_defaults(league, overrides)
    stored, report = check_path(find_bot(bot), settings.conditions, sandbox.venue().under(settings))
    return _checked(stored, report)


def _checked(bot: "Upload | StoredBot", report: CheckReport) -> Result:
    about = [f"Checked {bot.name} ({str(bot.digest)[:12]}).", *(f"Mended: {each}" for each in bot.mended)]
    fields = {name: getattr(bot, name) for name in ("name", "digest", "mended", "reading")} | plain(report)
    return Result(fields, [*about, *bot.reading, "", *report_text(report)], status=0 if report.passed else 1)


def report_text(report: CheckReport) -> Lines:
    """The steps, what the bot used against the limits, the evidence of a failure, and the verdict."""
    steps = ((step.name, "ok" if step.passed else "FAILED", step.detail) for step in report.steps)
    yield from table(("step", "result", ""), steps)
    yield ""
    clock, limits = report.conditions.clock, report.conditions.limits
    bank = f", then a bank of {duration(clock.bank_us)} for each game" if clock.bank_us else ""
    use = [
        ("start", duration(report.start_us), duration(clock.start_time_us)),
        ("slowest move", duration(report.slowest_move_us), duration(clock.move_time_us) + bank),
        (
            "peak memory",
            format_size(report.peak_memory) if report.peak_memory else "-",
            format_size(limits.memory),
        ),
    ]
    yield from table(("", "used", "limit"), use, "lr")
    if report.failure:
        yield from _failure_text(report.failure)
    yield ""
    yield from (f"Warning: {warning}" for warning in report.warnings)
    if report.failure:
        yield f"Failed at {report.steps[-1].name}: {report.steps[-1].detail}."
        if report.failure.cause:
            yield f"Likely cause: {report.failure.cause}"
    else:
        yield "Passed." if report.sandbox else "Passed, with no sandbox."


def _failure_text(failure: Failure) -> Lines:
    if failure.request:
        yield "\nThe request:"
        for label, text in (*failure.situation.items(), ("as JSON", failure.request)):
            yield f"  {label:<12} {text}"
        yield f"\nThe reply: {failure.reply or 'none'}"
    yield "\nThe bot's output:" if failure.output.strip() else "\nThe bot printed nothing."
    yield from quotation(failure.output.strip("\r\n"))


def send(bot: str, purpose: Purpose, server: Server, sandbox: Sandbox, local: Mapping[str, object]) -> Upload:
    """`local` has the values of the command's own flags that mean nothing to a server."""
    from referee.web.remote.connection import Connection  # too slow for the commands that send nothing
    from referee.web.remote.sending import send_bot

    url, token = server.to or "", server.token
    local = {**local, "--no-sandbox": sandbox.no_sandbox, "--accept-gap": sandbox.accept_gaps}
    if flag := next(filter(local.get, local), None):
        raise InputError(f"{flag} cannot go with --to: the token names the bot, and the league checks it.")
    if url.startswith("-"):
        raise InputError("--to lacks its address, such as https://league.example.")
    if token is None and sys.stdin and sys.stdin.isatty():  # any user of the machine can read a command line
        token = typer.prompt("Your token (it is not shown)", hide_input=True, err=True)
    league = Connection(url, token, unencrypted=server.unencrypted)
    with StatusLine() as status:
        upload = send_bot(league, find_bot(bot), purpose, lambda news: status.update(partial(_news, news)))
    with suppress(RefereeError):  # the verdict stands, whatever has become of the server
        if upload.receipt and (night := league.account().announced):
            tell(too_late_for(night))
    return upload


def too_late_for(night: str) -> str:
    return f"Night {night} is announced. What came after that plays in the night after it."


def _news(upload: Upload) -> str:
    if upload.night_running:
        return "Received. A night is running, and it is checked after that, even if you stop waiting."
    if upload.delay:
        return f"Received, and waiting. {upload.delay}"
    return f"Received, behind {counted(upload.ahead, 'other')}." if upload.ahead else "Received. Checking it."


def warn_if_stale(*bots: str) -> None:
    for warning in filter(None, map(stale_build, map(Path, bots))):
        warn(warning)


def settings_or_defaults(league: Path, overrides: list[str] | None) -> Settings:
    """For the commands that need no league. After a typo in its name, a bot would pass under other rules."""
    if league != DEFAULT_LEAGUE and not (league / SETTINGS_FILE).exists():
        raise InputError(f"There is no league in {league}. Name one, or name none for the default settings.")
    settings = settings_for(league, overrides)
    refuse_overrides(overrides, "only a league's nights use it", *_OF_NIGHTS)
    if not settings.conditions.clock.is_fuel:
        refuse_overrides(overrides, "it needs --set meter=fuel", "fuel_per_second")
    return settings


def refuse_overrides(overrides: list[str] | None, why: str, *unused: str) -> None:
    """`unused` are the sections and keys that the command would pass over."""
    for section, key in keys_in(overrides):
        if section in unused or key in unused:
            raise InputError(f"--set {section}.{key} would change nothing here: {why}. Leave it out.")


def at_a_table_of(players: int, conditions: Conditions, overrides: list[str] | None) -> Conditions:
    """A table for those who are named, whatever the league's is, unless `--set` or teams fix its size."""
    rules = conditions.rules
    is_set = ("rules", "players") in keys_in(overrides)
    if is_set or rules.teams or players == rules.players or players > MAX_PLAYERS:
        return conditions
    if rules.players > 2:
        tell(f"The league's tables seat {rules.players}. This one seats {players}.")
    return replace(conditions, rules=dataclasses.replace(rules, players=players))
