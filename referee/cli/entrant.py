"""`referee rename` and `erase`."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from referee.base.errors import InputError
from referee.base.text import counted, listed, quoted
from referee.cli import options
from referee.cli.output import keep_output_private, print_json, say, tell

if TYPE_CHECKING:
    from referee.league.erasing import Erasure


def rename(
    name: Annotated[str, typer.Argument(metavar="BOT", help="The bot's name.")],
    new_name: Annotated[str, typer.Argument(metavar="NEW_NAME")],
    league: options.League = options.DEFAULT_LEAGUE,
    as_json: options.Json = False,
) -> None:
    """Give an entrant another public name.

    They keep their season, versions, token and logs. Signed nights keep the old name.
    """
    from referee.league import renaming
    from referee.league.folder import League

    renamed = renaming.rename(League(league), name, new_name)
    if as_json:
        print_json(vars(renamed))
        return
    say(f"{renamed.old_name} is now {renamed.name}. Earlier nights keep the old name, and count for the new.")
    if renamed.receipt:
        say(f"The entrant's receipt for the new name: {renamed.receipt}")


def erase(
    who: Annotated[
        str, typer.Argument(metavar="WHO", help="A bot's name, or a name, address or number on the roster.")
    ],
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only say what would go, and what stay.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", help="At a terminal, do not ask first.")] = False,
    league: options.League = options.DEFAULT_LEAGUE,
    as_json: options.Json = False,
) -> None:
    """Delete a person's details, bots, uploads, logs, disputes and token, for good.

    It cannot reach signed nights, which keep the bot's public name, moves and notes, nor any backup.
    """
    from referee.league import erasing
    from referee.league.folder import League

    keep_output_private()
    opened = League(league)
    if not (yes or dry_run) and sys.stdin and sys.stdin.isatty():
        tell(_described("Would erase", erasing.erase(opened, who, dry_run=True)))
        if not typer.confirm("This cannot be undone. Erase?", err=True):
            tell("Nothing was erased.")
            raise typer.Exit(InputError.exit_status)
    gone = erasing.erase(opened, who, dry_run=dry_run)
    if as_json:
        print_json({**vars(gone), "erased": not dry_run})
        return
    say(_described("Would erase" if dry_run else "Erased", gone))
    say("Erasure cannot reach:")
    if gone.nights:
        names = listed([quoted(name) for name in gone.public_names])
        say(
            f"  {counted(len(gone.nights), 'signed night')}, with the name {names} and the bot's digest, "
            "results, moves, notes and error messages. To change those would break everyone's proof."
        )
    if gone.shared_versions:
        say(f"  {counted(gone.shared_versions, 'version')} that another entrant has handed in too.")
    say("  Backups, a cluster's workers, the server's log, and any site, export or sources already written.")
    say("  Your class list and downloads. Take the person off the list, or `referee roster` adds them again.")


def _described(verb: str, gone: "Erasure") -> str:
    counts = {"version": gone.versions, "upload": gone.uploads, "log": gone.logs, "receipt": gone.receipts}
    parts = [
        *(["the row in the roster"] if gone.name else []),
        "any token",
        *map(counted, counts.values(), counts),
        *([f"the text of {counted(gone.disputes, 'dispute')}"] if gone.disputes else []),
    ]
    person = f" ({gone.name})" if gone.name else ""
    return f"{verb} {gone.bot}{person}: {listed(parts)}."
