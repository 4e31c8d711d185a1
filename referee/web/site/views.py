"""What is public about a night or a season. Each part is read when a page first needs it, and then kept."""

from functools import cached_property
from pathlib import Path

from referee.base.errors import InputError
from referee.league.chain import record_files
from referee.league.folder import League
from referee.league.night import UNFINISHED
from referee.league.results.games import GameFilter, GameSummary, find_games
from referee.league.results.nights import NightSummary, SeriesSummary, list_series
from referee.league.results.standings import (
    NightTable,
    SeasonTable,
    night_table,
    rating_history,
    season_table,
)
from referee.replay.history import rulings_in
from referee.replay.layout import NIGHT_RECORD, PLAN
from referee.replay.record_files import read_record
from referee.replay.records import NightRecord, Plan, RulingRecord
from referee.scoring.ratings import Rating
from referee.scoring.results import Reason


class NightView:
    def __init__(self, league: League, summary: NightSummary) -> None:
        self._league = league
        self._folder = league.nights_folder / summary.id
        self.id = summary.id
        self.summary = summary

    @cached_property
    def table(self) -> NightTable:
        return night_table(self._league, self.id)

    @cached_property
    def series(self) -> dict[str, SeriesSummary]:
        return {series.pairing.id: series for series in list_series(self._league, self.id)}

    @cached_property
    def playing(self) -> list[SeriesSummary]:
        return [series for series in self.series.values() if series.status == "playing"]

    @cached_property
    def record(self) -> NightRecord | None:
        """It holds the secret, and is written only when the night is over."""
        path = self._folder / NIGHT_RECORD
        return read_record(path, NightRecord).record if path.exists() else None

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

    def games(self, series_id: str) -> list[tuple[GameSummary, bool]]:
        """Each attempt at each game that has ended, and whether it is published.

        A void game is played again on the same deal, so all its attempts wait for the end of the night.
        """
        games = find_games(self._league, GameFilter(night=self.id, series=series_id))
        voided = {game.game for game in games if game.reason is Reason.VOID}
        return [(game, self.summary.status != UNFINISHED or game.game not in voided) for game in games]

    def published(self, series_id: str) -> list[GameSummary]:
        return [game for game, is_published in self.games(series_id) if is_published]


class SeasonView:
    def __init__(self, league: League, name: str) -> None:
        self._league = league
        self.name = name

    @cached_property
    def table(self) -> SeasonTable:
        return season_table(self._league, self.name)

    @cached_property
    def history(self) -> dict[str, dict[str, Rating]]:
        return rating_history(self._league, self.name)
