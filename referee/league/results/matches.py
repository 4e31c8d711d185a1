"""The results of a match, which has only its replays. They are indexed in memory, and nothing is written."""

import sqlite3
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from referee.base.errors import InputError
from referee.base.text import printable
from referee.durak.seating import places_by
from referee.league.database import INDEX, in_memory
from referee.league.folder import League
from referee.league.index import index_games, upsert
from referee.league.results.source import Results
from referee.league.rows import game_rows, side_rows
from referee.league.settings import SETTINGS_FILE
from referee.records.layout import replay_name
from referee.records.replay import read_replay

_REPLAYS = "batch-*/game-*.jsonl"


class _Batch(NamedTuple):
    id: str
    bots: tuple[str, ...]  # by side


def open_results(folder: Path) -> Results:
    """Those of a league, or else of the match whose replays lie there."""
    if (folder / SETTINGS_FILE).exists() or not any(folder.glob(_REPLAYS)):
        return Results.of(League(folder))
    match = folder.resolve()
    if printable(match.name) != match.name:  # the index cannot hold one that is not UTF-8
        raise InputError(f"The name of {match} is not plain UTF-8 text. Rename the folder.")
    index = _index(match)
    return Results(match, match.parent, lambda: index)


def _index(match: Path) -> sqlite3.Connection:
    """It has the games and each batch's sides, but no night, no series and no standings."""
    db = in_memory(INDEX)
    winners = defaultdict[_Batch, Counter[int | None]](Counter)
    for path in match.glob(_REPLAYS):
        replay = read_replay(path)
        header, result = replay.header, replay.game_result
        if path != match / replay_name(header.series, header.game, header.attempt):
            raise InputError(f"{path} holds another game than its name says. Move it out of the folder.")
        batch = _Batch(header.series, header.names[: header.rules.sides])
        winners[batch][result.winner] += 1
        index_games(db, [game_rows(match.name, batch, result, result, replay)])
    for batch, wins in winners.items():
        score = [wins[side] for side in range(len(batch.bots))]
        upsert(db, "series_sides", side_rows(match.name, batch, score, places_by([-won for won in score])))
    return db
