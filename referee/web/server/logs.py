"""Finds what one bot printed in its games, for the holder of its token."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from referee.league.folder import League
from referee.league.results.games import GameSummary
from referee.league.results.nights import list_nights
from referee.replay.layout import log_path
from referee.web.messages import Log
from referee.web.site.views import NightView

MOST_LOGS_LISTED = 500


def list_logs(league: League, name: str) -> list[Log]:
    """The latest nights first."""
    return list(islice(_logs(league, name), MOST_LOGS_LISTED))


def find_log(league: League, name: str, night_id: str, series_id: str, game_name: str) -> Path | None:
    """A log can show the deal, so it is held back for as long as its replay is."""
    for summary in list_nights(league):
        if summary.id == night_id:
            for game in NightView(league, summary).published(series_id):
                if game.replay.stem == game_name and name in game.bots:
                    return _log_of(game, name)
    return None


def _logs(league: League, name: str) -> Iterator[Log]:
    for summary in reversed(list_nights(league)):
        night = NightView(league, summary)
        for series_id, series in night.series.items():
            if name not in series.pairing.bots:
                continue
            for game in night.published(series_id):
                if _log_of(game, name):
                    opponent = game.bots[1 - game.bots.index(name)]
                    yield Log(f"{night.id}/{series_id}/{game.replay.stem}", opponent, game.played_reason)


def _log_of(game: GameSummary, name: str) -> Path | None:
    path = log_path(game.replay, game.bots.index(name))
    return path if path.exists() else None
