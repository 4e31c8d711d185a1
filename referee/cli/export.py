"""`referee export`."""

from dataclasses import asdict
from pathlib import Path

from referee.base.errors import InputError
from referee.base.text import counted
from referee.cli.options import LEAGUE, argument, option
from referee.cli.output import Result, command
from referee.league.league import League
from referee.league.nights.night import Night
from referee.records.layout import NIGHT_RECORD
from referee.verify.export import export_night


def export(
    night: str | None = argument(
        "[NIGHT]", "A night's number or date, or the folder of a night or a series. Default: the latest."
    ),
    series: str | None = option("--series ID", "Only this series."),
    bot: str | None = option("--bot NAME", "Add this bot's private logs, for its author."),
    out: Path | None = option("--out FILE", "The zip to write. Default: named after the night."),
    league: Path = LEAGUE,
) -> Result:
    """Pack a night or a series for an entrant to verify.

    The zip holds the night's signed records and its replays. It holds no key, no unpublished secret, no bot's
    files, and no output but that of --bot.
    """
    folder, named_series = _locate(night, league)
    if named_series and series not in (None, named_series):
        raise InputError(f"{night} is the folder of another series than {series}. Leave out --series.")
    packed = export_night(folder, out, series=series or named_series, bot=bot and _name_in(folder, bot))
    part = f"the series {packed.series} of night" if packed.series else "night"
    logs = f"{counted(packed.logs, 'log')} of {bot}" if bot else "no logs"
    text = [
        f"Wrote {packed.path}: {part} {packed.night}, with {counted(packed.replays, 'replay')} and {logs}."
    ]
    if packed.lost:
        text.append(f"It lacks {counted(packed.lost, 'replay')}, and holds the signed record of that loss.")
    text.append(f"Anyone can check it with: {command('verify', '--key', packed.signer or '', packed.path)}")
    return Result(asdict(packed), text)


def _name_in(night: Path, bot: str) -> str:
    """A renamed entrant has played earlier nights under a former name."""
    try:
        return League(night.parent.parent).entrants.names().among(Night.load(night).scoreboard.entrants, bot)
    except InputError:  # a night outside any league, or one that the export will complain of
        return bot


def _locate(night: str | None, league: Path) -> tuple[Path, str | None]:
    """The night's folder, and the series if the folder of one was given."""
    if night and Path(night).is_dir():
        folder = Path(night).resolve()
        if (folder / NIGHT_RECORD).exists():
            return folder, None
        if (folder.parent / NIGHT_RECORD).exists():
            return folder.parent, folder.name
    return League(league).night_folder(night), None
