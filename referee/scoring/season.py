"""A season adds up nights, by entrant and across the versions of its bot."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from referee.scoring.standings import Merit, Standing, Totals, places


@dataclass(frozen=True)
class SeasonStanding(Totals):
    """The totals are those of the nights that count."""

    place: int
    bot: str
    series_won: int
    series_lost: int
    games_won: int
    games_lost: int
    forfeits: int
    series_tied: int
    byes: int
    nights: int  # that it took part in
    nights_dropped: int
    ahead_of: int | None = None  # None if all the season's nights had two sides


def season_standings(rows: Iterable[Standing], best_nights: int | None = None) -> list[SeasonStanding]:
    """`rows` are those of all the season's nights, oldest first."""
    nights_of = defaultdict(list)
    for row in rows:
        nights_of[row.bot].append(row)
    has_places = any(night.ahead_of is not None for nights in nights_of.values() for night in nights)
    totals = {bot: _sum_of(nights_of[bot], best_nights, has_places) for bot in sorted(nights_of)}
    order = places({bot: _merit(total) for bot, total in totals.items()})
    return [replace(totals[bot], place=place) for bot, place in order.items()]


def _merit(row: Totals) -> Merit:
    return row.total, row.game_difference


def _sum_of(nights: Sequence[Standing], best_nights: int | None, has_places: bool) -> SeasonStanding:
    best = sorted(nights, key=_merit, reverse=True)[:best_nights]
    return SeasonStanding(
        place=0,
        bot=nights[0].bot,
        series_won=sum(night.series_won for night in best),
        series_lost=sum(night.series_lost for night in best),
        games_won=sum(night.games_won for night in best),
        games_lost=sum(night.games_lost for night in best),
        forfeits=sum(night.forfeits for night in best),
        series_tied=sum(night.series_tied for night in best),
        byes=sum(night.byes for night in best),
        nights=len(nights),
        nights_dropped=len(nights) - len(best),
        ahead_of=sum(night.total for night in best) if has_places else None,
    )
