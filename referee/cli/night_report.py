"""Prints a night: its progress while it runs, and then its results."""

from collections.abc import Iterator
from contextlib import contextmanager

from referee.base.text import printable
from referee.base.units import SECOND, format_duration
from referee.cli.output import command, print_json, print_table, say, tell
from referee.cli.progress import StatusLine
from referee.cli.standings_table import print_standings
from referee.league.night import Night
from referee.league.playing import OnProgress, Progress
from referee.replay.formats import as_stored
from referee.replay.history import attempts
from referee.replay.listing import name_at
from referee.replay.records import Status
from referee.replay.verdict import summary
from referee.scoring.formats.house import HOUSE_STAGE
from referee.scoring.results import Reason
from referee.scoring.scoreboard import Scoreboard
from referee.scoring.series import Series
from referee.scoring.standings import Standing, cross_table, times_ahead

_WIDEST_CROSS_TABLE = 24


@contextmanager
def showing_progress() -> Iterator[OnProgress]:
    has_begun = False

    def show(progress: Progress) -> None:
        nonlocal has_begun
        has_begun = True
        status.update(lambda: _status(progress))

    try:
        with StatusLine() as status:
            yield show
    except (KeyboardInterrupt, SystemExit):
        if has_begun:
            tell("Stopped. No finished game is lost: go on with `referee night --resume`.")
        raise


def _status(progress: Progress) -> str:
    parts = [f"{progress.series_over:,} of {progress.series_expected:,} series"]
    if progress.games_played:
        parts.append(f"{progress.games_played / progress.seconds:.3g} games/s")
    if progress.seconds_left:
        parts.append(f"about {format_duration(max(1, round(progress.seconds_left)) * SECOND)} left")
    return ", ".join(parts)


def print_night(night: Night, as_json: bool) -> None:
    if as_json:
        print_json(night_as_json(night))
        return
    if night.status == Status.ABANDONED:
        say(f"Abandoned night {night.id}. It counts for nothing, and its record reveals its secret.")
        return
    standings = night.scoreboard.standings()
    say(f"Night {night.id}{' (practice: it counts for nothing)' if night.plan.practice else ''}\n")
    print_standings(standings)
    if len(standings) <= _WIDEST_CROSS_TABLE:
        say()
        _print_cross_table(night.scoreboard, standings)
    _print_house(night.scoreboard)
    for ruling in night.rulings:
        bots = night.scoreboard.series[ruling.series].bots if ruling.series else ()
        say(f"\nRuling: {ruling.describe(bots)}. {printable(ruling.reason)}")
    _print_incidents(night)
    first = next(iter(night.scoreboard.series))
    say(f"\nWatch a game:     {command('replay', night.replay_path(first, 1, 1))}")
    say(f"Check the night:  {command('verify', night.folder)}")


def _print_cross_table(scoreboard: Scoreboard, standings: list[Standing]) -> None:
    """Each row has that bot's scores. The columns are numbered as the rows are."""
    contest = [series for series in scoreboard.series.values() if series.pairing.stage != HOUSE_STAGE]
    scores = cross_table(series for series in contest if series.history)
    ahead = times_ahead(series for series in contest if series.is_over)
    names, is_two_sided = [row.bot for row in standings], scoreboard.rules.sides == 2

    def cell(bot: str, opponent: str) -> str:
        if not is_two_sided and (bot, opponent) in scores:
            return f"{ahead[bot, opponent]}–{ahead[opponent, bot]}"
        return " ".join(f"{own}–{theirs}" for _, own, theirs in scores.get((bot, opponent), ())) or "·"

    rows = [(number, bot, *(cell(bot, other) for other in names)) for number, bot in enumerate(names, 1)]
    print_table(("", "", *map(str, range(1, len(names) + 1))), rows, "rl" + "r" * len(names))
    if not is_two_sided:
        say("In how many series the row's bot finished ahead of the column's, and behind it.")


def _print_house(scoreboard: Scoreboard) -> None:
    if scoreboard.house:
        say("\nThe house bots' games do not count for the table. `referee grades` has everyone's results.")
    for bot in scoreboard.house:
        won = [series.winner == 0 for series in scoreboard.series.values() if series.bots[0] == bot]
        say(f"{bot} won {sum(won):,} of {len(won):,} series.")


def _print_incidents(night: Night) -> None:
    """Each forfeit and each void game, with the command that shows it."""
    games = attempts(night.scoreboard.series.values(), night.rulings)
    incidents = [one for one in games if one.played.has_forfeit or one.played.reason is Reason.VOID]
    if incidents:
        say()
    for incident in incidents:
        path = night.folder / incident.replay
        bots = " v ".join(incident.series.bots) + (" (overruled)" if incident.ruling else "")
        if (replay := night.read_replay(incident.replay)) is None:
            say(f"{bots}: {incident.played.reason} in game {incident.played.number}, whose replay is lost.")
            continue
        cause = f" The cause: {replay.result.void.detail.rstrip('.')}." if replay.result.void else ""
        say(f"{bots}: {summary(replay)}{cause} See: {command('replay', path)}")


def night_as_json(night: Night) -> dict[str, object]:
    return {
        "night": night.id,
        "folder": night.folder,
        "status": night.status,
        "practice": night.plan.practice,
        "committed": night.plan.committed,
        "standings": as_stored(tuple(night.scoreboard.standings())),
        "series": [_series_as_json(night, series) for series in night.scoreboard.series.values()],
        "rulings": night.rulings,
    }


def _series_as_json(night: Night, series: Series) -> dict[str, object]:
    games = [
        {
            "replay": night.folder / game.replay,
            "winner": name_at(game.stands.winner, series.bots),
            "reason": game.stands.reason,
            "places": () if game.stands.reason is Reason.VOID else game.stands.places_among(len(series.bots)),
        }
        for game in attempts([series], night.rulings)
    ]
    return {
        "id": series.id,
        "bots": series.bots,
        "score": series.score,
        "winner": name_at(series.winner, series.bots),
        "places": series.places,
        "games": games,
    }
