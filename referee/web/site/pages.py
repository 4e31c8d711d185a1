"""What each template is filled with. A static site and a live one differ only in `live`."""

from referee.league.results.games import GameFilter, find_games
from referee.league.results.report import bot_report
from referee.league.rows import ANY_FORFEIT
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


def render_page(address: str, template: str, *, live: bool, **values: object) -> str:
    """Links are relative, so that the site works from a disk, and under any path of a host."""
    root = "../" * address.count("/")
    return render(template, root=root, live=live, policy=content_policy(live=live), **values)


def league_values(view: LeagueView) -> dict[str, object]:
    """What every page of a league may use."""
    return {
        "view": view,
        "addresses": addresses,
        "axis_around": Axis.around,
        "history_plot": history_plot,
        "caveats": caveats,
        "machine": machine,
    }


def night_values(night: NightView) -> dict[str, object]:
    rows, play_off = night.table.standings, night.plan.schedule.play_off
    names = {row.bot for row in rows}
    seeds = [row.bot for row in rows[:play_off]] if play_off else [bot.name for bot in night.plan.entrants]
    seeds = [name for name in seeds if name in names]  # house bots have no row
    schedule = arrange(night.series.values(), seeds, [row.bot for row in rows if row.byes])
    return {"night": night, "schedule": schedule, "most": MOST_IN_CROSS_TABLE}


def series_values(night: NightView, series_id: str) -> dict[str, object]:
    return {"night": night, "series": night.series[series_id], "games": night.games(series_id)}


def bot_values(view: LeagueView, name: str) -> dict[str, object]:
    """A former name leads to the same page as today's."""
    name, names = view.results.names.current(name), view.results.names.all_of(name)
    played = {night: own for night in reversed(view.nights.values()) if (own := night.series_of(names))}
    # Only a name that a night has published: another may have been changed so as to hide it.
    published = {bot.name for night in played for bot in night.plan.entrants}
    games = find_games(view.results, GameFilter(bot=name, reason=ANY_FORFEIT, public=True)) if played else []
    forfeits = [game for game in games if set(names) & set(game.forfeiters) and game.night in view.nights]
    return {
        "name": name,
        "names": names,
        "former_names": [each for each in names[1:] if each in published],
        "played": played,
        "report": bot_report(view.results, name) if played else None,
        "forfeits": forfeits[:_MOST_FORFEITS_LISTED],
    }
