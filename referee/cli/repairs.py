"""`referee record-loss` and `referee retire-secret`."""

from collections.abc import Sequence
from typing import Annotated

import typer

from referee.base.text import counted
from referee.cli import options
from referee.cli.output import print_json, say, warn

Reason = Annotated[str, typer.Option("--reason", metavar="TEXT", help="Why. It is signed and published.")]


def record_loss(
    reason: Reason = "",
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only list the damage. Exit 1 if there is any.")
    ] = False,
    change_results: Annotated[
        bool, typer.Option("--change-results", help="Go on even if a night, a ruling or a game is given up.")
    ] = False,
    league: options.League = options.DEFAULT_LEAGUE,
    as_json: options.Json = False,
) -> None:
    """Go on without files that are damaged or gone, and say so openly.

    It reads every record and replay. A signed notice of the loss joins the league's records, and what is left
    of the files is moved to set-aside/. A lost replay of a finished night changes no result.
    """
    from referee.league import repairs
    from referee.league.folder import League

    opened = League(league)
    if dry_run:
        losses = repairs.list_losses(opened)
    else:
        losses = repairs.record_loss(opened, reason, change_results=change_results)
    files = [one for loss in losses for one in loss.files]
    changes = [loss.consequence for loss in losses if loss.consequence]
    if as_json:
        found = [{"path": one.path, **one.finding._asdict()} for one in files]
        print_json({"recorded": bool(files) and not dry_run, "files": found, "changes": changes})
    elif not files:
        say("No record or replay is damaged.")
    else:
        say("\n".join([*map(str, files), *(changes or ["No result changes."])]))
        done = "Nothing is recorded yet." if dry_run else "The loss is on record. Publish it: `referee site`."
        say(done)
    raise typer.Exit(1 if dry_run and files else 0)


def retire_secret(
    reason: Reason, league: options.League = options.DEFAULT_LEAGUE, as_json: options.Json = False
) -> None:
    """Replace the secret of the next night, and say so openly.

    Do this if the secret may be known, as when others have seen its file. A signed notice joins the
    league's records, and the entrants' receipts stay good.
    """
    from referee.league import repairs
    from referee.league.folder import League

    record = repairs.retire_secret(League(league), reason)
    if as_json:
        print_json({"retired": record.retired, "commitment": record.next_commitment})
    else:
        say(f"The secret is retired. The next night's commitment is {record.next_commitment}")
        say("Publish it before that night, with `referee site` or by telling the entrants.")


def warn_of_damaged_replays(problems: Sequence[str]) -> None:
    if problems:
        listed = "".join(f"\n  {problem}" for problem in problems[:10])
        warn(
            f"{counted(len(problems), 'replay')} cannot be used. No result changes.{listed}\n"
            "Put each back from a backup, an export or the published site, or run `referee record-loss`."
        )
