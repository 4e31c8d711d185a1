"""`referee site` and `serve`."""

import logging
import sys
from pathlib import Path

from referee.base.errors import InputError
from referee.base.extras import require_extra
from referee.base.network import is_loopback
from referee.base.text import counted, printable
from referee.base.units import format_size, parse_size
from referee.cli.options import LEAGUE, TABLES, Tables, argument, option, parsed
from referee.cli.output import Result, say, short_path, warning_of_damaged_replays
from referee.league.entrants.tokens import organiser_link
from referee.league.league import League
from referee.league.results.index import open_results
from referee.web.site.writing import write_site

# These listen on every address. Windows cannot connect to them, and a browser sends them no token.
_OWN_ADDRESSES = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}


def site(
    folder: Path = argument("OUT", "A new or empty folder, or an earlier site."), league: Path = LEAGUE
) -> Result:
    """Write the league's results as a static site.

    It can be hosted anywhere, or opened from the disk. Run this again after a night to bring it up to date.
    --league may also name the folder of a match.
    """
    written = write_site(open_results(league), folder)
    contents = f"{counted(written.pages, 'page')} and {counted(written.games, 'game')}"
    text = f"The site has {contents}, in {format_size(written.size)}. Open {short_path(written.front_page)}"
    return Result(written._asdict(), text, remarks=warning_of_damaged_replays(written.damaged_replays))


def serve(
    host: str = option(
        "--host ADDRESS", "Where to listen. 0.0.0.0 lets other machines in.", default="127.0.0.1"
    ),
    port: int = option("--port N", "0 takes any free port.", default=8000, min=0, max=65535),
    max_upload: str = option("--max-upload SIZE", "The largest upload.", default="512MiB"),
    backups: Path | None = option(
        "--backups DIR", "For the backup after each night. Default: LEAGUE-backups."
    ),
    tables: Tables = TABLES,
    league: Path = LEAGUE,
) -> None:
    """Run the league from a browser: its site, uploads, nights and backups.

    It gives you a link to the organiser's page. Other commands work beside it. Stop it with Ctrl-C.
    """
    require_extra("serve", "fastapi", "tomlkit", "uvicorn", needed_for="`referee serve`")
    from referee.web.server import app

    def announce(url: str) -> None:
        if own := _OWN_ADDRESSES.get(host):
            url = f"http://{own}:{url.rpartition(':')[2]}"
        say(f"Serving {short_path(league)} at {url}")
        say(f"  for the projector: {url}projector.html\n  for entrants:      {url}enter.html")
        say(f"  for you alone:     {_own_link(opened, url)}")
        if own:
            say(f"A machine that can reach this one uses its name or address in place of {own}.")
        if not (is_loopback(host) or tables.unencrypted):
            say("Other machines can see the results. To send tokens, browsers need TLS or --unencrypted.")

    limit, opened = parsed("--max-upload", parse_size, max_upload), League(league)
    opened.require_inside()
    _log_to_terminal()
    venue = tables.venue()
    opened.settings()  # a mistake in them is told at once, and not on a page
    backups = backups or Path(f"{league.resolve()}-backups")
    if backups.resolve().is_relative_to(league.resolve()):
        raise InputError(
            f"--backups: {backups} would be lost with the league that it lies in. Name another folder."
        )
    app.serve(opened, host, port, limit, venue, backups, announce)


def _own_link(league: League, url: str) -> str:
    """Anything but a terminal may be a log, which would keep the token for others to read."""
    page = f"{url}organiser.html"
    if (file := organiser_link(league, page)) is None:
        return f"{page}, with your token from `referee invite --organiser`"
    return file.read_text("utf-8").strip() if sys.stdout.isatty() else f"the link in {short_path(file)}"


class _PrintableFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record), keep="\n")


def _log_to_terminal() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_PrintableFormatter("%(asctime)s %(message)s", "%H:%M:%S"))
    logging.getLogger().addHandler(handler)
    logging.getLogger("referee").setLevel(logging.INFO)
