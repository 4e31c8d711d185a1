"""Plays nights on a scoreboard, with made-up results."""

from referee.durak import Rules
from referee.durak.seating import alone_in
from referee.scoring.formats import Format
from referee.scoring.scoreboard import Scoreboard
from referee.scoring.series import GameResult, Point, Reason

# One letter for each game.
_GAMES = {
    "0": (0, Reason.PLAYED_OUT),
    "1": (1, Reason.PLAYED_OUT),
    "=": (None, Reason.DRAW),
    "v": (None, Reason.VOID),
    "t": (0, Reason.TIMEOUT),  # seat 1 is late
    "n": (0, Reason.NO_START),  # seat 1 does not start
    "m": (1, Reason.NO_START),
    "x": (None, Reason.NO_START),
}


def next_result(series, letter):
    game = series.next_game()
    return GameResult(game.number, game.attempt, game.dealer or 0, *_GAMES[letter])


def after(series, letters):
    for letter in letters:
        series = series.after(next_result(series, letter))
    return series


def play(scoreboard, series_id, letters):
    opened = []
    for letter in letters:
        opened += scoreboard.record(series_id, next_result(scoreboard.series[series_id], letter))
    return opened


def names(count):
    return [f"{number:03}" for number in range(1, count + 1)]


def better_seed_wins(series):
    """For `names`, and series to 1."""
    return "0" if series.bots[0] < series.bots[1] else "1"


def night(entrants, games_of=better_seed_wins, points=1, order=lambda waiting: None, **settings):
    """A whole night. `games_of(series)` gives its games as letters."""
    scoreboard = Scoreboard(entrants, Format(**settings), points)
    waiting = scoreboard.open_series()
    while waiting:
        order(waiting)
        series = waiting.pop()
        waiting += play(scoreboard, series.id, games_of(series))
    assert scoreboard.is_over
    return scoreboard


def larger_night(entrants, sides, places_of, points=1, point=Point.FIRST_OUT, parted=True, **settings):
    """A whole night at tables of three or more. `places_of(series)` gives the places in its next game."""
    scoreboard = Scoreboard(entrants, Format(**settings), points, point, Rules(players=sides), (), parted)
    while waiting := scoreboard.open_series():
        for series in waiting:
            places, game = tuple(places_of(series)), series.next_game()
            result = GameResult(game.number, game.attempt, 0, alone_in(1, places), Reason.PLAYED_OUT, places)
            scoreboard.record(series.id, result)
    return scoreboard


def scripted(**games):
    """As in `scripted(ab="00", ac="101")`, for bots whose names are one letter."""
    return lambda series: games["".join(series.bots)]


def table(scoreboard):
    return [(row.place, row.bot) for row in scoreboard.standings()]
