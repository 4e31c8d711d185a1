"""`referee invite`."""

from typing import TYPE_CHECKING, Annotated

import typer

from referee.base.errors import InputError
from referee.cli import options
from referee.cli.output import keep_output_private, print_json, print_table, say, tell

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
