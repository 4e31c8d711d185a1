"""Commands on who has entered."""

from typing import TYPE_CHECKING, Annotated

import typer

from referee.cli import options
from referee.cli.output import print_json, print_table, say

if TYPE_CHECKING:
    from referee.league.entries import Entry


def bots(
    name: Annotated[
        str | None, typer.Argument(metavar="[BOT]", help="List the versions of this bot.")
    ] = None,
    league: options.League = options.DEFAULT_LEAGUE,
    as_json: options.Json = False,
) -> None:
    """List the entrants, or the versions of one."""
    from referee.league.entries import list_entries, require_entry
    from referee.league.folder import League

    opened = League(league)
    entries = list_entries(opened) if name is None else [require_entry(opened, name)]
    if as_json:
        print_json({"bots": [_as_json(entry) for entry in entries]})
    elif name is not None:
        rows = [(version.digest[:12], version.submitted, version.source) for version in entries[0].versions]
        print_table(("Version", "Submitted", "From"), rows)
    elif entries:
        print_table(("Bot", "Version", "Submitted", "Versions", ""), map(_as_row, entries), "lllr")
    else:
        say(f"No bot has entered yet. Enter one with: {options.command_in(league, 'submit', 'BOT')}")


def withdraw(
    name: Annotated[str, typer.Argument(metavar="BOT", help="The bot's name.")],
    league: options.League = options.DEFAULT_LEAGUE,
    as_json: options.Json = False,
) -> None:
    """Leave a bot out of later nights.

    Its results and versions stay. Submitting it again brings it back.
    """
    from referee.league import entries
    from referee.league.folder import League

    entry = entries.withdraw(League(league), name)
    if as_json:
        print_json(_as_json(entry))
    else:
        say(f"Withdrew {entry.current.name}. Submit it again to bring it back.")


def _as_row(entry: "Entry") -> tuple[object, ...]:
    current = entry.current
    state = "withdrawn" if entry.withdrawn else ""
    return current.name, current.digest[:12], current.submitted, len(entry.versions), state


def _as_json(entry: "Entry") -> dict[str, object]:
    return {
        "name": entry.current.name,
        "digest": entry.current.digest,
        "withdrawn": entry.withdrawn,
        "versions": [
            {"digest": version.digest, "submitted": version.submitted, "source": version.source}
            for version in entry.versions
        ],
    }
