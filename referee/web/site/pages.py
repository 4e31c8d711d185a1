"""What each template is filled with: a page's values, a night's schedule, the plots and the machine.

A static site and a live one differ only in `live`.
"""

import base64
import hashlib
import math
import os
import platform
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from markupsafe import Markup

from referee.base.errors import HostError
from referee.league.host import languages_of_host
from referee.league.results.index import ANY_FORFEIT
from referee.league.results.queries import GameFilter, SeriesSummary, find_games
from referee.league.results.report import bot_report
from referee.scoring.formats import FormatKind
from referee.scoring.formats.gauntlet import HOUSE_STAGE
from referee.scoring.formats.knockout import PLAY_OFF_STAGE, STAGE, Knockout
from referee.scoring.ratings import Rating, caveats
from referee.scoring.standings import Played, cross_table
from referee.web.rendering import assets, render
from referee.web.site import addresses
from referee.web.site.manual import manual_section
from referee.web.site.starters import offered_starters
from referee.web.site.views import LeagueView, NightView

_MOST_FORFEITS_LISTED = 10

_MOST_IN_CROSS_TABLE = 40

_LAST_ROUNDS = {1: "Final", 2: "Semi-finals", 4: "Quarter-finals"}

_MARGIN = 4  # percent
_MOST_TICKS = 6
_MOST_NIGHT_LABELS = 10


def content_policy(*, live: bool) -> str:
    """Browsers disagree on what 'self' is for a page from a disk. No page from a host may load `file:`."""
    own = "'self'" if live else "'self' file:"
    allowed = [f"script-src {own}", f"style-src {own}", f"img-src {own}", "connect-src 'self'"]
    allowed += ["frame-src 'self'"] if live else []  # the viewer, in the entrant's page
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
        "inline_script": inline_script,
        "manual": manual_section,
        "starters": offered_starters,
    }


def inline_script(name: str) -> tuple[Markup, str]:
    """For a page that cannot know where the assets are: the script, and what a policy calls it."""
    script = assets()[name]
    return Markup(script), f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"


def night_values(night: NightView) -> dict[str, object]:
    rows, play_off = night.table.standings, night.plan.schedule.play_off
    names = {row.bot for row in rows}
    seeds = [row.bot for row in rows[:play_off]] if play_off else [bot.name for bot in night.plan.entrants]
    seeds = [name for name in seeds if name in names]  # house bots have no row
    is_swiss = night.plan.schedule.kind is FormatKind.SWISS  # a disqualified bot's row counts no bye
    schedule = arrange(night.series.values(), seeds, [row.bot for row in rows if row.byes or is_swiss])
    return {"night": night, "schedule": schedule, "most": _MOST_IN_CROSS_TABLE}


def series_values(night: NightView, series_id: str) -> dict[str, object]:
    return {"night": night, "series": night.series[series_id], "games": night.games(series_id)}


def bot_values(view: LeagueView, name: str) -> dict[str, object]:
    """A former name leads to the same page as today's."""
    name, names = view.results.names.current(name), view.results.names.all_of(name)
    played = {night: own for night in reversed(view.nights.values()) if (own := night.series_of(names))}
    # Only a name that a night has published: another may have been changed so as to hide it.
    published = {bot.name for night in played for bot in night.plan.entrants}
    games = find_games(view.results, GameFilter(bot=name, reason=ANY_FORFEIT, public=True)) if played else []
    forfeits = [
        (
            game,
            next(fault for bot, fault in zip(game.bots, game.faults, strict=True) if fault and bot in names),
        )
        for game in games
        if set(names) & set(game.forfeiters) and game.night in view.nights
    ]
    return {
        "name": name,
        "names": names,
        "former_names": [each for each in names[1:] if each in published],
        "played": played,
        "report": bot_report(view.results, name) if played else None,
        "forfeits": forfeits[:_MOST_FORFEITS_LISTED],
    }


# A night's series, arranged for the eye: as a cross table, as rounds, or as a bracket.


class Round(NamedTuple):
    title: str
    boards: list[SeriesSummary | None]  # in a bracket, None is a bye or is not drawn yet
    byes: Sequence[str] = ()  # in a bracket, one for each None


class Schedule(NamedTuple):
    cross: dict[tuple[str, str], list[tuple[SeriesSummary, int, int]]]  # by bot and opponent
    rounds: list[Round]
    bracket: list[Round]


def arrange(
    all_series: Iterable[SeriesSummary], seeds: Sequence[str], entrants: Sequence[str] = ()
) -> Schedule:
    """`seeds` are the bots of the knockout, if there is one. `entrants` are those that can have a bye."""
    round_robin = []
    rounds: defaultdict[int, list[SeriesSummary | None]] = defaultdict(list)
    knockout = {}
    house: defaultdict[str, list[SeriesSummary | None]] = defaultdict(list)
    for series in all_series:
        pairing = series.pairing
        if pairing.stage in (STAGE, PLAY_OFF_STAGE):
            knockout[pairing.round, pairing.board] = series
        elif pairing.stage == HOUSE_STAGE:
            house[pairing.bots[0]].append(series)
        elif pairing.stage == FormatKind.ROUND_ROBIN and len(pairing.bots) == 2:
            round_robin.append(series)
        else:
            rounds[pairing.round].append(series)
    listed = [
        Round(f"Against the house bot {bot}, not for the table", boards) for bot, boards in house.items()
    ]
    listed += [
        Round(f"Round {number}", boards, _absent(entrants, boards)) for number, boards in rounds.items()
    ]
    return Schedule(cross_table(round_robin), listed, _bracket(knockout, seeds) if knockout else [])


def _absent(bots: Sequence[str], boards: Iterable[SeriesSummary | None]) -> list[str]:
    seated = {bot for series in boards if series for bot in series.pairing.bots}
    return [bot for bot in bots if bot not in seated]


def _bracket(placed: dict[tuple[int, int], SeriesSummary], seeds: Sequence[str]) -> list[Round]:
    depth = (len(seeds) - 1).bit_length()
    rounds = []
    for number in range(1, depth + 1):
        size = 2 ** (depth - number)
        boards = [placed.get((number, board)) for board in range(1, size + 1)]
        rounds.append(Round(_LAST_ROUNDS.get(size, f"Round {number}"), boards))
    return [rounds[0]._replace(byes=_byes(rounds, seeds)), *rounds[1:]]


def _byes(rounds: Sequence[Round], seeds: Sequence[str]) -> list[str]:
    """From the second round once it is drawn, since the order of a play-off's seeds is then hidden."""
    if len(rounds) > 1 and all(rounds[1].boards):
        seconds = [bot for series in rounds[1].boards if series for bot in series.pairing.bots]
        return _absent(seconds, rounds[0].boards)
    draw = Knockout().draw(Played(seeds))
    return [bye.bot for bye in draw.byes] if draw else []


# The geometry of the plots of ratings. Places are percentages, so a plot fits any width with sharp text.


class Axis(NamedTuple):
    """A range of Elo with round ends."""

    low: int
    high: int
    step: int

    @staticmethod
    def around(ratings: Iterable[Rating], *, errors: bool = True) -> "Axis":
        ends = [rating.elo + side * rating.error * errors for rating in ratings for side in (-1, 1)]
        low, high = min([*ends, -1]), max([*ends, 1])
        steps = (digit * 10**power for power in range(1, 9) for digit in (1, 2, 5))
        step = next(step for step in steps if math.ceil(high / step) - math.floor(low / step) <= _MOST_TICKS)
        return Axis(math.floor(low / step) * step, math.ceil(high / step) * step, step)

    @property
    def ticks(self) -> range:
        return range(self.low, self.high + 1, self.step)

    def across(self, elo: float) -> str:
        return _percent((elo - self.low) / (self.high - self.low))

    def down(self, elo: float) -> str:
        return _percent((self.high - elo) / (self.high - self.low))


class History(NamedTuple):
    axis: Axis
    labels: list[tuple[str, str]]  # a place, and a night
    lines: dict[str, list[tuple[str, Rating]]]  # for each bot: a place, and the rating there


def history_plot(history: Mapping[str, Mapping[str, Rating]], bots: Sequence[str]) -> History:
    """A plot of one bot has room for its error bars."""
    nights = list(history)
    places = {night: _percent((index + 0.5) / len(nights)) for index, night in enumerate(nights)}
    lines = {
        bot: [(places[night], history[night][bot]) for night in nights if bot in history[night]]
        for bot in bots
    }
    axis = Axis.around((rating for line in lines.values() for _, rating in line), errors=len(bots) == 1)
    labelled = nights[:: math.ceil(len(nights) / _MOST_NIGHT_LABELS) or 1]
    return History(axis, [(places[night], night) for night in labelled], lines)


def _percent(fraction: float) -> str:
    return f"{_MARGIN + fraction * (100 - 2 * _MARGIN):.2f}%"


@cache
def machine(runtimes: tuple[str, ...]) -> dict[str, str]:
    try:
        runs, builds = languages_of_host(runtimes)
    except HostError:  # a site may be written on another machine, which lacks the league's runtimes
        runs, builds = languages_of_host(())
    compilers = {f"Builds {language}": tool or "no" for language, tool in builds.items()}
    return {"Processor": f"{_processor()} ({os.cpu_count()} logical cores)", **runs, **compilers}


def _processor() -> str:
    with suppress(OSError):
        if found := re.search(r"^model name\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE):
            return found[1]
    return platform.processor() or platform.machine()
