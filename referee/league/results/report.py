"""How one bot has done: its results by opponent, its forfeits, its times and its memory."""

import json
import sqlite3
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from referee.league.folder import League
from referee.league.results.games import IS_FORFEIT, GameFilter, replay_path
from referee.league.results.nights import bot_called, snapshot


@dataclass(frozen=True)
class Rivalry:
    opponent: str
    series: int  # that are over
    series_won: int
    games_won: int
    games_lost: int


@dataclass(frozen=True)
class BotReport:
    bot: str
    nights: list[str]  # in which it has played a game, oldest first
    opponents: list[Rivalry]  # the hardest first
    forfeits: dict[str, int]  # by reason, the commonest first
    moves: int
    mean_move_us: int | None  # times are those charged, for moves that were accepted
    slowest_move_us: int | None
    slowest_move_replay: Path | None
    peak_memory: int | None
    peak_memory_replay: Path | None


def bot_report(league: League, name: str, night: str | None = None, season: str | None = None) -> BotReport:
    """Over one night, one season, or else every night. Practice nights are included."""
    bot = bot_called(league, name)
    wanted = GameFilter(bot=bot, night=night, season=season, public=True).resolved(league)
    with snapshot(league) as db:
        games = _own_games(db, wanted)
        nights = list(dict.fromkeys(game["night"] for game in games))
        opponents = _rivalries(db, bot, nights)
    moves = sum(game["moves"] for game in games)
    slowest = max(
        (game for game in games if game["moves"]), key=lambda game: game["slowest_us"], default=None
    )
    largest = max((game for game in games if game["memory"]), key=lambda game: game["memory"], default=None)
    return BotReport(
        bot=bot,
        nights=nights,
        opponents=opponents,
        forfeits=dict(Counter(game["reason"] for game in games if game["forfeited"]).most_common()),
        moves=moves,
        mean_move_us=sum(game["charged_us"] for game in games) // moves if moves else None,
        slowest_move_us=slowest["slowest_us"] if slowest else None,
        slowest_move_replay=replay_path(league, slowest) if slowest else None,
        peak_memory=largest["memory"] if largest else None,
        peak_memory_replay=replay_path(league, largest) if largest else None,
    )


def _own_games(db: sqlite3.Connection, wanted: GameFilter) -> list[sqlite3.Row]:
    condition, parameters = wanted.as_sql()
    return db.execute(
        f"""SELECT night, series, game, attempt, reason, {IS_FORFEIT} AND winner IS NOT :bot AS forfeited,
              {_own("moves")} AS moves, {_own("charged_us")} AS charged_us,
              {_own("slowest_us")} AS slowest_us, {_own("peak_memory")} AS memory
            FROM games JOIN nights ON nights.id = games.night WHERE {condition} ORDER BY nights.number""",
        parameters,
    ).fetchall()


def _rivalries(db: sqlite3.Connection, bot: str, nights: Sequence[str]) -> list[Rivalry]:
    rows = db.execute(
        f"""SELECT {_theirs("bot")} AS opponent, sum(status = 'over') AS series,
              sum(winner IS :bot) AS series_won,
              sum({_own("score")}) AS games_won, sum({_theirs("score")}) AS games_lost
            FROM series WHERE :bot IN (bot_0, bot_1) AND night IN (SELECT value FROM json_each(:nights))
            GROUP BY opponent ORDER BY games_won - games_lost, opponent""",
        {"bot": bot, "nights": json.dumps(nights)},
    )
    return [Rivalry(**row) for row in rows]


def _own(column: str) -> str:
    return f"CASE bot_0 WHEN :bot THEN {column}_0 ELSE {column}_1 END"


def _theirs(column: str) -> str:
    return f"CASE bot_0 WHEN :bot THEN {column}_1 ELSE {column}_0 END"
