"""A night's records, in the order in which they were written."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path

from referee.replay.layout import NIGHT_RECORD, replay_name, ruling_name, sequel_name
from referee.replay.records import Link, NightRecord, RulingRecord, SequelRecord


def record_paths(folder: Path) -> Iterator[tuple[Path, type[Link]]]:
    """The night's own, and then each ruling with its sequel, up to the first ruling that is not there."""
    yield folder / NIGHT_RECORD, NightRecord
    for number in count(1):
        if not (ruling := folder / ruling_name(number)).exists():
            return
        yield ruling, RulingRecord
        if (sequel := folder / sequel_name(number)).exists():
            yield sequel, SequelRecord


def listed_replays(record: Link, only_series: str | None = None) -> Iterator[str]:
    """Where the replays that a record lists lie within its night's folder."""
    if isinstance(record, RulingRecord):
        return
    for series in record.series:
        if only_series in (None, series.id):
            for game in series.games:
                yield str(replay_name(series.id, game.game, game.attempt))
