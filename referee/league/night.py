"""A night as its files tell it. They are the truth from which it is resumed, ruled on and indexed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from referee.base.errors import InputError
from referee.replay.entries import game_entry, series_entry
from referee.replay.layout import NIGHT_RECORD, PLAN, replay_name, ruling_name, sequel_name
from referee.replay.lines import Replay
from referee.replay.reading import load_replay, read_replay
from referee.replay.record_files import Sealed, read_record
from referee.replay.records import GameEntry, NightRecord, Plan, RulingRecord, SequelRecord, SeriesEntry
from referee.replay.seal import Seal
from referee.scoring.rulings import Ruling
from referee.scoring.series import Series

UNFINISHED = "unfinished"


class Night:
    def __init__(self, folder: Path, plan: Plan, key: str | None) -> None:
        self.folder = folder
        self.plan = plan
        self.key = key  # the public key that signed it
        self.scoreboard = plan.scoreboard()
        self.record: Sealed[NightRecord] | None = None
        self.rulings: list[Ruling] = []
        self.awaits_record = True  # the night's own, or the sequel of its last ruling
        self._unlisted: defaultdict[str, list[GameEntry]] = defaultdict(list)

    @staticmethod
    def load(folder: Path, on_game: Callable[[Replay], None] = lambda replay: None) -> Night:
        """Read every replay and ruling again, in order. Raises InputError if one is missing or damaged."""
        if not (folder / NIGHT_RECORD).exists():
            plan, seal = read_record(folder / PLAN, Plan)
            night = Night(folder, plan, seal.key)
            night._read_games(on_game)
            return night
        sealed = read_record(folder / NIGHT_RECORD, NightRecord)
        night = Night(folder, sealed.record.plan, sealed.seal.key)
        night.record = sealed
        night._read_games(on_game)
        night._expect(sealed.record.series)
        while (path := folder / ruling_name(len(night.rulings) + 1)).exists():
            night.take_ruling(read_record(path, RulingRecord).record.ruling)
            night._read_games(on_game)
            if (path := folder / sequel_name(len(night.rulings))).exists():
                night._expect(read_record(path, SequelRecord).record.series)
        return night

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
        self._unlisted[replay.header.series].append(game_entry(replay, seal.sha256))
        return self.scoreboard.record(replay.header.series, replay.game_result)

    def take_ruling(self, ruling: Ruling) -> None:
        self.scoreboard.apply(ruling)
        self.rulings.append(ruling)
        self.awaits_record = not self.scoreboard.is_over

    def unlisted_series(self) -> tuple[SeriesEntry, ...]:
        """What the next record must list: the whole schedule at first, and later the series that went on."""
        return tuple(
            series_entry(series, self._unlisted.get(series.id, ()))
            for series in self.scoreboard.series.values()
            if series.id in self._unlisted or not self.rulings
        )

    def mark_listed(self) -> None:
        self._unlisted.clear()
        self.awaits_record = False

    def _read_games(self, on_game: Callable[[Replay], None]) -> None:
        waiting = [series.id for series in self.scoreboard.open_series()]
        while waiting:
            series = waiting.pop()
            while game := self.scoreboard.series[series].next_game():
                path = self.replay_path(series, game.number, game.attempt)
                if not path.exists():
                    break
                replay, seal = load_replay(path)
                header = replay.header
                place = (header.night, header.series, header.game, header.attempt)
                if seal.key != self.key or place != (self.id, series, game.number, game.attempt):
                    raise InputError(f"{path} is not the replay that this night saved there. Restore it.")
                waiting += [opened.id for opened in self.take_game(replay, seal)]
                on_game(replay)

    def _expect(self, listed: tuple[SeriesEntry, ...]) -> None:
        if listed != self.unlisted_series():
            raise InputError(
                f"The replays in {self.folder} are not those that its record lists. "
                "`referee verify` on that folder says which to restore."
            )
        self.mark_listed()
