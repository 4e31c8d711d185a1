"""`referee backup` and `restore`."""

from pathlib import Path

from referee.base.text import counted, listed
from referee.base.units import format_size
from referee.cli.options import LEAGUE, argument, command_in, option
from referee.cli.output import Lines, Result, short_path
from referee.league.league import League
from referee.league.upkeep import backup as backups
from referee.league.upkeep import restore as restoring


def backup(
    file: Path = argument("FILE", "Such as league.tar.gz, outside the league."), league: Path = LEAGUE
) -> Result:
    """Copy the whole league into one file, even while it runs.

    The file holds the signing key, the next secret and every bot, so only you may read it. It replaces
    an earlier backup only if the league has lost nothing that is in that one.
    """
    made = backups.backup(League(league), file)
    contents = f"{counted(made.nights, 'night')} and {counted(made.files, 'file')}"
    text = [
        f"{short_path(made.path)} holds {contents}, in {format_size(made.size)}.",
        "It also holds the league's key and its secret. Keep it where only you can read it.",
    ]
    return Result(vars(made), text)


def restore(
    file: Path = argument("FILE", "What `referee backup` wrote."),
    folder: Path | None = argument("[FOLDER]", "New or empty. Default: the league's folder."),
    site: Path | None = option("--site DIR", "The published site, to take later records from."),
    league: Path = LEAGUE,
) -> Result:
    """Bring a league back from a backup.

    Its next secret may have been published since then, so a signed notice retires it. Exit 1 if a record,
    replay, bot, receipt or private file of the restored league is damaged or missing.
    """
    done = restoring.restore(file, folder or league, site=site)
    remarks = [f"Warning: {done.damage}"] if done.damage else []
    return Result(vars(done), _restored_text(done, site), remarks=remarks, status=1 if done.damage else 0)


def _restored_text(done: restoring.Restored, site: Path | None) -> Lines:
    nights = counted(done.nights, "night")
    yield f"{short_path(done.league)} is the league as it was at {done.written}, with {nights}."
    if site:
        yield f"{counted(done.from_site, 'later file')} came from the site."
    else:
        yield "If the league has a site, it may have later records: restore into a new folder with --site."
    if done.set_aside:
        yield f"Moved to set-aside/, since the site has otherwise: {listed(done.set_aside)}."
    yield "Repeat any entry, rename, withdrawal, revocation or erasure that came after the backup."
    yield "Any dispute that was filed since then must be filed again."
    if done.not_entered:
        yield f"In its later nights, but not among its entrants: {listed(list(done.not_entered))}."
        yield "Repeat a rename before you enter its new name, or the season keeps that bot as two."
    for old, new in done.likely_renames:
        rename = command_in(done.league, "rename", old, new)
        yield f"  {new} played a bot of {old}. If they are one entrant: {rename}"
    if done.commitment:
        yield f"Its secret is retired. The next night's commitment is {done.commitment}"
        how = f", with `{command_in(done.league, 'site', site)}`" if site else ""
        yield f"Publish it before that night{how}."
    elif done.unfinished:
        resume = command_in(done.league, "night", "--resume")
        yield f"Night {done.unfinished} is unfinished: `{resume}`. The next secret is retired after it."
