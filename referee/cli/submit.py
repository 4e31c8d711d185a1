"""`referee submit`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from referee.base.errors import InputError, RefusalError
from referee.base.text import counted, quoted
from referee.cli import check, options
from referee.cli.check import print_report
from referee.cli.output import StatusLine, print_json, say, short_path, tell, warn

if TYPE_CHECKING:
    from referee.league.folder import League
    from referee.league.submitting import Submission
    from referee.league.upload import Upload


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
    house: Annotated[
        bool | None,
        typer.Option("--house/--no-house", help="A yardstick: it plays everyone, and takes no place."),
    ] = None,
    no_check: Annotated[bool, typer.Option("--no-check", help="Enter it without running it first.")] = False,
    to: check.To = None,
    token: check.Token = None,
    unencrypted: options.Unencrypted = False,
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
            "--house": house,
            "--no-check": no_check,
            "--no-sandbox": no_sandbox,
            "--accept-gap": accept_gaps,
        }
        if len(bots) > 1:
            raise InputError("A token stands for one bot, so --to takes only one.")
        _print_upload(check.send(to, token, unencrypted, bots[0], "submit", local), bots[0], as_json)
        return
    from referee.bots.samples import find_bot
    from referee.league import submitting
    from referee.league.folder import League
    from referee.league.settings import SETTINGS_FILE

    if token and not (league / SETTINGS_FILE).exists():  # an organiser may have one in the environment
        raise InputError("A token needs the league's address. Add --to URL, or name a folder with --league.")
    if name is not None and len(bots) > 1:
        raise InputError("--name can name only one bot. Submit that one by itself.")
    opened, paths = League(league), [find_bot(bot) for bot in bots]
    isolation = options.isolation_from(no_sandbox, accept_gaps)
    each = submitting.submit_each(
        opened, paths, name=name, replace=replace, house=house, check=not no_check, isolation=isolation
    )
    submissions: list[Submission] = []
    try:
        with StatusLine() as status:
            for number, path in enumerate(paths, 1):
                if len(paths) > 1:
                    status.update(partial("Bot {} of {}: {}".format, number, len(paths), quoted(path.name)))
                submissions.append(next(each))
    finally:  # whatever stops it, say who got in
        if submissions and as_json:
            print_json({"submissions": submissions})
        elif submissions:
            _print_submissions(submissions)
        if len(paths) > 1 and (left := paths[len(submissions) :]):
            tell(f"Stopped before the end. Still to submit: {', '.join(map(short_path, left))}")
    if not as_json:
        _warn_of_twins(opened, submissions)
    check.tell_if_announced(announced.name if (announced := opened.announced_folder()) else None)
    if any(submission.problem for submission in submissions):
        raise typer.Exit(RefusalError.exit_status)


def _print_upload(upload: "Upload", source: str, as_json: bool) -> None:
    from referee.web.remote.sending import save_receipt

    receipt, signer = save_receipt(upload, Path()) if upload.receipt else (None, None)
    if as_json:
        fields = {
            name: getattr(upload, name)
            for name in ("outcome", "name", "digest", "problem", "mended", "check")
        }
        print_json({"submissions": [{"source": source, **fields, "receipt": receipt}]})
    else:
        for sentence in upload.mended:
            say(f"Mended: {sentence}")
        if upload.check:
            print_report(upload.check)
        if upload.problem:
            say("Refused. Any earlier entry stays." if upload.check else f"Refused: {upload.problem}")
        else:
            say(f"{str(upload.outcome).capitalize()} {upload.name}, version {str(upload.digest)[:12]}.")
            say(f"Receipt: {receipt}, signed by {signer}")
    if upload.problem:
        raise typer.Exit(RefusalError.exit_status)


def _print_submissions(submissions: "list[Submission]") -> None:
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
        bot += " as a house bot" if submission.house else ""
        say(f"{label}{bot}, version {str(submission.digest)[:12]}. Receipt: {submission.receipt}")
        if submission.name in ("bot", "Bot", "main", "Main") and submission.outcome == "entered":
            say("  It is named after its file. `referee rename` gives it a better name.")
    for change in submission.mended:
        say(f"  {change}")


def _warn_of_twins(league: "League", submissions: "list[Submission]") -> None:
    """Giving a bot a better name enters it a second time."""
    from referee.league.entries import list_entries

    playing = [entry.current for entry in list_entries(league) if not entry.withdrawn]
    for digest in dict.fromkeys(submission.digest for submission in submissions if not submission.problem):
        if len(names := [quoted(bot.name) for bot in playing if bot.digest == digest]) > 1:
            warn(f"{', '.join(names)} are the same program. If only one is to play, use `referee withdraw`.")
