"""The folder of a match, read as a league of one night whose series are the batches."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from referee.base.errors import InputError
from referee.base.text import printable
from referee.league.database import migrate
from referee.league.folder import League
from referee.league.index import upsert
from referee.league.rows import Row, Rows, game_rows, series_rows
from referee.league.settings import SETTINGS_FILE, Settings
from referee.replay.layout import replay_name
from referee.replay.lines import Header
from referee.replay.reading import read_replay
from referee.scoring.results import GameResult, Reason
from referee.scoring.series import Pairing, Series

_REPLAYS = "batch-*/game-*.jsonl"


def open_results(folder: Path) -> League:
    """A league, or else the match whose replays lie there."""
    is_match = not (folder / SETTINGS_FILE).exists() and any(folder.glob(_REPLAYS))
    return MatchFolder(folder) if is_match else League(folder)


class MatchFolder(League):
    """Enough of a league for this package's queries. Its index lives in memory, and nothing is written."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        if printable(self.folder.name) != self.folder.name:  # the index cannot hold one that is not UTF-8
            raise InputError(f"The name of {self.folder} is not plain UTF-8 text. Rename the folder.")
        self.nights_folder = self.folder.parent
        self.private_folder = self.folder / "private"  # it has none, so no bot has a former name
        self._db = sqlite3.connect(":memory:", isolation_level=None)
        self._db.row_factory = sqlite3.Row
        migrate(self._db, self.folder)
        self._index()

    @contextmanager
    def database(self) -> Iterator[sqlite3.Connection]:
        try:
            yield self._db
        finally:
            self._db.rollback()

    def settings(self, overrides: Iterable[str] | None = None) -> Settings:
        return Settings()

    def night_folder(self, which: str | PathLike[str] | None = None) -> Path:
        raise InputError(f"{self.folder} holds a match, which has no nights. Leave out --night.")

    def _index(self) -> None:
        night = self.folder.name
        headers: dict[str, Header] = {}
        results: dict[str, list[GameResult]] = defaultdict(list)
        games = []
        for path in self.folder.glob(_REPLAYS):
            replay = read_replay(path)
            header, result = replay.header, replay.game_result
            if path != self.folder / replay_name(header.series, header.game, header.attempt):
                raise InputError(f"{path} holds another game than its name says. Move it out of the folder.")
            headers[header.series] = header
            results[header.series].append(result)
            games.append(_with(game_rows(night, _series(header, []), result, result, replay), header.series))
        first = min(headers.values(), key=lambda header: header.started)
        upsert(self._db, "nights", "id", [_night_row(night, first)])
        for batch in sorted(headers, key=lambda batch: min(results[batch])):
            rows = _with(series_rows(night, _series(headers[batch], results[batch]), False), batch)
            upsert(self._db, "series", "night, id", [rows.whole])
            upsert(self._db, "series_sides", "night, series, side", rows.sides)
        upsert(self._db, "games", "night, series, game, attempt", [game.whole for game in games])
        sides = [side for game in games for side in game.sides]
        upsert(self._db, "game_sides", "night, series, game, attempt, side", sides)
        bots: list[Row] = [
            {"night": night, "position": side, "bot": bot.name, "digest": bot.digest, "standing": "{}"}
            for side, bot in enumerate(first.bots[: first.rules.sides])
        ]
        upsert(self._db, "standings", "night, position", bots)


def _series(header: Header, results: list[GameResult]) -> Series:
    """One that is never over, since nobody wins a batch. A bot that does not start loses just that game."""
    history = tuple(
        game._replace(reason=Reason.AWARDED) if game.reason is Reason.NO_START else game
        for game in sorted(results, key=lambda game: (game.number, game.attempt))
    )
    return Series(Pairing("batch", 1, 1, 1, header.names[: header.rules.sides]), len(history) + 1, history)


def _with(rows: Rows, batch: str) -> Rows:
    """Under the batch's own name."""
    whole = rows.whole | {"id" if "id" in rows.whole else "series": batch}
    return Rows(whole, [side | {"series": batch} for side in rows.sides])


def _night_row(night: str, first: Header) -> Row:
    zeros = dict.fromkeys(("committed", "expected_series", "records", "revision"), 0)
    blanks = dict.fromkeys(("season", "commitment"), "")
    table = {key: getattr(first.rules, key) for key in ("players", "teams", "transfer")}
    named = {"id": night, "format": "match", "status": "finished", "started": first.started}
    return {**zeros, **blanks, **table, **named, "number": 1, "practice": True}
