"""Fills the templates. A static site and a live one differ only in `live`."""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from referee.league.results.games import GameFilter, GameSummary, find_games
from referee.league.results.report import bot_report
from referee.league.rows import ANY_FORFEIT
from referee.replay.history import read_notices
from referee.replay.records import Notice
from referee.scoring.ratings import caveats
from referee.web.rendering import render
from referee.web.site import addresses
from referee.web.site.charts import Axis, history_plot
from referee.web.site.league_view import LeagueView
from referee.web.site.machine import machine
from referee.web.site.schedule import MOST_IN_CROSS_TABLE, arrange
from referee.web.site.views import NightView

_MOST_FORFEITS_LISTED = 10


def content_policy(*, live: bool) -> str:
    """Browsers disagree on what 'self' is for a page from a disk. No page from a host may load `file:`."""
    own = "'self'" if live else "'self' file:"
    allowed = [f"script-src {own}", f"style-src {own}", f"img-src {own}", "connect-src 'self'"]
    return "; ".join(["default-src 'none'", *allowed, "base-uri 'none'", "form-action 'none'"])


def render_page(template: str, depth: int, *, live: bool, **values: object) -> str:
    """Links are relative, so that the site works from a disk, and under any path of a host."""
    return render(template, root="../" * depth, live=live, policy=content_policy(live=live), **values)


class Pages:
    def __init__(self, view: LeagueView, *, live: bool) -> None:
        self._view = view
        self._is_live = live
        self._names = view.results.names

    @cached_property
    def notices(self) -> dict[str, Notice]:
        """Of losses and retired secrets, by address."""
        league = self._view.league
        return {
            path.relative_to(league.folder).as_posix(): notice
            for folder in (league.nights_folder, *league.numbered_folders())
            for path, (notice, _) in read_notices(folder).items()
        }

    def fixed(self, name: str) -> str:
        """A page at the top of the site, which needs nothing but the view."""
        return self._render(name, 0, machine=machine)

    def season(self, name: str) -> str:
        return self._render("season.html", 1, season=self._view.seasons[name])

    def night(self, night: NightView) -> str:
        rows, play_off = night.table.standings, night.plan.schedule.play_off
        names = {row.bot for row in rows}
        seeds = (
            [row.bot for row in rows[:play_off]] if play_off else [bot.name for bot in night.plan.entrants]
        )
        seeds = [name for name in seeds if name in names]  # house bots have no row
        schedule = arrange(night.series.values(), seeds, [row.bot for row in rows if row.byes])
        return self._render("night.html", 2, night=night, schedule=schedule, most=MOST_IN_CROSS_TABLE)

    def series(self, night: NightView, series_id: str) -> str:
        series, games = night.series[series_id], night.games(series_id)
        return self._render("series.html", 3, night=night, series=series, games=games)

    def bot(self, name: str) -> str:
        """A former name leads to the same page as today's."""
        view = self._view
        name, names = self._names.current(name), self._names.all_of(name)
        played = {night: own for night in reversed(view.nights.values()) if (own := night.series_of(names))}
        # Only a name that a night has published: another may have been changed so as to hide it.
        published = {bot.name for night in played for bot in night.plan.entrants}
        return self._render(
            "bot.html",
            1,
            name=name,
            names=names,
            former_names=[each for each in names[1:] if each in published],
            played=played,
            report=bot_report(view.results, name) if played else None,
            forfeits=list(islice(self._forfeits_by(names), _MOST_FORFEITS_LISTED)) if played else [],
        )

    def _forfeits_by(self, names: list[str]) -> Iterator[GameSummary]:
        for game in find_games(self._view.results, GameFilter(bot=names[0], reason=ANY_FORFEIT, public=True)):
            if set(names) & set(game.forfeiters) and game.night in self._view.nights:
                yield game

    def _render(self, template: str, depth: int, **values: object) -> str:
        return render_page(
            template,
            depth,
            live=self._is_live,
            view=self._view,
            addresses=addresses,
            axis_around=Axis.around,
            history_plot=history_plot,
            caveats=caveats,
            current_name=self._names.current,
            notices=self.notices,
            **values,
        )
