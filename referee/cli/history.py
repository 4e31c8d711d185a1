"""`referee nights`, `referee games` and `referee report`."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from referee.cli import options
from referee.cli.output import command, print_json, print_table, say, short_path
from referee.cli.standings import Night

if TYPE_CHECKING:
    from referee.league.results.games import GameSummary
    from referee.league.results.report import BotReport

_MOST_LEADERS = 3

_Season = Annotated[str | None, typer.Option("--season", metavar="NAME", help="Only this season.")]


def nights(league: options.League = options.DEFAULT_LEAGUE, as_json: options.Json = False) -> None:
    """List the nights."""
    from referee.league.folder import League
    from referee.league.results.nights import list_nights

    found = list_nights(League(league))
    if as_json:
        print_json({"nights": found})
        return
    if not found:
        say(f"There has been no night yet. Run one with `{options.command_in(league, 'night')}`.")
        return
    rows = [
        (
            night.id,
            "(practice)" if night.practice else night.season,
            night.format,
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
            min=0, metavar="N", help="The most to list; 0 for all. Default: 50, or all with --json."
        ),
    ] = None,
    league: options.League = options.DEFAULT_LEAGUE,
    as_json: options.Json = False,
) -> None:
    """Find games and their replays, the latest night first."""
    from referee.league.folder import League
    from referee.league.results.games import GameFilter, find_games

    if limit is None:
        limit = 0 if as_json else 50
    wanted = GameFilter(bot, opponent, night, season, series, since.date() if since else None, reason)
    found = find_games(League(league), wanted, limit + 1 if limit else None)
    listed = found[: limit or None]
    if as_json:
        print_json({"games": listed, "more": len(found) > len(listed)})
    elif not found:
        say("No game fits.")
    else:
        print_table(("Bots", "Winner", "Reason", "Moves", "Replay"), map(_game_row, listed), "lllr")
        if len(found) > len(listed):
            say("\nThere are more. Narrow the search, or list all with --limit 0.")
        say(f"\nWatch the first: {command('replay', listed[0].replay)}")


def _game_row(game: "GameSummary") -> tuple[object, ...]:
    ruled = f" (ruling; was {game.played_reason})" if game.reason != game.played_reason else ""
    return " v ".join(game.bots), game.winner or "-", game.reason + ruled, game.moves, short_path(game.replay)


def report(
    bot: Annotated[str, typer.Argument(metavar="BOT", help="The name under which it plays.")],
    night: Night = None,
    season: _Season = None,
    league: options.League = options.DEFAULT_LEAGUE,
    as_json: options.Json = False,
) -> None:
    """Show a bot's results, forfeits, move times and memory.

    The default is every night that it has played, practice too.
    """
    from referee.league.folder import League
    from referee.league.results.report import bot_report

    found = bot_report(League(league), bot, night, season)
    if as_json:
        print_json(vars(found))
    elif found.nights:
        _print_report(found, league)
    else:
        say(f"{found.bot} has played no game there.")


def _print_report(found: "BotReport", league: Path) -> None:
    from referee.base.text import counted
    from referee.base.units import format_duration, format_size

    def where(replay: Path | None) -> str:
        return f", in {short_path(replay)}" if replay else ""

    say(f"{found.bot}, over {counted(len(found.nights), 'night')}\n")
    rows = [
        (row.opponent, f"{row.series_won} of {row.series}", f"{row.games_won}–{row.games_lost}")
        for row in found.opponents
    ]
    print_table(("Opponent", "Series won", "Games"), rows, "lrr")
    forfeits = ", ".join(f"{count:,} {reason}" for reason, count in found.forfeits.items())
    say(f"\nForfeits      {forfeits or 'none'}")
    if found.mean_move_us is not None and found.slowest_move_us is not None:
        say(f"Mean move     {format_duration(found.mean_move_us)}, over {counted(found.moves, 'move')}")
        say(f"Slowest move  {format_duration(found.slowest_move_us)}{where(found.slowest_move_replay)}")
        if "timeout" in found.forfeits:
            say("              These two leave out the moves on which it timed out.")
    if found.peak_memory:
        say(f"Peak memory   {format_size(found.peak_memory)}{where(found.peak_memory_replay)}")
    if forfeits:
        search = options.command_in(league, "games", "--bot", found.bot, "--reason", "forfeit")
        say(f"\nFind the forfeits: {search}")
