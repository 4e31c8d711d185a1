"""`referee rebuild`, `record-loss` and `retire-secret`."""

from pathlib import Path

from referee.base.text import counted
from referee.cli.options import LEAGUE, option
from referee.cli.output import Result, warning_of_damaged_replays
from referee.league.entrants.entries import list_entries
from referee.league.league import League
from referee.league.upkeep import repair

_WHY = "Why. It is signed and published."


def rebuild(league: Path = LEAGUE) -> Result:
    """Make the league's database again from its files.

    Results come from the nights' records and replays. If the registry of entrants was lost too, their names
    and versions come from the receipts, and the roster and the tokens must be made again.
    """
    opened = League(league)
    rebuilt = repair.rebuild(opened)
    nights, entries = len(opened.night_folders()), len(list_entries(opened))
    text = f"{opened.database_file} now holds {counted(nights, 'night')} and {counted(entries, 'bot')}."
    remarks = []
    if rebuilt.from_receipts or rebuilt.registry_was_behind:
        remarks.append(
            "The registry of entrants was lost or old. Names and versions came from what was signed. "
            "Repeat any later `referee roster`, `invite`, `withdraw` or `erase`."
        )
    if rebuilt.tokens_ended:
        remarks.append("Every token has ended, since some had been revoked, and nothing says which.")
    remarks += warning_of_damaged_replays(rebuilt.damaged_replays)
    return Result({"nights": nights, "entries": entries, **vars(rebuilt)}, text, remarks=remarks)


def record_loss(
    reason: str = option("--reason TEXT", _WHY, default=""),
    dry_run: bool = option("--dry-run", "Only list the damage. Exit 1 if there is any."),
    change_results: bool = option(
        "--change-results", "Go on even if a night, a ruling or a game is given up."
    ),
    league: Path = LEAGUE,
) -> Result:
    """Go on without files that are damaged or gone, and say so openly.

    It reads every record and replay. A signed notice of the loss joins the league's records, and what is left
    of the files is moved to set-aside/. A lost replay of a finished night changes no result.
    """
    opened = League(league)
    if dry_run:
        losses = repair.list_losses(opened)
    else:
        losses = repair.record_loss(opened, reason, change_results=change_results)
    files = [one for loss in losses for one in loss.files]
    changes = [loss.consequence for loss in losses if loss.consequence]
    found = [{"path": one.path, **one.finding._asdict()} for one in files]
    fields = {"recorded": bool(files) and not dry_run, "files": found, "changes": changes}
    if not files:
        return Result(fields, "No record or replay is damaged.")
    done = "Nothing is recorded yet." if dry_run else "The loss is on record. Publish it: `referee site OUT`."
    return Result(fields, [*map(str, files), *(changes or ["No result changes."]), done], status=int(dry_run))


def retire_secret(reason: str = option("--reason TEXT", _WHY, default=...), league: Path = LEAGUE) -> Result:
    """Replace the secret of the next night, and say so openly.

    Do this if the secret may be known, as when others have seen its file. A signed notice joins the
    league's records, and the entrants' receipts stay good.
    """
    record = repair.retire_secret(League(league), reason)
    text = [
        f"The secret is retired. The next night's commitment is {record.next_commitment}",
        "Publish it before that night, with `referee site OUT` or by telling the entrants.",
    ]
    return Result({"retired": record.retired, "commitment": record.next_commitment}, text)
