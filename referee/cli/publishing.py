"""`referee site` and `serve`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from referee.base.errors import InputError
from referee.base.network import is_loopback
from referee.base.text import counted, printable
from referee.base.units import format_size, parse_size
from referee.cli import options
from referee.cli.output import print_json, say, short_path
from referee.cli.repairs import warn_of_damaged_replays


def site(
    folder: Annotated[Path, typer.Argument(metavar="OUT", help="A new or empty folder, or an earlier site.")],
    league: options.League = options.DEFAULT_LEAGUE,
    as_json: options.Json = False,
) -> None:
    """Write the league's results as a static site.

    It can be hosted anywhere, or opened from the disk. Run this again after a night to bring it up to date.
    --league may also name the folder of a match.
    """
    from referee.league.results.matches import open_results
    from referee.web.site.writing import write_site

    written = write_site(open_results(league), folder)
    if as_json:
        print_json(written._asdict())
    else:
        contents = f"{counted(written.pages, 'page')} and {counted(written.games, 'game')}"
        say(f"The site has {contents}, in {format_size(written.size)}. Open {short_path(written.front_page)}")
    warn_of_damaged_replays(written.damaged_replays)


def serve(
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Where to listen. 0.0.0.0 lets other machines in.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free port.")] = 8000,
    max_upload: Annotated[str, typer.Option(metavar="SIZE", help="The largest upload.")] = "512MiB",
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    unencrypted: options.Unencrypted = False,
    no_sandbox: options.NoSandbox = False,
    accept_gaps: options.AcceptGaps = None,
    league: options.League = options.DEFAULT_LEAGUE,
) -> None:
    """Show the league's site live, take uploads, and play scheduled nights.

    It also follows a night that `referee night` runs beside it. Stop it with Ctrl-C.
    """
    from referee.base.extras import require_extra

    require_extra("serve", "fastapi", "uvicorn", needed_for="`referee serve`")
    from referee.league.folder import League
    from referee.runner.venue import Venue
    from referee.web.server import serving

    try:
        limit = parse_size(max_upload)
    except ValueError as error:
        raise InputError(f"--max-upload: {error}") from error

    def announce(url: str) -> None:
        say(f"Serving {short_path(league)} at {url}")
        say(f"  for the projector: {url}projector.html\n  for entrants:      {url}enter.html")
        say(f"  for disputes:      {url}organiser.html")
        if not (is_loopback(host) or unencrypted):
            say("Other machines can see the results. To send tokens, browsers need TLS or --unencrypted.")

    opened = League(league)
    opened.require_inside()
    _log_to_terminal()
    venue = Venue(options.isolation_from(no_sandbox, accept_gaps), jobs, scheduler, unencrypted)
    opened.settings()  # a mistake in them is told at once, and not on a page
    serving.serve(opened, host, port, limit, venue, announce)


class _PrintableFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record), keep="\n")


def _log_to_terminal() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_PrintableFormatter("%(asctime)s %(message)s", "%H:%M:%S"))
    logging.getLogger().addHandler(handler)
    logging.getLogger("referee").setLevel(logging.INFO)
