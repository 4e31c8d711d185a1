"""A league as it stands at one moment. What has not changed since the edition before is not read again."""

from __future__ import annotations

from functools import cached_property

from referee.league.entries import list_entries
from referee.league.folder import League
from referee.league.results.nights import list_nights, snapshot
from referee.web.site.views import NightView, SeasonView


class Edition:
    def __init__(self, league: League, before: Edition | None = None) -> None:
        self.league = league
        self.settings = league.settings()
        self.entries = {entry.current.name: entry for entry in list_entries(league)}
        self.night_is_running = league.locks.night_is_running()
        self.nights: dict[str, NightView] = {}  # oldest first
        for summary in list_nights(league):
            old = before.nights.get(summary.id) if before else None
            self.nights[summary.id] = old if old and old.summary == summary else NightView(league, summary)
        counting = [night for night in self.nights.values() if night.summary.counts]
        self._behind_seasons: object = (counting, self.settings)
        names = [*(night.summary.season for night in self.nights.values()), self.settings.season]
        kept = before.seasons if before and before._behind_seasons == self._behind_seasons else {}
        self.seasons: dict[str, SeasonView] = {
            name: kept.get(name) or SeasonView(league, name) for name in names
        }

    def shows_the_same_as(self, other: Edition) -> bool:
        parts = ("settings", "entries", "night_is_running", "nights")
        return all(getattr(self, part) == getattr(other, part) for part in parts)

    @property
    def season(self) -> SeasonView:
        return self.seasons[self.settings.season]

    @property
    def tonight(self) -> NightView | None:
        return next(reversed(self.nights.values()), None)

    @cached_property
    def bots(self) -> list[str]:
        """All that have entered or played: a league that was rebuilt may have lost an entry."""
        with snapshot(self.league) as db:
            played = [bot for (bot,) in db.execute("SELECT DISTINCT bot FROM standings")]
        return sorted({*self.entries, *played}, key=lambda name: (name.casefold(), name))

    @cached_property
    def next_commitment(self) -> str:
        with self.league.locks.entries():
            return self.league.next_commitment()
