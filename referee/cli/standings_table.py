"""Prints the standings of a night or a season, as a table or as CSV."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields

from referee.cli.output import print_table, say
from referee.cli.spreadsheet import print_rows
from referee.scoring.ratings import Rating, caveats
from referee.scoring.season import SeasonStanding
from referee.scoring.standings import Standing

Row = Standing | SeasonStanding

_LIKE_NEXT = "≈"


def print_standings(rows: Sequence[Row], ratings: Mapping[str, Rating] | None = None) -> None:
    """A column for ties, byes, Buchholz or dropped nights appears only where there are any."""
    columns: dict[str, Callable[[Row], object]] = {
        "#": lambda row: row.place,
        "Bot": lambda row: (
            row.bot + (" (disqualified)" if isinstance(row, Standing) and row.disqualified else "")
        ),
        "Ahead of": lambda row: "" if row.ahead_of is None else str(row.ahead_of),
        "Series": lambda row: f"{row.series_won}–{row.series_lost}",
        "Tied": lambda row: row.series_tied,
        "Byes": lambda row: row.byes,
        "Buchholz": lambda row: row.buchholz if isinstance(row, Standing) else 0,
        "Games": lambda row: f"{row.games_won}–{row.games_lost}",
        "Forfeits": lambda row: str(row.forfeits),
        "Nights": lambda row: row.nights if isinstance(row, SeasonStanding) else 0,
        "Dropped": lambda row: row.nights_dropped if isinstance(row, SeasonStanding) else 0,
    }
    cells = {heading: [cell(row) for row in rows] for heading, cell in columns.items()}
    if ratings:
        cells |= _rating_cells([ratings.get(row.bot) for row in rows])
    shown = {heading: column for heading, column in cells.items() if any(column)}
    print_table(list(shown), zip(*shown.values(), strict=True), "rl" + "r" * (len(shown) - 2))
    if "Ahead of" in shown:
        say("\nPlaces go by the opponents that a bot finished ahead of, added up over its series.")
    if ratings:
        say("\nElo is estimated from the games, and ± is its 95% interval. It does not decide places.")
        if any(rating.like_next for rating in ratings.values()):
            say(f"{_LIKE_NEXT} The games cannot tell this bot apart from the one below it.")
        for note in caveats(ratings):
            say(note)


def _rating_cells(ratings: Sequence[Rating | None]) -> dict[str, list[object]]:
    has_groups = any(rating and rating.group > 1 for rating in ratings)
    return {
        "Elo": [f"{round(rating.elo):+}" if rating else "" for rating in ratings],
        "±": [f"{rating.error:.0f}" if rating else "" for rating in ratings],
        "Group": [rating.group if rating and has_groups else "" for rating in ratings],
        "": [_LIKE_NEXT if rating and rating.like_next else "" for rating in ratings],
    }


def print_csv(kind: type[Row], rows: Sequence[Row], ratings: Mapping[str, Rating]) -> None:
    first = [field.name for field in fields(kind) if field.name != "ahead_of"]
    last = ["ahead_of"] if any(row.ahead_of is not None for row in rows) else []
    print_rows([[*first, "elo", "elo_error", "elo_group", *last]])
    for row in rows:
        rating = ratings.get(row.bot)
        rated = (round(rating.elo), round(rating.error), rating.group) if rating else ("", "", "")
        print_rows([[*_cells(row, first), *rated, *_cells(row, last)]])


def _cells(row: Row, names: Sequence[str]) -> list[object]:
    return [getattr(row, name) for name in names]
