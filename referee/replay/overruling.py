"""What rulings have made of single games. A replay is never rewritten, so only its night's records tell."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from referee.base.text import printable
from referee.replay.history import attempts, read_records
from referee.replay.layout import EXCERPT_RECORDS, replay_name, ruling_name
from referee.replay.lines import Header
from referee.replay.rescoring import rescore
from referee.scoring.rulings import Action, Ruling
from referee.scoring.series import GameResult, Series


class Overruling(NamedTuple):
    rulings: tuple[Ruling, ...]  # the last that was made on the game, and then each disqualification
    stands: GameResult
    series: Series

    def sentences(self) -> list[str]:
        told = [printable(f"Overruled: {ruling.describe()}. {ruling.reason}") for ruling in self.rulings]
        return [*told, "So the games of this series count for nothing."] if self.series.is_wiped_out else told


def overrulings(records: Path) -> dict[str, Overruling]:
    """From a folder of records, by where each replay lies within its night. Raises InputError."""
    if not (records / ruling_name(1)).exists():
        return {}
    night = rescore(read_records(records))
    disqualifications = [ruling for ruling in night.rulings if ruling.action is Action.DISQUALIFY]
    found = {}
    for game in attempts(night.series.values(), night.rulings):
        on_game = [game.ruling] if game.ruling else []
        if rulings := (*on_game, *(one for one in disqualifications if one.bot in game.series.bots)):
            found[game.replay] = Overruling(rulings, game.stands, game.series)
    return found


def overruling_beside(
    file: Path, header: Header, read: Callable[[Path], dict[str, Overruling]] = overrulings
) -> Overruling | None:
    """For a replay that lies in its place in a league, a site or an export. Raises InputError."""
    night, name = file.resolve().parent.parent, str(replay_name(header.series, header.game, header.attempt))
    if file.resolve() != night / name:
        return None
    return (read(night) or read(night / EXCERPT_RECORDS)).get(name)
