"""`referee bots`, `withdraw`, `rename`, `erase` and `invite`."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from referee.base.errors import InputError
from referee.base.text import counted, listed, quoted
from referee.cli import options
from referee.cli.output import keep_output_private, print_json, print_table, say, tell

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


if TYPE_CHECKING:
    from referee.league.folder import League


def invite(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="The bot's name. Without it, list who has a token.")
    ] = None,
    revoke: Annotated[bool, typer.Option("--revoke", help="Take the token back. The entry stays.")] = False,
    organiser: Annotated[
        bool, typer.Option("--organiser", help="Your own token instead, to answer disputes in a browser.")
    ] = False,
    league: options.League = options.DEFAULT_LEAGUE,
    as_json: options.Json = False,
) -> None:
    """Print a token with which an entrant can upload one bot.

    It is shown only once. Inviting the same name again replaces it.
    """
    from referee.league import invites
    from referee.league.entries import find_entry
    from referee.league.folder import League

    opened = League(league)
    keep_output_private()
    if organiser:
        if name is not None:
            raise InputError("The organiser's token is for no bot. Leave out the name, or --organiser.")
        _invite_organiser(opened, revoke, as_json)
    elif name is None:
        if revoke:
            raise InputError("--revoke needs the name of a bot. `referee invite` lists them.")
        listed = [{"name": each.name, "issued": each.issued} for each in invites.list_invites(opened)]
        if as_json:
            print_json({"invites": listed})
        elif listed:
            print_table(("Bot", "Invited"), (list(each.values()) for each in listed))
        else:
            say(f"Nobody has a token yet. Make one with: {options.command_in(league, 'invite', 'NAME')}")
    elif revoke:
        revoked = invites.revoke(opened, name)
        if as_json:
            print_json({"name": revoked.name, "revoked": True})
        else:
            say(f"The token of {revoked.name} no longer works, and any upload that waits is refused.")
    else:
        earlier, entry = invites.find_invite(opened, name), find_entry(opened, name)
        token = invites.invite(opened, name)
        if as_json:
            print_json({"name": name, "token": token})
        else:
            say(token)
            tell("It is shown only once. The entrant runs `referee submit BOT --to URL`, which asks for it.")
        if earlier:
            tell(f"The earlier token of {earlier.name} no longer works. What it sent is kept.")
        elif entry:
            tell(f"{entry.current.name} has already entered, and this token can replace it.")


def _invite_organiser(league: "League", revoke: bool, as_json: bool) -> None:
    from referee.league.organiser_token import invite_organiser, revoke_organiser

    if revoke:
        revoke_organiser(league)
        print_json({"revoked": True}) if as_json else say("The organiser's token no longer works.")
        return
    token = invite_organiser(league)
    print_json({"token": token}) if as_json else say(token)
    tell("It is for the page organiser.html of `referee serve`. Keep it to yourself: it can change results.")
    tell("It is shown only once, and any earlier one no longer works.")
