"""`referee bots`, `withdraw`, `rename`, `erase` and `invite`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from referee.base.errors import InputError
from referee.cli.options import LEAGUE, argument, command_in, option
from referee.cli.output import Lines, Result, keep_output_private, table, tell
from referee.league.entrants import entries, tokens
from referee.league.entrants.extensions import extend
from referee.league.entrants.registry import Entry
from referee.league.league import League
from referee.league.upkeep import rename as renaming

if TYPE_CHECKING:  # These load all that runs a bot, so only the commands that need them import them.
    from referee.league.entrants.upload_checks import WaitingUpload

_BOT = argument("BOT", "The bot's name.")


def bots(
    name: str | None = argument("[BOT]", "List the versions of this bot."), league: Path = LEAGUE
) -> Result:
    """List the entrants and waiting uploads, or the versions of one."""
    from referee.league.entrants.upload_checks import waiting_uploads

    opened = League(league)
    found = entries.list_entries(opened) if name is None else [entries.require_entry(opened, name)]
    former = opened.entrants.names()
    waiting = [each for each in waiting_uploads(opened) if not name or former.are_one(each.name, name)]
    if name is not None:
        rows = [(version.digest[:12], version.submitted, version.source) for version in found[0].versions]
        text = list(table(("Version", "Submitted", "From"), rows))
    elif found:
        text = list(table(("Bot", "Version", "Submitted", "Versions", ""), map(_entry_row, found), "lllr"))
    else:
        text = [f"No bot has entered yet. Enter one with: {command_in(league, 'submit', 'BOT')}"]
    fields = {"bots": list(map(_entry_fields, found)), "waiting_uploads": waiting}
    return Result(fields, [*text, *waiting_text(waiting)])


def waiting_text(uploads: "list[WaitingUpload]") -> Lines:
    if uploads:
        yield "\nThese uploads are not entered yet. `referee night` checks them before it begins."
        rows = [(each.name, each.filename, each.received, each.delay or each.stage) for each in uploads]
        yield from table(("Bot", "File", "Received", ""), rows)


def _entry_row(entry: Entry) -> tuple[object, ...]:
    current = entry.current
    state = "withdrawn" if entry.withdrawn else "house" if current.house else ""
    return entry.name, current.digest[:12], current.submitted, len(entry.versions), state


def _entry_fields(entry: Entry) -> dict[str, object]:
    shown = ("digest", "submitted", "source", "source_digest")
    return {
        "name": entry.name,
        "digest": entry.current.digest,
        "withdrawn": entry.withdrawn,
        "house": entry.current.house,
        "versions": [{name: getattr(version, name) for name in shown} for version in entry.versions],
    }


def withdraw(
    name: str = _BOT, undo: bool = option("--undo", "Bring it back."), league: Path = LEAGUE
) -> Result:
    """Leave a bot out of later nights.

    Its results and versions stay. Submitting it again brings it back.
    """
    if undo:
        entry = entries.bring_back(League(league), name)
        return Result(_entry_fields(entry), f"{entry.name} plays again.")
    entry = entries.withdraw(League(league), name)
    return Result(_entry_fields(entry), f"Withdrew {entry.name}. Submit it again to bring it back.")


def rename(name: str = _BOT, new_name: str = argument("NEW_NAME"), league: Path = LEAGUE) -> Result:
    """Give an entrant another public name.

    They keep their season, versions, token and logs. Signed nights keep the old name, and a signed record
    joins it to the new one.
    """
    done = renaming.rename(League(league), name, new_name)
    text = [f"{done.old_name} is now {done.name}. Earlier nights keep the old name, and count for the new."]
    if done.receipt:
        text.append(f"The entrant's receipt for the new name: {done.receipt}")
    return Result(vars(done), text)


def erase(
    who: str = argument("WHO", "A bot's name, or a name, address or number on the roster."),
    dry_run: bool = option("--dry-run", "Only say what would go, and what stay."),
    yes: bool = option("--yes", "At a terminal, do not ask first."),
    league: Path = LEAGUE,
) -> Result:
    """Delete a person's details, bots, uploads, logs, disputes and token, for good.

    It cannot reach signed records, which keep the bot's public names, moves and notes, nor any backup.
    """
    from referee.league.upkeep import erase as erasing

    keep_output_private()
    opened = League(league)
    if not (yes or dry_run) and sys.stdin and sys.stdin.isatty():
        tell(f"Would erase {erasing.erase(opened, who, dry_run=True).what_goes()}")
        if not typer.confirm("This cannot be undone. Erase?", err=True):
            return Result(None, [], remarks=["Nothing was erased."], status=InputError.exit_status)
    gone = erasing.erase(opened, who, dry_run=dry_run)
    text = [f"{'Would erase' if dry_run else 'Erased'} {gone.what_goes()}", "Erasure cannot reach:"]
    text += (f"  {sentence}" for sentence in gone.what_stays())
    return Result({**vars(gone), "erased": not dry_run}, text)


def invite(
    name: str | None = argument("[NAME]", "The bot's name. Without it, list who has a token."),
    revoke: bool = option("--revoke", "Take the token back. The entry stays."),
    organiser: bool = option("--organiser", "Your own token instead, to run the league in a browser."),
    until: str | None = option("--extend-to TIME", 'Keep the token, and take uploads until then. Or "none".'),
    league: Path = LEAGUE,
) -> Result:
    """Print a token with which an entrant can upload one bot.

    It is shown only once. Inviting the same name again replaces it.
    """
    opened = League(league)
    keep_output_private()
    if until is not None:
        if name is None or revoke or organiser:
            raise InputError('An extension is for one bot: referee invite BOT --extend-to "2030-01-31 18:00"')
        moment = extend(opened, name, None if until.casefold() == "none" else until)
        text = f"{name} may upload until {moment.isoformat(' ')}." if moment else f"{name} has no extension."
        return Result({"name": name, "extension": moment}, text)
    if organiser:
        if name is not None:
            raise InputError("The organiser's token is for no bot. Leave out the name, or --organiser.")
        return _invite_organiser(opened, revoke)
    if name is None:
        if revoke:
            raise InputError("--revoke needs the name of a bot. `referee invite` lists them.")
        rows = [(each.name, each.issued) for each in tokens.list_invites(opened)]
        fields = {"invites": [{"name": bot, "issued": issued} for bot, issued in rows]}
        nobody = f"Nobody has a token yet. Make one with: {command_in(league, 'invite', 'NAME')}"
        return Result(fields, table(("Bot", "Invited"), rows) if rows else nobody)
    if revoke:
        revoked = tokens.revoke(opened, name).name
        text = f"The token of {revoked} no longer works, and any upload that waits is refused."
        return Result({"name": revoked, "revoked": True}, text)
    earlier, entry = tokens.find_invite(opened, name), entries.find_entry(opened, name)
    token, remarks = tokens.invite(opened, name), []
    if earlier:
        remarks.append(f"The earlier token of {earlier.name} no longer works. What it sent is kept.")
    elif entry:
        remarks.append(f"{entry.name} has already entered, and this token can replace it.")
    return Result({"name": name, "token": token}, _token_text(token), remarks=remarks)


def _token_text(token: str) -> Lines:
    yield token
    tell("It is shown only once. Send it as the link URL/enter.html#TOKEN, or for `referee submit --to URL`.")


def _invite_organiser(league: League, revoke: bool) -> Result:
    if revoke:
        tokens.revoke_organiser(league)
        return Result({"revoked": True}, "The organiser's token no longer works.")
    token = tokens.invite_organiser(league)
    remarks = [
        "It is for the page organiser.html of `referee serve`. Keep it to yourself: it runs the league.",
        "It is shown only once, and any earlier one no longer works.",
    ]
    return Result({"token": token}, token, remarks=remarks)
