"""`referee submit`. Windows loads this module for --to, so what opens a league is imported late."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from referee.base.errors import InputError, RefusalError
from referee.base.text import counted, quoted
from referee.bots.starters import find_bot
from referee.cli.check import report_text, send, too_late_for, warn_if_stale
from referee.cli.options import LEAGUE, SANDBOX, SERVER, Sandbox, Server, argument, option
from referee.cli.output import Lines, Result, StatusLine, short_path, warn
from referee.league.entrants.upload_report import Purpose, Upload
from referee.league.settings import SETTINGS_FILE

if TYPE_CHECKING:
    from referee.league.entrants.submissions import Submission
    from referee.league.league import League


def submit(
    bots: list[str] = argument("PATH...", "Files, folders or archives, or sample bots' names."),
    name: str | None = option(
        "--name", "Enter the bot under this name, in place of any bot that has it.", default=None
    ),
    replace: bool = option("--replace", "It is a new version of the bot of that name, from another path."),
    house: bool | None = option(
        "--house/--no-house", "A yardstick: it plays everyone, and takes no place.", default=None
    ),
    no_check: bool = option("--no-check", "Enter it without running it first."),
    server: Server = SERVER,
    sandbox: Sandbox = SANDBOX,
    league: Path = LEAGUE,
) -> Result:
    """Check bots, store a copy of each, and enter them.

    A bot that is refused leaves the earlier version in place. Each that is entered gets a signed receipt.
    """
    warn_if_stale(*bots)
    if server.to is not None:
        if len(bots) > 1:
            raise InputError("A token stands for one bot, so --to takes only one.")
        local = {"--name": name, "--house": house, "--no-check": no_check}
        return _uploaded(send(bots[0], Purpose.SUBMIT, server, sandbox, local), bots[0])
    from referee.league.entrants.submissions import submit_each
    from referee.league.league import League

    if server.token and not (league / SETTINGS_FILE).exists():  # an organiser may have one in the environment
        raise InputError("A token needs the league's address. Add --to URL, or name a folder with --league.")
    if name is not None and len(bots) > 1:
        raise InputError("--name can name only one bot. Submit that one by itself.")
    opened, paths, venue = League(league), [find_bot(bot) for bot in bots], sandbox.venue()
    each = submit_each(
        opened, paths, name=name, replace=replace, house=house, check=not no_check, venue=venue
    )
    done: list[Submission] = []
    try:
        with StatusLine() as status:
            for number, path in enumerate(paths, 1):
                if len(paths) > 1:
                    status.update(partial("Bot {} of {}: {}".format, number, len(paths), quoted(path.name)))
                done.append(next(each))
    except BaseException as error:  # whatever stops it, say who got in
        left = ", ".join(map(short_path, paths[len(done) :]))
        remarks = [f"Stopped before the end. Still to submit: {left}"] if len(paths) > 1 and left else []
        return Result({"submissions": done} if done else None, _text(done), remarks=remarks, stopped_by=error)
    announced = opened.announced_folder()
    return Result(
        {"submissions": done},
        _text_and_twins(done, opened),
        remarks=[too_late_for(announced.name)] if announced else [],
        status=RefusalError.exit_status if any(submission.problem for submission in done) else 0,
    )


def _uploaded(upload: Upload, source: str) -> Result:
    from referee.web.remote.sending import save_receipt

    receipt, signer = save_receipt(upload, Path()) if upload.receipt else (None, None)
    shown = {
        name: getattr(upload, name)
        for name in ("outcome", "name", "digest", "problem", "mended", "reading", "check")
    }
    text = [f"Mended: {sentence}" for sentence in upload.mended] + [*upload.reading]
    if upload.check:
        text += report_text(upload.check)
    if upload.problem:
        text.append("Refused. Any earlier entry stays." if upload.check else f"Refused: {upload.problem}")
    else:
        text.append(f"{str(upload.outcome).capitalize()} {upload.name}, version {str(upload.digest)[:12]}.")
        text.append(f"Receipt: {receipt}, signed by {signer}")
    fields = {"submissions": [{"source": source, **shown, "receipt": receipt}]}
    return Result(fields, text, status=RefusalError.exit_status if upload.problem else 0)


def _text(submissions: "list[Submission]") -> Lines:
    for submission in sorted(submissions, key=lambda submission: bool(submission.problem)):
        if len(submissions) == 1 and submission.check and submission.problem:
            yield from report_text(submission.check)
        yield from _verdict(submission)
    if len(submissions) > 1:
        refused = [submission for submission in submissions if submission.problem]
        yield f"\n{counted(len(submissions) - len(refused), 'bot')} in, {len(refused)} refused."
        if any(submission.check for submission in refused):
            yield "`referee check PATH` shows a refused bot's request, reply and output."


def _verdict(submission: "Submission") -> Lines:
    label = submission.outcome.capitalize()
    bot = f" {submission.name} ({short_path(Path(submission.source))})" if submission.digest else ""
    if submission.problem:
        step = " its check failed at" if submission.check and not submission.check.passed else ""
        yield f"{label}{bot}:{step} {submission.problem}"
    else:
        bot += " as a house bot" if submission.house else ""
        yield f"{label}{bot}, version {str(submission.digest)[:12]}. Receipt: {submission.receipt}"
        if submission.name in ("bot", "Bot", "main", "Main") and submission.outcome == "entered":
            yield "  It is named after its file. `referee rename` gives it a better name."
    yield from (f"  {change}" for change in (*submission.mended, *submission.reading))


def _text_and_twins(submissions: "list[Submission]", league: "League") -> Lines:
    """Giving a bot a better name enters it a second time."""
    from referee.league.entrants.entries import list_entries

    yield from _text(submissions)
    playing = [entry.entrant for entry in list_entries(league) if not entry.withdrawn]
    for digest in dict.fromkeys(submission.digest for submission in submissions if not submission.problem):
        if len(names := [quoted(bot.name) for bot in playing if bot.digest == digest]) > 1:
            warn(f"{', '.join(names)} are the same program. If only one is to play, use `referee withdraw`.")
