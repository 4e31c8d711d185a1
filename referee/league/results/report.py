"""How one bot has done: its results by opponent, its forfeits, its times and its memory.

A contrast says what differs between the games that it won and those in which it came last.
"""

import json
import math
import sqlite3
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path
from statistics import fmean, variance

from referee.base.errors import InputError
from referee.durak import Card, MoveKind
from referee.league.results.index import Results, timeout_us
from referee.league.results.queries import GAMES, GameFilter, bot_called, find_games, snapshot, summaries
from referee.records.lines import Replay
from referee.records.playback import positions
from referee.records.replay import read_replay
from referee.scoring.formats.exam import EXAM_STAGE
from referee.scoring.formats.gauntlet import HOUSE_STAGE
from referee.scoring.series import Reason
from referee.scoring.statistics import student_t

_OWN_GAMES = f"""SELECT game_sides.*,
      (SELECT stage FROM series WHERE (night, id) = (games.night, games.series)) AS stage
    FROM {GAMES} JOIN game_sides USING (night, series, game, attempt)
    WHERE game_sides.bot IN (SELECT value FROM json_each(:bot)) AND {{}}
    ORDER BY nights.number, series, game, attempt"""

MOST_GAMES = 1000  # in a contrast
FEWEST_GAMES = 10
"""Of wins, and of losses. With fewer, the spread is too poorly known to call any difference clear."""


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
    house_forfeits: int  # those of `forfeits` in games with a house bot, which a season leaves out


def bot_report(results: Results, name: str, night: str | None = None, season: str | None = None) -> BotReport:
    """Over one night, one season, or else every night. Practice nights are included."""
    bot = bot_called(results, name)
    condition, parameters = GameFilter(bot=bot, night=night, season=season, public=True).as_sql(results)
    with snapshot(results) as db:
        games = db.execute(_OWN_GAMES.format(condition), parameters).fetchall()
        nights = list(dict.fromkeys(game["night"] for game in games))
        counting = {one.id for one in summaries(db) if not one.is_for_nothing}
        opponents = _rivalries(results, db, bot, nights)
    forfeited = [game for game in games if game["forfeited"]]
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
        forfeits=dict(Counter(game["fault"] for game in forfeited).most_common()),
        moves=moves,
        mean_move_us=sum(game["charged_us"] for game in games) // moves if moves else None,
        slowest_move_us=slowest["slowest_us"] if slowest else None,
        slowest_move_replay=results.replay_path(slowest) if slowest else None,
        peak_memory=largest["peak_memory"] if largest else None,
        peak_memory_replay=results.replay_path(largest) if largest else None,
        slowest_move_timed_out=slowest is not None and _slowest_is_a_timeout(results, slowest),
        nights_for_nothing=[night for night in nights if night not in counting],
        house_forfeits=sum(game["stage"] in (HOUSE_STAGE, EXAM_STAGE) for game in forfeited),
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
        """WITH sides AS (  -- in an exam, a house bot may have several
             SELECT night, series, bot, sum(score) AS score, min(place) AS place FROM series_sides
             WHERE (night, series) IN (
               SELECT night, series FROM series_sides WHERE bot IN (SELECT value FROM json_each(:bot))
               AND night IN (SELECT value FROM json_each(:nights)))
             GROUP BY night, series, bot)
           SELECT current_name(theirs.bot) AS opponent, sum(status IS 'over') AS series,
             sum(status IS 'over' AND own.place < theirs.place) AS series_won,
             sum(own.score) AS games_won, sum(theirs.score) AS games_lost
           FROM sides AS own JOIN sides AS theirs USING (night, series)
           LEFT JOIN series ON (series.night, series.id) = (own.night, own.series)
           WHERE own.bot IN (SELECT value FROM json_each(:bot)) AND theirs.bot != own.bot
           GROUP BY opponent ORDER BY games_won - games_lost, opponent""",
        {"bot": json.dumps(results.names.all_of(bot)), "nights": json.dumps(nights)},
    )
    return [Rivalry(**row) for row in rows]


@dataclass(frozen=True)
class Difference:
    measure: str
    in_wins: float  # the mean of a game
    in_losses: float
    is_clear: bool  # chance alone would make any of the measures look so in 5 reports of 100 at most


@dataclass(frozen=True)
class Contrast:
    wins: int
    losses: int
    differences: list[Difference]  # none unless there are enough of both


def contrast(results: Results, bot: str, night: str | None = None, season: str | None = None) -> Contrast:
    """Over its latest games that were played out with no forfeit."""
    wanted = GameFilter(bot=bot, night=night, season=season, reason=Reason.PLAYED_OUT, public=True)
    wins: list[dict[str, float]] = []
    losses: list[dict[str, float]] = []
    for game in find_games(results, wanted, MOST_GAMES):
        name = results.names.among(game.bots, bot)
        if game.reason is not Reason.PLAYED_OUT or any(game.faults) or name not in game.bots:
            continue
        side = game.bots.index(name)
        if game.winner == name or game.places[side] == len(game.bots):
            with suppress(InputError, ValueError):  # a lost or damaged replay, which `verify` reports
                (wins if game.winner == name else losses).append(measures(read_replay(game.replay), side))
    return Contrast(len(wins), len(losses), differences(wins, losses))


def measures(replay: Replay, side: int) -> dict[str, float]:
    """Only up to the stock's last card. After that, winning and losing would themselves be the difference."""
    states, sides = positions(replay), replay.header.rules.sides
    end = next((number for number, state in enumerate(states) if not state.stock), len(states) - 1)
    own = [line for line in replay.moves[:end] if line.seat % sides == side]

    def held(number: int) -> list[Card]:
        return [card for hand in states[number].hands[side::sides] for card in hand]

    def is_trump(card: Card | None) -> bool:
        return card is not None and card.suit == states[0].trump_card.suit

    return {
        "opened the game": replay.header.opener % sides == side,
        "trumps dealt to it": sum(map(is_trump, held(0))),
        "bouts that it took": sum(line.move is MoveKind.TAKE for line in own),
        "trumps spent in attack": sum(
            is_trump(line.card) for line in own if line.move is not MoveKind.DEFEND
        ),
        "trumps spent in defence": sum(is_trump(line.card) for line in own if line.move is MoveKind.DEFEND),
        "cards held at the stock's end": len(held(end)),
        "trumps held at the stock's end": sum(map(is_trump, held(end))),
    }


def differences(wins: Sequence[dict[str, float]], losses: Sequence[dict[str, float]]) -> list[Difference]:
    """Welch's test, with the smaller group's degrees of freedom, and Bonferroni's share for each measure."""
    if (fewer := min(len(wins), len(losses))) < FEWEST_GAMES:
        return []
    reach = student_t(0.05 / len(wins[0]), fewer - 1)
    found = []
    for measure in wins[0]:
        won, lost = ([float(game[measure]) for game in games] for games in (wins, losses))
        error = math.sqrt(variance(won) / len(won) + variance(lost) / len(lost))
        found.append(
            Difference(measure, fmean(won), fmean(lost), abs(fmean(won) - fmean(lost)) > reach * error)
        )
    return found
