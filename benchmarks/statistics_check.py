"""Do the intervals cover the truth, and does the SPRT err as seldom as it says? A seeded simulation.

python -m benchmarks.statistics_check
"""

import math
import random
import sys
from collections import Counter
from collections.abc import Sequence
from itertools import product
from statistics import fmean
from typing import NamedTuple

from referee.durak import Rules
from referee.scoring.formats import Format, FormatKind
from referee.scoring.ratings import rate, share_of
from referee.scoring.scoreboard import Scoreboard
from referee.scoring.series import GameResult, Reason
from referee.scoring.statistics import Hypothesis, Pairs, Sprt
from tests.scoring.test_marks import coverage, paired

LUCK_OF_THE_DEAL = 0.15
"""One seat's gain in the chance to win, which the mirror of a deal cancels."""

_Finishes = Counter[tuple[str, ...]]


class Rate(NamedTuple):
    hits: int
    trials: int

    @property
    def share(self) -> float:
        return self.hits / self.trials

    def __str__(self) -> str:
        margin = 1.96 * math.sqrt(self.share * (1 - self.share) / self.trials)
        return f"{self.share:.1%} ± {margin:.1%} of {self.trials:,}"


def _places(elos: Sequence[float], chance: random.Random) -> tuple[int, ...]:
    """Each place goes to one of those that are left, with odds of ten to one for each 400 Elo."""
    left, order = list(range(len(elos))), []
    while len(left) > 1:
        order += chance.choices(left, [10 ** (elos[side] / 400) for side in left])
        left.remove(order[-1])
    return tuple([*order, *left].index(side) + 1 for side in range(len(elos)))


def simulate_night(
    elos: dict[str, float], schedule: Format, chance: random.Random, finishes: _Finishes, sides: int = 2
) -> None:
    """Play series to 5 between bots of known strength, and add the games to `finishes`."""
    scoreboard = Scoreboard(list(elos), schedule, points=5, rules=Rules(players=sides))
    waiting = [series.id for series in scoreboard.open_series()]
    while waiting:
        series_id = waiting.pop()
        bots = scoreboard.series[series_id].bots
        while game := scoreboard.series[series_id].next_game():
            places = _places([elos[bot] for bot in bots], chance)
            finishes[tuple(bot for _, bot in sorted(zip(places, bots, strict=True)))] += 1
            result = GameResult(game.number, 1, 0, places.index(1), Reason.PLAYED_OUT, places * (sides > 2))
            waiting += [series.id for series in scoreboard.record(series_id, result)]


def rating_coverage(
    bots: int, spread: float, schedule: Format, nights: int, leagues: int, sides: int = 2
) -> Rate:
    """How often a bot's 95% interval holds its true rating. `spread` is the ratings' standard deviation."""
    chance = random.Random(1)
    covered = 0
    for _ in range(leagues):
        elos = {f"bot {number}": chance.gauss(0, spread) for number in range(bots)}
        finishes = _Finishes()
        for _ in range(nights):
            simulate_night(elos, schedule, chance, finishes, sides)
        mean = fmean(elos.values())
        for bot, rating in rate(list(elos), finishes).items():
            covered += abs(rating.elo - (elos[bot] - mean)) <= rating.error
    return Rate(covered, bots * leagues)


def false_distinctions(bots: int, leagues: int, sides: int = 2) -> Rate:
    """How often two of many equal bots are told apart after a round robin."""
    chance = random.Random(2)
    elos = dict.fromkeys((f"bot {number}" for number in range(bots)), 0.0)
    told_apart = 0
    for _ in range(leagues):
        finishes = _Finishes()
        simulate_night(elos, Format(), chance, finishes, sides)
        told_apart += not rate(list(elos), finishes)["bot 0"].like_next
    return Rate(told_apart, leagues)


def _points_in_a_pair(elo: float, chance: random.Random) -> int:
    share = share_of(elo)
    luck = chance.uniform(-1, 1) * min(2 * LUCK_OF_THE_DEAL, share, 1 - share)
    return (chance.random() < share + luck) + (chance.random() < share - luck)


def match_coverage(elo: float, games: int, matches: int) -> Rate:
    """How often a match's 95% interval holds the true lead. One that gives no interval counts as a miss."""
    chance = random.Random(3)
    covered = 0
    for _ in range(matches):
        points = Counter(_points_in_a_pair(elo, chance) for _ in range(games // 2))
        estimate = Pairs((points[0], 0, points[1], 0, points[2])).estimate()
        assert estimate
        covered += estimate.error is not None and abs(estimate.elo - elo) <= estimate.error
    return Rate(covered, matches)


def sprt_errors(sprt: Sprt, truth: Hypothesis, tests: int) -> tuple[Rate, float]:
    """How often the wrong hypothesis is accepted, and the mean number of games."""
    chance = random.Random(4)
    elo = sprt.elo0 if truth is Hypothesis.H0 else sprt.elo1
    wrong = games = 0
    for _ in range(tests):
        pairs = Pairs()
        while not (accepted := sprt.accepted(pairs)):
            pairs = pairs.after(_points_in_a_pair(elo, chance))
        wrong += accepted is not truth
        games += 2 * pairs.total
    return Rate(wrong, tests), games / tests


def _judge(what: str, found: Rate, allowed: Sequence[float], remark: str = "") -> bool:
    held = allowed[0] <= found.share <= allowed[1]
    print(f"{'ok' if held else 'FAILED':6} {what}: {found}{remark}", flush=True)
    return held


def main() -> None:
    covering, erring, swiss = (0.925, 0.975), (0.025, 0.07), Format(FormatKind.SWISS)
    held = [
        _judge(f"ratings cover, {what}", rating_coverage(*league), covering)
        for what, league in {
            "4 bots, one round robin": (4, 200, Format(), 1, 2_000),
            "20 bots, one round robin": (20, 200, Format(), 1, 200),
            "20 bots far apart, one round robin": (20, 400, Format(), 1, 200),
            "10 bots, ten round robins": (10, 200, Format(), 10, 200),
            "64 bots, one Swiss": (64, 200, swiss, 1, 60),
            "32 like bots, one Swiss": (32, 100, swiss, 1, 100),
            "32 bots far apart, one Swiss": (32, 400, swiss, 1, 100),
            "20 bots, one gauntlet": (20, 200, Format(FormatKind.GAUNTLET, challenger="bot 0"), 1, 400),
        }.items()
    ]
    for sides in (3, 4, 5):
        held += [
            _judge(f"ratings cover at tables of {sides}, {what}", rating_coverage(*league, sides), covering)
            for what, league in {
                "8 bots, one round robin": (8, 200, Format(), 1, 200),
                "32 bots, one Swiss": (32, 200, swiss, 1, 50),
            }.items()
        ]
    held.append(_judge("equal bots are told apart", false_distinctions(8, 2_000), erring))
    for elo, games in ((0, 100), (100, 100), (35, 2_000), (400, 1_000)):
        held.append(
            _judge(f"match covers {elo} Elo in {games:,} games", match_coverage(elo, games, 4_000), covering)
        )
    lucks = {"alone": {}, "by the cards": {"by_cards": 0.8}, "by the deal": {"by_deal": 0.8}}
    for shares, (name, luck) in product(((0.4, 0.2), (0.22, 0.02), (0.6, 0.4)), lucks.items()):
        covered = Rate(round(2_000 * coverage(shares, 100, paired, trials=2_000, **luck)), 2_000)
        held.append(_judge(f"a mark covers at shares {shares}, with luck {name}", covered, (0.925, 0.985)))
    for sprt, tests in ((Sprt(), 1_000), (Sprt(0, 100), 4_000)):
        for truth in Hypothesis:
            errors, games = sprt_errors(sprt, truth, tests)
            what = f"SPRT [{sprt.elo0}, {sprt.elo1}] errs under {truth}"
            held.append(_judge(what, errors, erring, f", after {games:,.0f} games on average"))
    sys.exit(0 if all(held) else 1)


if __name__ == "__main__":
    main()
