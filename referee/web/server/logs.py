"""Finds what one bot printed in its games, for the holder of its token."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from referee.league.folder import League
from referee.league.results.games import GameSummary
from referee.league.results.nights import list_nights
from referee.league.results.source import Results
from referee.replay.layout import log_path
from referee.web.messages import Log
from referee.web.site import addresses
from referee.web.site.views import NightView

MOST_LOGS_LISTED = 500


def list_logs(league: League, name: str) -> list[Log]:
    """The latest nights first."""
    return list(islice(_logs(league, set(league.entrants.names().all_of(name))), MOST_LOGS_LISTED))


def find_log(league: League, name: str, night_id: str, series_id: str, game_name: str) -> Path | None:
    """A log can show the deal, so it is held back for as long as its replay is."""
    names = set(league.entrants.names().all_of(name))
    for summary in list_nights(league):
        if summary.id == night_id:
            night = NightView(Results.of(league), summary)
            for game in night.published(series_id):
                for log, path in _logs_of(night, game, names):
                    if log.path == f"{night_id}/{series_id}/{game_name}":
                        return path
    return None


def _logs(league: League, names: set[str]) -> Iterator[Log]:
    for summary in reversed(list_nights(league)):
        night = NightView(Results.of(league), summary)
        for series_id, series in night.series.items():
            if names.isdisjoint(series.pairing.bots):
                continue
            for game in night.published(series_id):
                yield from (log for log, _ in _logs_of(night, game, names))


def _logs_of(night: NightView, game: GameSummary, names: set[str]) -> Iterator[tuple[Log, Path]]:
    opponents = tuple(bot for bot in game.bots if bot not in names)
    name = next((bot for bot in game.bots if bot in names), None)
    seats = night.plan.conditions.rules.seats_of(game.bots.index(name)) if name else ()
    for seat in seats:
        if (path := log_path(game.replay, seat)).exists():
            address = f"{night.id}/{game.series}/{game.replay.stem if seat == min(seats) else path.stem}"
            result = (game.played_reason, game.played_winner)
            yield (
                Log(address, ", ".join(opponents), *result, addresses.game(game.replay), seat, opponents),
                path,
            )
