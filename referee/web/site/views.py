"""What is public about a night, and about the whole league as it stands at one moment.

Each part is read when a page first needs it, and then kept. What has not changed since the view before is not
read again.
"""

from __future__ import annotations

import tempfile
from collections.abc import Iterable
from contextlib import suppress
from copy import copy
from functools import cached_property
from pathlib import Path

from referee.base.errors import InputError, RefereeError
from referee.league.entrants.entries import list_entries
from referee.league.league import League
from referee.league.nights.agenda import next_night
from referee.league.nights.night import UNFINISHED
from referee.league.results.index import Results
from referee.league.results.queries import (
    GameFilter,
    GameSummary,
    NightSummary,
    SeriesSummary,
    find_games,
    latest_night,
    list_nights,
    list_series,
    names_played,
    snapshot,
)
from referee.league.results.standings import NightResults, Season, night_results
from referee.league.settings import Settings
from referee.records.documents import GameEntry, NightRecord, Notice, Plan, RulingRecord, read_record
from referee.records.history import (
    Overruling,
    damaged_replays,
    listed_games,
    overrulings,
    read_notices,
    read_records,
    read_sound,
    record_paths,
    rulings_in,
)
from referee.records.layout import NIGHT_RECORD, PLAN, notice_files, record_files
from referee.scoring.rulings import Action
from referee.verify.export import export_night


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

    def lacks_a_replay(self) -> bool:
        """With no record of its loss. The night then has no zip."""
        absent = {name: game for name, game in self.listed.items() if not (self._folder / name).exists()}
        return any(damaged_replays(self._folder, absent))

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


class LeagueView:
    def __init__(
        self, league: League, before: LeagueView | None = None, settings: Settings | None = None
    ) -> None:
        """With `settings`, league.toml is not read."""
        self.league = league
        self.results = results = Results.of(league)
        self.settings = settings or league.settings()
        self.is_stale = False
        self.entries = {entry.name: entry for entry in list_entries(league)}
        self.night_is_running = league.locks.night_is_running()
        self.next_night = next_night(league, self.settings)
        self.announcement = league.open_announcement()
        self.closing_time = self.settings.closing_time()
        self._notice_files = notice_files(league.nights_folder)  # a retirement changes the commitment shown
        self.nights: dict[str, NightView] = {}  # oldest first
        for summary in list_nights(results):
            old = before.nights.get(summary.id) if before else None
            self.nights[summary.id] = old if old and old.summary == summary else NightView(results, summary)
        counting = [night for night in self.nights.values() if night.summary.counts]
        self._behind_seasons: object = (counting, self.settings)
        names = [*(night.summary.season for night in self.nights.values()), self.settings.season]
        kept = before.seasons if before and before._behind_seasons == self._behind_seasons else {}
        self.seasons: dict[str, Season] = {
            name: kept.get(name) or Season(results, name, self.settings.best_nights) for name in names
        }

    def shows_the_same_as(self, other: LeagueView) -> bool:
        def shown(view: LeagueView) -> tuple[object, ...]:
            future = (view.next_night, view.closing_time, view.announcement)
            present = (view.settings, view.is_stale, view.entries, view.night_is_running)
            return (view.nights, view._notice_files, present, future)

        return shown(self) == shown(other)

    def stale(self) -> LeagueView:
        """For when no new view can be had. If only the settings are at fault, it still follows the night."""
        try:
            view = LeagueView(self.league, self, self.settings)
        except RefereeError:
            view = copy(self)
            with suppress(RefereeError):  # this is just when the next night has to wait
                view.next_night = next_night(self.league, self.settings)
        view.is_stale = True
        return view

    @property
    def season(self) -> Season:
        return self.seasons[self.settings.season]

    @property
    def tonight(self) -> NightView | None:
        latest = latest_night([night.summary for night in self.nights.values()])
        return self.nights[latest.id] if latest else None

    def state_of(self, night: NightView) -> str:
        """Its status, but `playing` or `stopped` for an unfinished one."""
        if night.summary.status != UNFINISHED:
            return night.summary.status
        return "playing" if self.night_is_running else "stopped"

    @cached_property
    def notices(self) -> dict[str, Notice]:
        """Of losses, retired secrets, renames and announcements, by address."""
        return {
            path.relative_to(self.league.folder).as_posix(): notice
            for folder in (self.league.nights_folder, *self.league.numbered_folders())
            for path, (notice, _) in read_notices(folder).items()
        }

    @cached_property
    def fingerprint(self) -> str:
        return self.league.vault.fingerprint()

    @cached_property
    def bots(self) -> list[str]:
        """All that have entered or played: a league that was rebuilt may have lost an entry."""
        with snapshot(self.results) as db:
            played = names_played(db)
        current = map(self.results.names.current, played)
        return sorted({*self.entries, *played, *current}, key=lambda name: (name.casefold(), name))

    @cached_property
    def next_commitment(self) -> str:
        with self.league.locks.entries():
            return self.league.next_commitment()
