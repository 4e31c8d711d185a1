"""What differs between the games that a bot won and those in which it came last."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from statistics import fmean, variance

from referee.base.errors import InputError
from referee.durak import Card, MoveKind
from referee.league.results.games import GameFilter, find_games
from referee.league.results.source import Results
from referee.records.lines import Replay
from referee.records.playback import positions
from referee.records.replay import read_replay
from referee.scoring.series import Reason
from referee.scoring.statistics import student_t

MOST_GAMES = 1000
FEWEST_GAMES = 10
"""Of wins, and of losses. With fewer, the spread is too poorly known to call any difference clear."""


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
