"""`referee submit`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from referee.base.errors import InputError, RefusalError
from referee.base.text import counted, quoted
from referee.cli import options, remote
from referee.cli.output import print_json, say, short_path, warn
from referee.cli.progress import StatusLine

if TYPE_CHECKING:
    from referee.league.folder import League
    from referee.league.submitting import Submission


def submit(
    bots: Annotated[
        list[str],
        typer.Argument(metavar="PATH...", help="Files, folders or archives, or sample bots' names."),
    ],
    name: Annotated[
        str | None, typer.Option(help="Enter the bot under this name, in place of any bot that has it.")
    ] = None,
    replace: Annotated[
        bool,
        typer.Option("--replace", help="It is a new version of the bot of that name, from another path."),
    ] = False,
    no_check: Annotated[bool, typer.Option("--no-check", help="Enter it without running it first.")] = False,
    to: remote.To = None,
    token: remote.Token = None,
    no_sandbox: options.NoSandbox = False,
    accept_gaps: options.AcceptGaps = None,
    league: options.League = options.DEFAULT_LEAGUE,
    as_json: options.Json = False,
) -> None:
    """Check bots, store a copy of each, and enter them.

    A bot that is refused leaves the earlier version in place. Each that is entered gets a signed receipt.
    """
    options.warn_if_stale(*bots)
    if to is not None:
        local = {
            "--name": name,
            "--no-check": no_check,
            "--no-sandbox": no_sandbox,
            "--accept-gap": accept_gaps,
        }
        remote.refuse_local_flags(local)
        remote.submit_to(to, token, bots, as_json)
        return
    from referee.bots.samples import find_bot
    from referee.league import submitting
    from referee.league.folder import League

    if name is not None and len(bots) > 1:
        raise InputError("--name can name only one bot. Submit that one by itself.")
    opened, paths = League(league), [find_bot(bot) for bot in bots]
    isolation = options.isolation_from(no_sandbox, accept_gaps)
    submissions = []
    with StatusLine() as status:
        for number, path in enumerate(paths, 1):
            if len(paths) > 1:
                status.update(partial("Bot {} of {}: {}".format, number, len(paths), quoted(path.name)))
            submissions.append(
                submitting.submit(
                    opened, path, name=name, replace=replace, check=not no_check, isolation=isolation
                )
            )
    if as_json:
        print_json({"submissions": submissions})
    else:
        _print_submissions(submissions)
        _warn_of_twins(opened, submissions)
    if any(submission.problem for submission in submissions):
        raise typer.Exit(RefusalError.exit_status)


def _print_submissions(submissions: "list[Submission]") -> None:
    from referee.cli.check import print_report

    for submission in sorted(submissions, key=lambda submission: bool(submission.problem)):
        if len(submissions) == 1 and submission.check and submission.problem:
            print_report(submission.check)
        _print_submission(submission)
    if len(submissions) > 1:
        refused = [submission for submission in submissions if submission.problem]
        say(f"\n{counted(len(submissions) - len(refused), 'bot')} in, {len(refused)} refused.")
        if any(submission.check for submission in refused):
            say("`referee check PATH` shows a refused bot's request, reply and output.")


def _print_submission(submission: "Submission") -> None:
    label = submission.outcome.capitalize()
    bot = f" {submission.name} ({short_path(Path(submission.source))})" if submission.digest else ""
    if submission.problem:
        step = " its check failed at" if submission.check and not submission.check.passed else ""
        say(f"{label}{bot}:{step} {submission.problem}")
    else:
        say(f"{label}{bot}, version {str(submission.digest)[:12]}. Receipt: {submission.receipt}")
        if submission.name == "bot" and submission.outcome == "entered":
            say("  It is named after its file. For a better name, withdraw it and submit it with --name.")
    for change in submission.mended:
        say(f"  {change}")


def _warn_of_twins(league: "League", submissions: "list[Submission]") -> None:
    """Giving a bot a better name enters it a second time."""
    from referee.league.entries import list_entries

    playing = [entry.current for entry in list_entries(league) if not entry.withdrawn]
    for digest in dict.fromkeys(submission.digest for submission in submissions if not submission.problem):
        if len(names := [quoted(bot.name) for bot in playing if bot.digest == digest]) > 1:
            warn(f"{', '.join(names)} are the same program. If only one is to play, use `referee withdraw`.")
