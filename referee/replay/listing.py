"""How a record lists a game and a series."""

import sys
from collections.abc import Iterable

from referee.replay.lines import Replay
from referee.replay.records import GameEntry, SeriesEntry
from referee.scoring.series import Series


def name_at(side: int | None, names: tuple[str, ...]) -> str | None:
    return None if side is None else names[side]


def game_entry(replay: Replay, sha256: str) -> GameEntry:
    header, result = replay.header, replay.game_result
    winner = name_at(result.winner, header.names)
    # A night holds an entry for each of its games, so they share their copies of a name.
    return GameEntry(
        header.game,
        header.attempt,
        sha256,
        winner and sys.intern(winner),
        result.reason,
        result.places,
        result.forfeiters,
    )


def series_entry(series: Series, games: Iterable[GameEntry]) -> SeriesEntry:
    pairing = series.pairing
    return SeriesEntry(
        id=series.id,
        stage=pairing.stage,
        round=pairing.round,
        leg=pairing.leg,
        bots=series.bots,
        score=series.score,
        winner=name_at(series.winner, series.bots),
        games=tuple(games),
    )
