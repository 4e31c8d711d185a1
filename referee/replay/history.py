"""A night's records, in the order in which they were written."""

from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path
from typing import NamedTuple

from referee.replay.layout import NIGHT_RECORD, replay_name, ruling_name, sequel_name
from referee.replay.record_files import Sealed, read_record
from referee.replay.records import GameEntry, Link, NightRecord, RulingRecord, SequelRecord, SeriesEntry
from referee.scoring.rulings import Ruling


class ListedGame(NamedTuple):
    replay: str  # where it lies within the night's folder
    series: SeriesEntry
    game: GameEntry  # as it was played
    ruling: Ruling | None = None  # the last that was made on this attempt


def record_paths(folder: Path) -> Iterator[tuple[Path, type[Link]]]:
    """The night's own, and then each ruling with its sequel, up to the first ruling that is not there."""
    yield folder / NIGHT_RECORD, NightRecord
    for number in count(1):
        if not (ruling := folder / ruling_name(number)).exists():
            return
        yield ruling, RulingRecord
        if (sequel := folder / sequel_name(number)).exists():
            yield sequel, SequelRecord


def read_records(folder: Path) -> dict[Path, Sealed[Link]]:
    """Raises InputError if one is damaged."""
    return {path: read_record(path, kind) for path, kind in record_paths(folder)}


def rulings_in(folder: Path) -> list[RulingRecord]:
    paths = (path for path, kind in record_paths(folder) if kind is RulingRecord)
    return [read_record(path, RulingRecord).record for path in paths]


def listed_games(records: Iterable[Sealed[Link]]) -> list[ListedGame]:
    """Every attempt at every game that a night's records list."""
    games: dict[str, ListedGame] = {}
    latest: dict[tuple[str | None, int | None], str] = {}
    for record, _ in records:
        if isinstance(record, RulingRecord):
            if name := latest.get((record.ruling.series, record.ruling.game)):
                games[name] = games[name]._replace(ruling=record.ruling)
            continue
        for series in record.series:
            for game in series.games:
                name = latest[series.id, game.game] = str(replay_name(series.id, game.game, game.attempt))
                games[name] = ListedGame(name, series, game)
    return list(games.values())
