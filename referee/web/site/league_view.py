"""A league as it stands at one moment. What has not changed since the view before is not read again."""

from __future__ import annotations

from contextlib import suppress
from copy import copy
from functools import cached_property

from referee.base.errors import RefereeError
from referee.league.agenda import next_night
from referee.league.entrants.entries import list_entries
from referee.league.folder import League
from referee.league.night import UNFINISHED
from referee.league.results.nights import latest_night, list_nights, names_played, snapshot
from referee.league.results.source import Results
from referee.league.results.standings import Season
from referee.league.settings import Settings
from referee.replay.history import read_notices
from referee.replay.layout import notice_files
from referee.replay.records import Notice
from referee.web.site.views import NightView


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
