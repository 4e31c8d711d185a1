"""`referee standings`, `nights`, `games` and `report`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from referee.base.errors import InputError
from referee.base.text import printable
from referee.cli import options
from referee.cli.output import command, print_json, print_rows, print_table, say, short_path, warn
from referee.scoring.ratings import Rating, caveats
from referee.scoring.season import SeasonStanding
from referee.scoring.standings import Standing

if TYPE_CHECKING:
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
        _print_night_table(night_table(League(league), night), as_json, as_csv)


def _print_night_table(results: "NightResults", as_json: bool, as_csv: bool) -> None:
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


if TYPE_CHECKING:
    from referee.league.results.contrast import Contrast
    from referee.league.results.games import GameSummary
    from referee.league.results.nights import NightSummary
    from referee.league.results.report import BotReport

_MOST_LEADERS = 3

_Csv = Annotated[bool, typer.Option("--csv", help="Print CSV for a spreadsheet.")]
_Season = Annotated[str | None, typer.Option("--season", metavar="NAME", help="Only this season.")]


def nights(league: options.League = options.DEFAULT_LEAGUE, as_json: options.Json = False) -> None:
    """List the nights, and show the next scheduled one."""
    from referee.league.agenda import next_night, read_agenda
    from referee.league.folder import League
    from referee.league.results.nights import list_nights

    opened, coming = League(league), None
    found, agenda, announced = list_nights(opened), read_agenda(opened), opened.open_announcement()
    try:
        coming = next_night(opened)
    except InputError as error:
        warn(str(error))
    cause = agenda.cause if agenda and coming and coming.delay else None
    if as_json:
        print_json(
            {
                "nights": found,
                "next_night": coming,
                "cause": cause,
                "announced": announced and announced.plan.night,
            }
        )
        return
    if found or not (coming or announced):
        _print_nights(found, league)
    if announced:
        say(f"{announced.describe()}.")
    if coming and not (coming.due and opened.locks.night_is_running()):
        say(f"{coming.describe()}\n{cause or '`referee serve` plays it, if it is running.'}")


def _print_nights(found: "Sequence[NightSummary]", league: Path) -> None:
    if not found:
        say(f"There has been no night yet. Run one with `{options.command_in(league, 'night')}`.")
        return
    rows = [
        (
            night.id,
            "(practice)" if night.practice else night.season,
            f"{night.format} ({night.table})" if night.table else night.format,
            night.entrants,
            f"{night.series_over:,}/{night.series_expected:,}",
            night.status,
            "committed" if night.committed else "not committed",
            ", ".join(night.leaders) if len(night.leaders) <= _MOST_LEADERS else f"{len(night.leaders)} tied",
        )
        for night in found
    ]
    print_table(("Night", "Season", "Format", "Bots", "Series", "Status", "Deals", "First"), rows, "lllrr")


def games(
    bot: Annotated[str | None, typer.Option(metavar="NAME", help="Only this bot's games.")] = None,
    opponent: Annotated[str | None, typer.Option(metavar="NAME", help="Only against this bot.")] = None,
    night: Night = None,
    season: _Season = None,
    series: Annotated[str | None, typer.Option(metavar="ID", help="Only this series.")] = None,
    since: Annotated[
        datetime | None,
        typer.Option(formats=["%Y-%m-%d"], metavar="YYYY-MM-DD", help="Only nights from this day on."),
    ] = None,
    reason: Annotated[
        str | None,
        typer.Option(
            "--reason", metavar="REASON", help="Such as timeout or crash, or forfeit for any fault."
        ),
    ] = None,
    limit: Annotated[
        int | None,
        typer.Option(
            min=0, metavar="N", help="The most to list; 0 for all. Default: 50, or all with --json or --csv."
        ),
    ] = None,
    league: options.League = options.DEFAULT_LEAGUE,
    as_json: options.Json = False,
    as_csv: _Csv = False,
) -> None:
    """Find games and their replays, the latest night first.

    --league may also name the folder of a match.
    """
    from referee.league.results.games import GameFilter, find_games
    from referee.league.results.matches import open_results

    _require_one_form(as_json, as_csv)
    if limit is None:
        limit = 0 if as_json or as_csv else 50
    wanted = GameFilter(bot, opponent, night, season, series, since.date() if since else None, reason)
    found = find_games(open_results(league), wanted, limit + 1 if limit else None)
    listed = found[: limit or None]
    if as_json:
        print_json({"games": listed, "more": len(found) > len(listed)})
    elif as_csv:
        _print_games_csv(listed)
    elif not found:
        say("No game fits.")
    else:
        print_table(("Bots", "Winner", "Reason", "Moves", "Replay"), map(_game_row, listed), "lllr")
        if len(found) > len(listed):
            say("\nThere are more. Narrow the search, or list all with --limit 0.")
        say(f"\nWatch the first: {command('replay', listed[0].replay)}")


def _require_one_form(as_json: bool, as_csv: bool) -> None:
    if as_json and as_csv:
        raise InputError("Choose one of --json and --csv.")


def _print_games_csv(found: "Sequence[GameSummary]") -> None:
    """A row for each side of each game, so that the columns are the same at every table."""
    from referee.cli.output import print_rows

    rows = [
        (
            *(
                game.night,
                game.series,
                game.game,
                game.attempt,
                bot,
                game.places[side] if game.places else "",
            ),
            *(bot == game.winner, game.reason, game.faults[side] or "", game.moves, short_path(game.replay)),
            bot in game.disqualified,
        )
        for game in found
        for side, bot in enumerate(game.bots)
    ]
    headings = (
        "night",
        "series",
        "game",
        "attempt",
        "bot",
        "place",
        "won",
        "reason",
        "fault",
        "moves",
        "replay",
        "disqualified",
    )
    print_rows([headings, *rows])


def _game_row(game: "GameSummary") -> tuple[object, ...]:
    ruled = f" (ruling; was {game.played_reason})" if game.reason != game.played_reason else ""
    faults = zip(game.bots, game.faults, strict=True) if len(game.bots) > 2 else ()
    reason = game.reason + ruled + "".join(f"; {bot}: {fault}" for bot, fault in faults if fault)
    reason += "".join(f"; {bot} is disqualified" for bot in game.disqualified)
    return " v ".join(game.bots), game.winner or "-", reason, game.moves, short_path(game.replay)


def report(
    bot: Annotated[str, typer.Argument(metavar="BOT", help="The name under which it plays.")],
    night: Night = None,
    season: _Season = None,
    league: options.League = options.DEFAULT_LEAGUE,
    as_json: options.Json = False,
    as_csv: _Csv = False,
) -> None:
    """Show a bot's results, forfeits, move times and memory, and how its wins and losses differ.

    The default is every night that it has played, practice too. --league may also name the folder of a match.
    """
    from referee.league.results.contrast import contrast
    from referee.league.results.matches import MatchFolder, open_results
    from referee.league.results.report import bot_report

    _require_one_form(as_json, as_csv)
    results = open_results(league)
    found = bot_report(results, bot, night, season)
    differing = contrast(results, found.bot, night, season)
    if as_json:
        print_json({**vars(found), "contrast": differing})
    elif as_csv:
        _print_report_csv(found, differing)
    elif found.nights:
        _print_report(found, league, is_match=isinstance(results, MatchFolder))
        _print_contrast(differing)
    else:
        say(f"{found.bot} has played no game there.")


def _print_report_csv(found: "BotReport", differing: "Contrast") -> None:
    """One figure a row."""
    from referee.cli.output import print_rows

    totals = ("moves", "mean_move_us", "slowest_move_us", "peak_memory")
    parts = [
        *(("opponent", row.opponent, vars(row)) for row in found.opponents),
        ("forfeits", "", found.forfeits),
        ("total", "", {name: getattr(found, name) for name in totals}),
        ("contrast", "", {"wins": differing.wins, "losses": differing.losses}),
        *(("contrast", row.measure, vars(row)) for row in differing.differences),
    ]
    rows = [
        (found.bot, part, subject, figure, value)
        for part, subject, figures in parts
        for figure, value in figures.items()
        if not isinstance(value, str)
    ]
    print_rows([("bot", "part", "subject", "figure", "value"), *rows])


def _print_contrast(differing: "Contrast") -> None:
    from referee.base.text import counted
    from referee.league.results.contrast import FEWEST_GAMES

    games = f"{counted(differing.wins, 'win')} and {counted(differing.losses, 'loss', 'losses')}"
    if not differing.differences:
        say(f"\nIt has {games} played out with no forfeit. To compare them takes {FEWEST_GAMES} of each.")
        return
    say(f"\nIts {games}, up to the stock's last card:\n")
    rows = [
        (
            row.measure,
            f"{row.in_wins:.2f}",
            f"{row.in_losses:.2f}",
            "clear" if row.is_clear else "could be chance",
        )
        for row in differing.differences
    ]
    print_table(("In a mean game", "Wins", "Losses", "Difference"), rows, "lrr")
    if any(row.is_clear for row in differing.differences):
        say(
            "\nA clear difference may come from the cards or the opponent. Try a change with `referee match`."
        )


def _print_report(found: "BotReport", league: Path, *, is_match: bool) -> None:
    from referee.base.text import counted
    from referee.base.units import format_duration, format_size

    def where(replay: Path | None) -> str:
        return f", in {short_path(replay)}" if replay else ""

    extent = "a match" if is_match else counted(len(found.nights), "night")
    if found.nights_for_nothing and not is_match:
        extent += f" ({len(found.nights_for_nothing):,} practice or abandoned)"
    say(f"{found.bot}, over {extent}\n")
    rows = [
        (row.opponent, f"{row.series_won} of {row.series}", f"{row.games_won}–{row.games_lost}")
        for row in found.opponents
    ]
    if is_match:
        print_table(("Opponent", "Games"), (row[::2] for row in rows), "lr")
    else:
        print_table(("Opponent", "Series won", "Games"), rows, "lrr")
    forfeits = ", ".join(f"{count:,} {reason}" for reason, count in found.forfeits.items())
    say(f"\nForfeits      {forfeits or 'none'}")
    if found.mean_move_us is not None:
        say(f"Mean move     {format_duration(found.mean_move_us)}, over {counted(found.moves, 'move')}")
    if found.slowest_move_us is not None:
        slowest = format_duration(found.slowest_move_us) + ", a timeout" * found.slowest_move_timed_out
        say(f"Slowest move  {slowest}{where(found.slowest_move_replay)}")
    if found.peak_memory:
        say(f"Peak memory   {format_size(found.peak_memory)}{where(found.peak_memory_replay)}")
    if forfeits:
        search = options.command_in(league, "games", "--bot", found.bot, "--reason", "forfeit")
        say(f"\nFind the forfeits: {search}")
