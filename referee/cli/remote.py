"""The `--to URL` side of `submit` and `check`."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from referee.base.errors import InputError, RefusalError
from referee.base.text import counted
from referee.cli.output import print_json, say, warn
from referee.cli.progress import StatusLine

if TYPE_CHECKING:
    from referee.runner.check_report import CheckReport
    from referee.web.messages import Upload

To = Annotated[
    str | None,
    typer.Option("--to", metavar="URL", help="Send it to the league that is served at this address."),
]
Token = Annotated[
    str | None,
    typer.Option("--token", metavar="TOKEN", envvar="REFEREE_TOKEN", help="For --to, from the organiser."),
]


def refuse_local_flags(given: Mapping[str, object]) -> None:
    for flag, value in given.items():
        if value:
            raise InputError(
                f"{flag} cannot go with --to: the token names the bot, and the league checks it."
            )


def submit_to(url: str, token: str | None, bots: list[str], as_json: bool) -> None:
    from referee.cli.check import print_report
    from referee.web.remote.sending import save_receipt

    if url.startswith("-"):
        raise InputError("--to lacks its address, such as https://league.example.")
    if len(bots) > 1:
        raise InputError("A token stands for one bot, so --to takes only one.")
    upload = _send(url, token, bots[0], "submit")
    receipt, signer = save_receipt(upload, Path()) if upload.receipt else (None, None)
    if as_json:
        fields = {
            name: getattr(upload, name)
            for name in ("outcome", "name", "digest", "problem", "mended", "check")
        }
        print_json({"submissions": [{"source": bots[0], **fields, "receipt": receipt}]})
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


def check_at(url: str, token: str | None, bot: str) -> "tuple[Upload, CheckReport]":
    upload = _send(url, token, bot, "check")
    if upload.check is None:
        raise RefusalError(upload.problem)
    return upload, upload.check


def _send(url: str, token: str | None, bot: str, purpose: str) -> "Upload":
    from referee.bots.samples import find_bot
    from referee.web.messages import Purpose
    from referee.web.remote.connection import Connection
    from referee.web.remote.sending import send_bot

    league = Connection(url, token)
    if not league.is_private:
        warn(f"{league.url} is not https, so others on the network can read your token.")
    with StatusLine() as status:
        return send_bot(
            league, find_bot(bot), Purpose(purpose), lambda news: status.update(partial(_news, news))
        )


def _news(upload: "Upload") -> str:
    if upload.night_running:
        return "Received. A night is running, and it is checked after that, even if you stop waiting."
    return f"Received, behind {counted(upload.ahead, 'other')}." if upload.ahead else "Received. Checking it."
