"""`referee standings`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from referee.base.errors import InputError
from referee.base.text import printable
from referee.cli import options
from referee.cli.output import print_json, say

if TYPE_CHECKING:
    from referee.cli.standings_table import Row
    from referee.league.results.standings import NightResults, SeasonResults
    from referee.scoring.ratings import Rating

Night = Annotated[
    str | None, typer.Option("--night", metavar="NIGHT", help="A night's number, date or name.")
]


def standings(
    name: Annotated[
        str | None, typer.Argument(metavar="[SEASON]", help="After --season: an earlier season's name.")
    ] = None,
    night: Night = None,
    season: Annotated[bool, typer.Option("--season", help="Add up the season's nights.")] = False,
    best_nights: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="With --season: count each bot's best N. Default: as set."),
    ] = None,
    league: options.League = options.DEFAULT_LEAGUE,
    as_json: options.Json = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV for a spreadsheet.")] = False,
) -> None:
    """Show the table of a night or a season, with ratings.

    The default is the latest night that was neither practice nor abandoned.
    """
    from referee.league.folder import League
    from referee.league.results.standings import night_table, season_table

    if as_json and as_csv:
        raise InputError("Choose one of --json and --csv.")
    if season and night is not None:
        raise InputError("Choose one of --night and --season.")
    if not season and name is not None:
        raise InputError("Write --season before a season's name, or --night before a night's.")
    if not season and best_nights:
        raise InputError("--best-nights is for a season. Add --season.")
    if season:
        _print_season(season_table(League(league), name, best_nights), as_json, as_csv)
    else:
        _print_night(night_table(League(league), night), as_json, as_csv)


def _print_night(results: "NightResults", as_json: bool, as_csv: bool) -> None:
    from referee.cli.standings_table import print_csv, print_standings
    from referee.scoring.standings import Standing

    night = results.night
    if as_json:
        about = {"night": night.id, "status": night.status, "practice": night.practice}
        print_json({**about, "rulings": results.rulings, **_rated_json(results.standings, results.ratings)})
    elif as_csv:
        print_csv(Standing, results.standings, results.ratings)
    else:
        remarks = ["practice"] if night.practice else []
        if night.status != "finished":
            remarks.append(f"{night.status}, after {night.series_over:,} of {night.series_expected:,} series")
        say(f"Night {night.id}" + (f" ({'; '.join(remarks)})\n" if remarks else "\n"))
        print_standings(results.standings, results.ratings)
        for ruling in results.rulings:
            bots = results.ruled_series.get(ruling.series or "", ())
            say(f"\nRuling: {ruling.describe(bots)}. {printable(ruling.reason)}")


def _print_season(results: "SeasonResults", as_json: bool, as_csv: bool) -> None:
    from referee.base.text import counted
    from referee.cli.standings_table import print_csv, print_standings
    from referee.scoring.season import SeasonStanding

    if as_json:
        about = {"season": results.season, "nights": results.nights, "best_nights": results.best_nights}
        print_json({**about, **_rated_json(results.standings, results.ratings)})
    elif as_csv:
        print_csv(SeasonStanding, results.standings, results.ratings)
    elif not results.nights:
        say(f"Season {results.season} has no finished night that counts yet.")
    else:
        best = f", counting each bot's best {results.best_nights}" if results.best_nights else ""
        say(f"Season {results.season}: {counted(len(results.nights), 'night')}{best}\n")
        print_standings(results.standings, results.ratings)


def _rated_json(rows: Sequence["Row"], ratings: Mapping[str, "Rating"]) -> dict[str, object]:
    """The ratings stand apart, so that a night's rows are exactly those of its record."""
    from referee.replay.formats import as_stored
    from referee.scoring.ratings import caveats

    return {"standings": as_stored(tuple(rows)), "ratings": ratings, "notes": caveats(ratings)}
