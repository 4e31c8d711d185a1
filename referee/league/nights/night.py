"""A night as its files tell it. They are the truth from which it is resumed, ruled on and indexed."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec.structs import replace

from referee.base.errors import InputError
from referee.records.documents import (
    GameEntry,
    Link,
    NightRecord,
    Plan,
    Sealed,
    SeriesEntry,
    game_entry,
    series_entry,
)
from referee.records.formats import FileError, Finding, FindingError, Kind
from referee.records.history import DamageError, attempts, listed_games, read_records, read_sound, rescore
from referee.records.layout import NIGHT_RECORD, PLAN, replay_name
from referee.records.lines import Replay
from referee.records.replay import read_replay, sealed_replay
from referee.records.seal import Seal
from referee.scoring.rulings import Ruling
from referee.scoring.series import Series

UNFINISHED = "unfinished"
_DIGEST_SIZE = 32


class Night:
    def __init__(self, folder: Path, plan: Plan, key: str | None) -> None:
        self.folder = folder
        self.plan = plan
        self.key = key  # the public key that signed it
        self.scoreboard = plan.scoreboard()
        self.record: Sealed[NightRecord] | None = None  # without its series, which the scoreboard has
        self.awaits_record = True  # the night's own, or the sequel of its last ruling
        self.listed: dict[str, GameEntry] = {}  # by the records from which it was loaded
        self._damaged: dict[Path, Finding] = {}
        self._unlisted = defaultdict[str, bytearray](bytearray)  # by series, its latest games' digests

    @staticmethod
    def lies_in(folder: Path) -> bool:
        return os.path.exists(f"{folder}/{NIGHT_RECORD}") or os.path.exists(f"{folder}/{PLAN}")

    @staticmethod
    def load(folder: Path) -> Night:
        """Raises DamageError if a record is damaged, or a replay that no record lists yet."""
        night = Night.from_records(folder, read_records(folder) if (folder / NIGHT_RECORD).exists() else {})
        if night.awaits_record and (unusable := night.unusable_replays()):
            raise DamageError([finding.at(path) for path, finding in unusable.items()])
        return night

    @staticmethod
    def from_records(folder: Path, records: Mapping[Path, Sealed[Link]]) -> Night:
        """With the games that have been played since the last of them."""
        if records:
            record, seal = records[folder / NIGHT_RECORD]
            assert isinstance(record, NightRecord)
            night = Night(folder, record.plan, seal.key)
            night.take_record(record, seal)
            night.scoreboard = rescore(records)
            night.listed = listed_games(records.values())
            night.awaits_record = bool(night.rulings) and not night.scoreboard.is_over
        else:
            plan, seal = read_sound(folder / PLAN, Plan)
            night = Night(folder, plan, seal.key)
        if night.awaits_record:
            night._read_games()
        return night

    @property
    def rulings(self) -> list[Ruling]:
        return self.scoreboard.rulings

    @property
    def id(self) -> str:
        return self.plan.night

    @property
    def status(self) -> str:
        return UNFINISHED if self.awaits_record or not self.record else self.record.record.status

    def replay_path(self, series: str, game: int, attempt: int) -> Path:
        return self.folder / replay_name(series, game, attempt)

    def require_standing(self, replay: Replay) -> None:
        """Raise InputError unless this is the night's last attempt at its game."""
        header = replay.header
        series = self.scoreboard.series.get(header.series)
        game = next((game for game in series.games if game.number == header.game), None) if series else None
        if game is None:
            raise InputError(f"That replay is not a game of night {self.id} in this league.")
        path = self.replay_path(header.series, game.number, game.attempt)
        if read_replay(path) != replay:
            raise InputError(f"That replay is not the one that stands for its game. Rule on {path} instead.")

    def take_game(self, replay: Replay, seal: Seal) -> list[Series]:
        """Count a game that has been saved. Returns the series that its result opens."""
        self._unlisted[replay.header.series] += bytes.fromhex(seal.sha256)
        return self.scoreboard.record(replay.header.series, replay.game_result)

    def take_record(self, record: NightRecord, seal: Seal) -> None:
        self.record = Sealed(replace(record, series=()), seal)

    def take_ruling(self, ruling: Ruling) -> None:
        self.scoreboard.apply(ruling)
        self.awaits_record = not self.scoreboard.is_over

    def unlisted_series(self) -> Iterator[SeriesEntry]:
        """What the next record must list: the whole schedule at first, and later the series that went on."""
        return (
            series_entry(series, self._unlisted_games(series))
            for series in self.scoreboard.series.values()
            if series.id in self._unlisted or not self.rulings
        )

    def mark_listed(self) -> None:
        self._unlisted.clear()
        self.awaits_record = False

    def read_replay(self, name: str) -> Replay | None:
        """None if it is damaged or lost."""
        try:
            replay, seal = sealed_replay(self.folder / name)
        except FileError:
            return None
        return replay if name not in self.listed or self.listed[name].sha256 == seal.sha256 else None

    def unusable_replays(self) -> dict[Path, Finding]:
        """Those in the folder that do not count, and that playing on would overwrite."""
        counted = {
            self.folder / one.replay for one in attempts(self.scoreboard.series.values(), self.rulings)
        }
        stranded = Finding(Kind.MISSING, None, "a game or ruling that comes before it is damaged or gone")
        paths = sorted(set(self.folder.glob("*/game-*.jsonl")) - counted)
        return {path: self._damaged.get(path, stranded) for path in paths}

    def _unlisted_games(self, series: Series) -> Iterator[GameEntry]:
        digests = self._unlisted.get(series.id, b"").hex(" ", _DIGEST_SIZE).split()
        for result, digest in zip(series.history[len(series.history) - len(digests) :], digests, strict=True):
            yield game_entry(result, series.bots, digest)

    def _read_games(self) -> None:
        waiting = [series.id for series in self.scoreboard.open_series()]
        while waiting:
            series = waiting.pop()
            while game := self.scoreboard.series[series].next_game():
                path = self.replay_path(series, game.number, game.attempt)
                try:
                    replay, seal = sealed_replay(path)
                    header = replay.header
                    place = (header.night, header.series, header.game, header.attempt)
                    if seal.key != self.key or place != (self.id, series, game.number, game.attempt):
                        raise FindingError(Kind.SWAPPED, None, "it is not the replay that was saved there")
                except FindingError as error:
                    self._damaged[path] = error.finding
                    break
                waiting += [opened.id for opened in self.take_game(replay, seal)]
