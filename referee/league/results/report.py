"""How one bot has done: its results by opponent, its forfeits, its times and its memory."""

import json
import sqlite3
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path

from referee.base.errors import InputError
from referee.league.results.games import GAMES, GameFilter
from referee.league.results.nights import bot_called, snapshot, summaries
from referee.league.results.source import Results
from referee.league.rows import timeout_us
from referee.records.replay import read_replay
from referee.scoring.series import Reason

_OWN_GAMES = f"""SELECT game_sides.* FROM {GAMES} JOIN game_sides USING (night, series, game, attempt)
    WHERE game_sides.bot IN (SELECT value FROM json_each(:bot)) AND {{}}
    ORDER BY nights.number, series, game, attempt"""


@dataclass(frozen=True)
class Rivalry:
    opponent: str
    series: int  # that are over
    series_won: int  # in which the bot finished ahead of this opponent
    games_won: int  # the points of each, in the series that they shared
    games_lost: int


@dataclass(frozen=True)
class BotReport:
    bot: str
    nights: list[str]  # in which it has played a game, oldest first
    opponents: list[Rivalry]  # the hardest first
    forfeits: dict[str, int]  # by reason, the commonest first
    moves: int
    mean_move_us: int | None  # times are those charged, for moves that were accepted
    slowest_move_us: int | None  # also among those on which it timed out
    slowest_move_replay: Path | None
    peak_memory: int | None
    peak_memory_replay: Path | None
    slowest_move_timed_out: bool
    nights_for_nothing: list[str]  # those of `nights` that were practice or abandoned, or a match


def bot_report(results: Results, name: str, night: str | None = None, season: str | None = None) -> BotReport:
    """Over one night, one season, or else every night. Practice nights are included."""
    bot = bot_called(results, name)
    condition, parameters = GameFilter(bot=bot, night=night, season=season, public=True).as_sql(results)
    with snapshot(results) as db:
        games = db.execute(_OWN_GAMES.format(condition), parameters).fetchall()
        nights = list(dict.fromkeys(game["night"] for game in games))
        counting = {one.id for one in summaries(db) if not one.is_for_nothing}
        opponents = _rivalries(results, db, bot, nights)
    moves = sum(game["moves"] for game in games)
    timed = (game for game in games if game["moves"] or game["slowest_us"])
    slowest = max(timed, key=itemgetter("slowest_us"), default=None)
    largest = max(
        (game for game in games if game["peak_memory"]), key=itemgetter("peak_memory"), default=None
    )
    return BotReport(
        bot=bot,
        nights=nights,
        opponents=opponents,
        forfeits=dict(Counter(game["fault"] for game in games if game["forfeited"]).most_common()),
        moves=moves,
        mean_move_us=sum(game["charged_us"] for game in games) // moves if moves else None,
        slowest_move_us=slowest["slowest_us"] if slowest else None,
        slowest_move_replay=results.replay_path(slowest) if slowest else None,
        peak_memory=largest["peak_memory"] if largest else None,
        peak_memory_replay=results.replay_path(largest) if largest else None,
        slowest_move_timed_out=slowest is not None and _slowest_is_a_timeout(results, slowest),
        nights_for_nothing=[night for night in nights if night not in counting],
    )


def _slowest_is_a_timeout(results: Results, game: sqlite3.Row) -> bool:
    """It need not be: an earlier move may have used up the bank."""
    if game["fault"] == Reason.TIMEOUT:
        with suppress(InputError):
            replay = read_replay(results.replay_path(game))
            return bool(timeout_us(game["side"], replay) == game["slowest_us"])
    return False


def _rivalries(results: Results, db: sqlite3.Connection, bot: str, nights: Sequence[str]) -> list[Rivalry]:
    db.create_function("current_name", 1, results.names.current)
    rows = db.execute(
        """SELECT current_name(theirs.bot) AS opponent, sum(status IS 'over') AS series,
             sum(status IS 'over' AND own.place < theirs.place) AS series_won,
             sum(own.score) AS games_won, sum(theirs.score) AS games_lost
           FROM series_sides AS own JOIN series_sides AS theirs USING (night, series)
           LEFT JOIN series ON (series.night, series.id) = (own.night, own.series)
           WHERE own.bot IN (SELECT value FROM json_each(:bot)) AND theirs.side != own.side
             AND own.night IN (SELECT value FROM json_each(:nights))
           GROUP BY opponent ORDER BY games_won - games_lost, opponent""",
        {"bot": json.dumps(results.names.all_of(bot)), "nights": json.dumps(nights)},
    )
    return [Rivalry(**row) for row in rows]
