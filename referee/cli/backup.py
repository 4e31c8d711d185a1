"""`referee backup` and `referee restore`."""

from pathlib import Path
from typing import Annotated

import typer

from referee.base.text import counted, listed
from referee.base.units import format_size
from referee.cli import options
from referee.cli.output import print_json, say, short_path, warn


def backup(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Such as league.tar.gz, outside the league.")],
    league: options.League = options.DEFAULT_LEAGUE,
    as_json: options.Json = False,
) -> None:
    """Copy the whole league into one file, even while it runs.

    The file holds the signing key, the next secret and every bot, so only you may read it. It replaces
    an earlier backup only if the league has lost nothing that is in that one.
    """
    from referee.league import backup as backups
    from referee.league.folder import League

    made = backups.backup(League(league), file)
    if as_json:
        print_json(vars(made))
        return
    contents = f"{counted(made.nights, 'night')} and {counted(made.files, 'file')}"
    say(f"{short_path(made.path)} holds {contents}, in {format_size(made.size)}.")
    say("It also holds the league's key and its secret. Keep it where only you can read it.")


def restore(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="What `referee backup` wrote.")],
    folder: Annotated[
        Path | None, typer.Argument(metavar="[FOLDER]", help="New or empty. Default: the league's folder.")
    ] = None,
    site: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The published site, to take later records from.")
    ] = None,
    league: options.League = options.DEFAULT_LEAGUE,
    as_json: options.Json = False,
) -> None:
    """Bring a league back from a backup.

    Its next secret may have been published since then, so a signed notice retires it. Exit 1 if a record,
    replay, bot, receipt or private file of the restored league is damaged or missing.
    """
    from referee.league import restoring

    done = restoring.restore(file, folder or league, site=site)
    if as_json:
        print_json(vars(done))
    else:
        nights = counted(done.nights, "night")
        say(f"{short_path(done.league)} is the league as it was at {done.written}, with {nights}.")
        if site:
            say(f"{counted(done.from_site, 'later file')} came from the site.")
        else:
            say("If the league has a site, it may have later records: restore into a new folder with --site.")
        if done.set_aside:
            say(f"Moved to set-aside/, since the site has otherwise: {listed(done.set_aside)}.")
        say("Repeat any entry, rename, withdrawal, revocation or erasure that came after the backup.")
        if done.not_entered:
            say(f"In its later nights, but not among its entrants: {listed(list(done.not_entered))}.")
            say("Repeat a rename before you enter its new name, or the season keeps that bot as two.")
        for old, new in done.likely_renames:
            rename = options.command_in(done.league, "rename", old, new)
            say(f"  {new} played a bot of {old}. If they are one entrant: {rename}")
        if done.commitment:
            say(f"Its secret is retired. The next night's commitment is {done.commitment}")
            how = f", with `{options.command_in(done.league, 'site', site)}`" if site else ""
            say(f"Publish it before that night{how}.")
        elif done.unfinished:
            resume = options.command_in(done.league, "night", "--resume")
            say(f"Night {done.unfinished} is unfinished: `{resume}`. The next secret is retired after it.")
    if done.damage:
        warn(done.damage)
        raise typer.Exit(1)
