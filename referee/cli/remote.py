"""The `--to URL` side of `submit` and `check`."""

import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from referee.base.errors import InputError, RefereeError
from referee.base.text import counted
from referee.cli.output import tell
from referee.cli.progress import StatusLine

if TYPE_CHECKING:
    from referee.league.upload import Upload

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
