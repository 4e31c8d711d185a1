"""Prints a night: its progress while it runs, and then its results."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from referee.base.units import SECOND, format_duration
from referee.cli.output import command, print_json, print_table, say, tell
from referee.cli.progress import StatusLine
from referee.cli.standings_table import print_standings
from referee.league.night import Night
from referee.league.playing import OnProgress, Progress
from referee.replay.entries import name_at
from referee.replay.reading import read_replay
from referee.replay.records import Status
from referee.replay.verdict import summary
from referee.scoring.results import GameResult, Reason
from referee.scoring.scoreboard import Scoreboard
from referee.scoring.series import Series
from referee.scoring.standings import Standing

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
    say(f"Night {night.id}{' (practice)' if night.plan.practice else ''}\n")
    print_standings(standings)
    if len(standings) <= _WIDEST_CROSS_TABLE:
        say()
        _print_cross_table(night.scoreboard, standings)
    for ruling in night.rulings:
        say(f"\nRuling: {ruling.describe()}. {ruling.reason}")
    _print_incidents(night)
    first = next(iter(night.scoreboard.series))
    say(f"\nWatch a game:     {command('replay', night.replay_path(first, 1, 1))}")
    say(f"Check the night:  {command('verify', night.folder)}")


def _print_cross_table(scoreboard: Scoreboard, standings: list[Standing]) -> None:
    """Each row has that bot's scores. The columns are numbered as the rows are."""
    scores = scoreboard.cross_table()
    names = [row.bot for row in standings]

    def cell(bot: str, opponent: str) -> str:
        return " ".join(f"{own}–{theirs}" for own, theirs in scores.get((bot, opponent), ())) or "·"

    rows = [(number, bot, *(cell(bot, other) for other in names)) for number, bot in enumerate(names, 1)]
    print_table(("", "", *map(str, range(1, len(names) + 1))), rows, "rl" + "r" * len(names))


def _print_incidents(night: Night) -> None:
    """Each forfeit and each void game, with the command that shows it."""
    incidents = [
        (_path_of(night, series, played), played != standing)
        for series in night.scoreboard.series.values()
        for played, standing in zip(
            _attempts(series, as_played=True), _attempts(series, as_played=False), strict=True
        )
        if played.reason.is_forfeit or played.reason is Reason.VOID
    ]
    if incidents:
        say()
    for path, is_overruled in incidents:
        replay = read_replay(path)
        bots = " v ".join(replay.header.names) + (" (overruled)" if is_overruled else "")
        cause = f" The cause: {replay.result.void.detail.rstrip('.')}." if replay.result.void else ""
        say(f"{bots}: {summary(replay)}{cause} See: {command('replay', path)}")


def night_as_json(night: Night) -> dict[str, object]:
    return {
        "night": night.id,
        "folder": night.folder,
        "status": night.status,
        "practice": night.plan.practice,
        "committed": night.plan.committed,
        "standings": night.scoreboard.standings(),
        "series": [_series_as_json(night, series) for series in night.scoreboard.series.values()],
        "rulings": night.rulings,
    }


def _series_as_json(night: Night, series: Series) -> dict[str, object]:
    games = [
        {
            "replay": _path_of(night, series, game),
            "winner": name_at(game.winner, series.bots),
            "reason": game.reason,
        }
        for game in _attempts(series, as_played=False)
    ]
    winner = name_at(series.winner, series.bots)
    return {"id": series.id, "bots": series.bots, "score": series.score, "winner": winner, "games": games}


def _attempts(series: Series, *, as_played: bool) -> list[GameResult]:
    """One result for each replay: as it was played, or as it stands after rulings."""
    attempts: dict[tuple[int, int], GameResult] = {}
    for game in series.history:
        if not as_played or (game.number, game.attempt) not in attempts:
            attempts[game.number, game.attempt] = game
    return list(attempts.values())


def _path_of(night: Night, series: Series, game: GameResult) -> Path:
    return night.replay_path(series.id, game.number, game.attempt)
