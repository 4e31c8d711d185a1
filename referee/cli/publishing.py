"""`referee site` and `serve`."""

import logging
from pathlib import Path

from referee.base.extras import require_extra
from referee.base.network import is_loopback
from referee.base.text import counted, printable
from referee.base.units import format_size, parse_size
from referee.cli.options import LEAGUE, TABLES, Tables, argument, option, parsed
from referee.cli.output import Result, say, short_path, warning_of_damaged_replays
from referee.league.league import League
from referee.league.results.index import open_results
from referee.web.site.writing import write_site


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
    tables: Tables = TABLES,
    league: Path = LEAGUE,
) -> None:
    """Show the league's site live, take uploads, and play scheduled nights.

    It also follows a night that `referee night` runs beside it. Stop it with Ctrl-C.
    """
    require_extra("serve", "fastapi", "uvicorn", needed_for="`referee serve`")
    from referee.web.server import app

    def announce(url: str) -> None:
        say(f"Serving {short_path(league)} at {url}")
        say(f"  for the projector: {url}projector.html\n  for entrants:      {url}enter.html")
        say(f"  for disputes:      {url}organiser.html")
        if not (is_loopback(host) or tables.unencrypted):
            say("Other machines can see the results. To send tokens, browsers need TLS or --unencrypted.")

    limit, opened = parsed("--max-upload", parse_size, max_upload), League(league)
    opened.require_inside()
    _log_to_terminal()
    venue = tables.venue()
    opened.settings()  # a mistake in them is told at once, and not on a page
    app.serve(opened, host, port, limit, venue, league, announce)


class _PrintableFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record), keep="\n")


def _log_to_terminal() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_PrintableFormatter("%(asctime)s %(message)s", "%H:%M:%S"))
    logging.getLogger().addHandler(handler)
    logging.getLogger("referee").setLevel(logging.INFO)
