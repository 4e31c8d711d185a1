"""Fills the templates. A static site and a live one differ only in `live`."""

from collections.abc import Iterator
from itertools import islice

from referee.league.results.games import ANY_FORFEIT, GameFilter, GameSummary, find_games
from referee.league.results.report import bot_report
from referee.scoring.ratings import caveats
from referee.web import viewer
from referee.web.rendering import render
from referee.web.site import addresses
from referee.web.site.charts import Axis, history_plot
from referee.web.site.edition import Edition
from referee.web.site.machine import machine
from referee.web.site.schedule import MOST_IN_CROSS_TABLE, arrange
from referee.web.site.views import NightView

_MOST_FORFEITS_LISTED = 10


def content_policy(*, live: bool) -> str:
    """Browsers disagree on what 'self' is for a page from a disk. No page from a host may load `file:`."""
    own = "'self'" if live else "'self' file:"
    allowed = [f"script-src {own}", f"style-src {own}", f"img-src {own}", *["connect-src 'self'"] * live]
    return "; ".join(["default-src 'none'", *allowed, "base-uri 'none'", "form-action 'none'"])


class Pages:
    def __init__(self, edition: Edition, *, live: bool) -> None:
        self._edition = edition
        self._is_live = live

    def fixed(self, name: str) -> str:
        """A page at the top of the site, which needs nothing but the edition."""
        return self._render(name, 0, machine=machine, viewer=viewer)

    def season(self, name: str) -> str:
        return self._render("season.html", 1, season=self._edition.seasons[name])

    def night(self, night: NightView) -> str:
        bots = night.summary.entrants
        schedule = arrange(night.series.values(), min(night.plan.schedule.play_off or bots, bots))
        return self._render("night.html", 2, night=night, schedule=schedule, most=MOST_IN_CROSS_TABLE)

    def series(self, night: NightView, series_id: str) -> str:
        series, games = night.series[series_id], night.games(series_id)
        return self._render("series.html", 3, night=night, series=series, games=games)

    def bot(self, name: str) -> str:
        edition = self._edition
        played = {
            night: [series for series in night.series.values() if name in series.pairing.bots]
            for night in reversed(edition.nights.values())
            if name in night.table.digests
        }
        return self._render(
            "bot.html",
            1,
            name=name,
            played=played,
            report=bot_report(edition.league, name) if played else None,
            forfeits=list(islice(self._forfeits_by(name), _MOST_FORFEITS_LISTED)) if played else [],
        )

    def _forfeits_by(self, name: str) -> Iterator[GameSummary]:
        for game in find_games(self._edition.league, GameFilter(bot=name, reason=ANY_FORFEIT)):
            night = self._edition.nights.get(game.night)
            if game.winner != name and night and game in night.published(game.series):
                yield game

    def _render(self, template: str, depth: int, **values: object) -> str:
        """Links are relative, so that the site works from a disk, and under any path of a host."""
        return render(
            template,
            root="../" * depth,
            edition=self._edition,
            live=self._is_live,
            policy=content_policy(live=self._is_live),
            addresses=addresses,
            axis_around=Axis.around,
            history_plot=history_plot,
            caveats=caveats,
            **values,
        )
