"""Commands on the league's folder as a whole."""

from pathlib import Path
from typing import Annotated

import typer

from referee.base.text import counted
from referee.cli import options
from referee.cli.output import print_json, say, tell
from referee.cli.repairs import warn_of_damaged_replays


def init(
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="Where to make it. Default: the league's folder.")
    ] = None,
    league: options.League = options.DEFAULT_LEAGUE,
    as_json: options.Json = False,
) -> None:
    """Make a league, with its settings and its signing key.

    An existing league is left as it is.
    """
    from referee.league.folder import League
    from referee.league.settings import SETTINGS_FILE

    folder = folder or league
    is_new = not (folder / SETTINGS_FILE).exists()
    fingerprint = League.create(folder).vault.fingerprint()
    if as_json:
        print_json({"league": folder, "created": is_new, "key": fingerprint})
        return
    say(f"Made a league in {folder}." if is_new else f"{folder} is already a league.")
    say(f"Its settings are in {folder / SETTINGS_FILE}.")
    say(f"Give your entrants the fingerprint of its key: {fingerprint}")
    say(f"Next: {options.command_in(folder, 'submit', 'BOT')}")


def rebuild(league: options.League = options.DEFAULT_LEAGUE, as_json: options.Json = False) -> None:
    """Make the league's database again from its files.

    Results come from the nights' records and replays. If the database was lost, entries come from the
    receipts, and invitations must be made again.
    """
    from referee.league import repairs
    from referee.league.entries import list_entries
    from referee.league.folder import League

    opened = League(league)
    rebuilt = repairs.rebuild(opened)
    nights, entries = len(opened.night_folders()), len(list_entries(opened))
    if as_json:
        print_json({"nights": nights, "entries": entries, **vars(rebuilt)})
    else:
        say(f"{opened.database_file} now holds {counted(nights, 'night')} and {counted(entries, 'bot')}.")
    if rebuilt.from_receipts:
        tell("Entries came from the receipts. Repeat any `referee invite`: only a roster's tokens are kept.")
    warn_of_damaged_replays(rebuilt.damaged_replays)
