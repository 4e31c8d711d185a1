"""Commands on who has entered."""

from typing import TYPE_CHECKING, Annotated

import typer

from referee.cli import options
from referee.cli.output import print_json, print_table, say

if TYPE_CHECKING:
    from referee.league.entries import Entry
    from referee.league.waiting import WaitingUpload


def bots(
    name: Annotated[
        str | None, typer.Argument(metavar="[BOT]", help="List the versions of this bot.")
    ] = None,
    league: options.League = options.DEFAULT_LEAGUE,
    as_json: options.Json = False,
) -> None:
    """List the entrants and waiting uploads, or the versions of one."""
    from referee.league.entries import list_entries, require_entry
    from referee.league.folder import League
    from referee.league.former_names import FormerNames
    from referee.league.waiting import waiting_uploads

    opened = League(league)
    entries = list_entries(opened) if name is None else [require_entry(opened, name)]
    former = FormerNames(opened)
    waiting = [each for each in waiting_uploads(opened) if not name or former.are_one(each.name, name)]
    if as_json:
        print_json({"bots": [_as_json(entry) for entry in entries], "waiting_uploads": waiting})
        return
    if name is not None:
        rows = [(version.digest[:12], version.submitted, version.source) for version in entries[0].versions]
        print_table(("Version", "Submitted", "From"), rows)
    elif entries:
        print_table(("Bot", "Version", "Submitted", "Versions", ""), map(_as_row, entries), "lllr")
    else:
        say(f"No bot has entered yet. Enter one with: {options.command_in(league, 'submit', 'BOT')}")
    print_waiting(waiting)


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


def print_waiting(uploads: "list[WaitingUpload]") -> None:
    if uploads:
        say("\nThese uploads are not entered yet. `referee night` checks them before it begins.")
        rows = [(each.name, each.filename, each.received, each.delay or each.stage) for each in uploads]
        print_table(("Bot", "File", "Received", ""), rows)


def _as_row(entry: "Entry") -> tuple[object, ...]:
    current = entry.current
    state = "withdrawn" if entry.withdrawn else "house" if current.house else ""
    return current.name, current.digest[:12], current.submitted, len(entry.versions), state


def _as_json(entry: "Entry") -> dict[str, object]:
    return {
        "name": entry.current.name,
        "digest": entry.current.digest,
        "withdrawn": entry.withdrawn,
        "house": entry.current.house,
        "versions": [
            {
                "digest": version.digest,
                "submitted": version.submitted,
                "source": version.source,
                "source_digest": version.source_digest,
            }
            for version in entry.versions
        ],
    }
