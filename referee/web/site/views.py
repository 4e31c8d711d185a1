"""What is public about a night. Each part is read when a page first needs it, and then kept."""

import tempfile
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from referee.base.errors import InputError
from referee.league.results.games import GameFilter, GameSummary, find_games
from referee.league.results.nights import NightSummary, SeriesSummary, list_series
from referee.league.results.source import Results
from referee.league.results.standings import NightResults, night_results
from referee.replay.export import export_night
from referee.replay.history import listed_games, read_records, read_sound, record_paths, rulings_in
from referee.replay.layout import NIGHT_RECORD, PLAN, notice_files, record_files
from referee.replay.overruling import Overruling, overrulings
from referee.replay.record_files import read_record
from referee.replay.records import GameEntry, NightRecord, Plan, RulingRecord
from referee.scoring.rulings import Action


class NightView:
    def __init__(self, results: Results, summary: NightSummary) -> None:
        self._results = results
        self._folder = results.nights_folder / summary.id
        self.id = summary.id
        self.summary = summary

    @cached_property
    def table(self) -> NightResults:
        return night_results(self._results, self.id)

    @cached_property
    def series(self) -> dict[str, SeriesSummary]:
        return {series.pairing.id: series for series in list_series(self._results, self.id)}

    def series_of(self, names: Iterable[str]) -> list[SeriesSummary]:
        own = set(names)
        return [series for series in self.series.values() if not own.isdisjoint(series.pairing.bots)]

    @cached_property
    def playing(self) -> list[SeriesSummary]:
        return [series for series in self.series.values() if series.status == "playing"]

    @cached_property
    def record(self) -> NightRecord | None:
        """It holds the secret, and is written only when the night is over."""
        path = self._folder / NIGHT_RECORD
        return read_sound(path, NightRecord).record if path.exists() else None

    @cached_property
    def plan(self) -> Plan:
        try:
            return read_record(self._folder / PLAN, Plan).record
        except InputError:  # the record takes the plan's place, perhaps at this very moment
            if self.record is None:
                raise
            return self.record.plan

    @cached_property
    def rulings(self) -> list[RulingRecord]:
        return rulings_in(self._folder)

    @cached_property
    def overrulings(self) -> dict[str, Overruling]:
        return overrulings(self._folder) if self.record else {}

    @cached_property
    def disqualified(self) -> set[str | None]:
        return {record.ruling.bot for record in self.rulings if record.ruling.action is Action.DISQUALIFY}

    def score_as_played(self, series: SeriesSummary) -> tuple[int, ...] | None:
        """Of a series on which there has been a ruling: its score when the night ended."""
        return self._recorded_scores.get(series.pairing.id) if self.rulings_on(series) else None

    @cached_property
    def _recorded_scores(self) -> dict[str, tuple[int, ...]]:
        return {series.id: series.score for series in self.record.series} if self.record else {}

    def rulings_on(self, series: SeriesSummary) -> list[RulingRecord]:
        return [
            record
            for record in self.rulings
            if record.ruling.series == series.pairing.id
            or (record.ruling.series is None and record.ruling.bot in series.pairing.bots)
        ]

    @cached_property
    def records(self) -> dict[str, Path]:
        return {path.name: path for path in sorted(record_files(self._folder))}

    @property
    def has_record(self) -> bool:
        return NIGHT_RECORD in self.records

    @cached_property
    def listed(self) -> dict[str, GameEntry]:
        return listed_games(read_records(self._folder).values()) if self.record else {}

    def newest_record(self) -> Path:
        """Whatever changes the zip of a night that is over also adds a signed file to its folder."""
        *_, (last, _) = record_paths(self._folder)
        return max([last, *notice_files(self._folder)], key=lambda path: path.stat().st_mtime_ns)

    def zipped(self) -> bytes:
        with tempfile.TemporaryDirectory(prefix="referee-night-") as folder:
            return export_night(self._folder, Path(folder)).path.read_bytes()

    def games(self, series_id: str) -> list[GameSummary]:
        return find_games(self._results, GameFilter(night=self.id, series=series_id))

    def published(self, series_id: str) -> list[GameSummary]:
        return [game for game in self.games(series_id) if game.public]
