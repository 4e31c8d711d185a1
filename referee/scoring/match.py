"""The score of a match. Bots are numbered in the order in which they were named, wherever they sat.

Among three or more bots its unit is a deal, played once with each bot in each seat.
"""

from bisect import bisect, insort
from collections import Counter, defaultdict
from collections.abc import Sequence
from math import comb
from typing import NamedTuple

from referee.scoring.match_schedule import deal_of, seating_of
from referee.scoring.series import GameResult, Reason, shared_evenly
from referee.scoring.statistics import FEWEST_DEALS, Hypothesis, Mean, Pairs, Sprt, mean_of


class MatchGame(NamedTuple):
    number: int
    attempt: int
    winner: int | None
    reason: Reason
    places: tuple[int, ...]  # by bot


class MatchScore:
    """Counts games as they end, but those that may end the match in the order of the schedule.

    So the end does not depend on the tables, and short games do not bias a test's stop.
    """

    def __init__(self, planned: int, sprt: Sprt | None = None, bots: int = 2) -> None:
        self.planned = planned
        self.sprt = sprt
        self.games: list[MatchGame] = []  # by number
        self.forfeits = [0] * bots
        self.pairs = Pairs()  # between two bots
        self.deals = DealPlaces(bots)
        self.accepted: Hypothesis | None = None
        self.ended_by_no_start = False
        self.waiting: dict[int, GameResult] = {}  # by number: played, and not counted before the earlier ones
        self._bots = range(bots)
        self._open_deals: dict[int, list[MatchGame]] = {}

    @property
    def wins(self) -> list[int]:
        return [sum(game.winner == bot for game in self.games) for bot in self._bots]

    @property
    def draws(self) -> int:
        """The games that nobody won alone."""
        return sum(game.winner is None and game.reason is not Reason.NO_START for game in self.games)

    @property
    def played(self) -> int:
        """With the games that wait for an earlier one before they are counted."""
        return len(self.games) + len(self.waiting)

    @property
    def win_rate(self) -> float | None:
        """The first bot's. Those who share a first place share the game: half each, for a draw."""
        won = sum(1 / game.places.count(1) for game in self.games if game.places[0] == 1)
        return won / len(self.games) if self.games else None

    @property
    def strongest(self) -> int | None:
        """The bot that the games show to be stronger than each of the others, or that the test accepts."""
        if self.ended_by_no_start:
            return None
        if self.sprt:
            return 0 if self.accepted is Hypothesis.H1 else None
        return next((bot for bot in self._bots if len(self.behind(bot)) == len(self._bots) - 1), None)

    def behind(self, bot: int) -> list[int]:
        """The bots whose places are worse than this one's, beyond chance."""
        if len(self._bots) == 2:
            return [other for other in self._bots if other != bot == self.pairs.stronger()]
        return [other for other in self._bots if self.deals.is_ahead(bot, other)]

    def place_counts(self, bot: int) -> list[int]:
        """How often it came first, second, and so on."""
        return [sum(game.places[bot] == 1 + ahead for game in self.games) for ahead in self._bots]

    @property
    def is_over(self) -> bool:
        return len(self.games) == self.planned or self.accepted is not None or self.ended_by_no_start

    def has_counted(self, number: int) -> bool:
        return bisect(self.games, (number,)) < bisect(self.games, (number + 1,))

    def record(self, result: GameResult) -> None:
        if result.reason is Reason.VOID:
            return
        if self.sprt or result.reason is Reason.NO_START:
            self.waiting[result.number] = result
        elif not self.is_over:
            self._count(result)
        while not self.is_over and (due := self._due()):
            if self._count(due) and self.sprt:
                self.accepted = self.sprt.accepted(self.pairs)

    def stop(self) -> None:
        """The earlier games will never come, so those that wait for them count now. They decide no test."""
        while self.waiting and not self.is_over:
            self._count(self.waiting[min(self.waiting)])

    def _due(self) -> GameResult | None:
        """The first game that waits, if all before it are counted."""
        first = min(self.waiting, default=0)
        return self.waiting[first] if bisect(self.games, (first,)) == first - 1 else None

    def _count(self, result: GameResult) -> bool:
        """Returns whether the game completes its deal."""
        bots = len(self._bots)
        seating, by_side = seating_of(result.number, bots), result.places_among(bots)
        winner = None if result.winner is None else seating[result.winner]
        places = tuple(by_side[seating.index(bot)] for bot in self._bots)
        game = MatchGame(result.number, result.attempt, winner, result.reason, places)
        self.waiting.pop(game.number, None)
        insort(self.games, game)
        for side, bot in enumerate(seating):
            self.forfeits[bot] += result.is_forfeit_by(side)
        self.ended_by_no_start = result.reason is Reason.NO_START
        deal = self._open_deals.setdefault(deal_of(game.number, bots), [])
        deal.append(game)
        if len(deal) < bots or self.ended_by_no_start:
            return False
        del self._open_deals[deal_of(game.number, bots)]
        self.deals.add([one.places for one in deal])
        if bots == 2:
            self.pairs = self.pairs.after(sum(0.5 if one.winner is None else one.winner == 0 for one in deal))
        return True


def shares_by_deal(scores: Sequence[MatchScore]) -> Counter[float]:
    """What the first bot took of each deal that it has played from both seats against every opponent.

    One deal's luck bears on all its games, so it is the deals that an interval may take for independent.
    """
    points = defaultdict[int, list[float]](list)
    for game in (game for score in scores for game in score.games if game.reason is not Reason.NO_START):
        points[deal_of(game.number, 2)].append(0.5 if game.winner is None else game.winner == 0)
    return Counter(sum(won) / len(won) for won in points.values() if len(won) == 2 * len(scores))


class DealPlaces:
    """Each bot's mean place in each complete deal."""

    def __init__(self, bots: int) -> None:
        self._bots = bots
        self._deals: Counter[tuple[float, ...]] = Counter()

    @property
    def total(self) -> int:
        return self._deals.total()

    def add(self, games: Sequence[Sequence[int]]) -> None:
        """The places, by bot, in each game of one deal."""
        by_bot = zip(*map(shared_evenly, games), strict=True)
        self._deals[tuple(sum(places) / len(games) for places in by_bot)] += 1

    def mean_place(self, bot: int) -> Mean | None:
        """None before the first deal is complete."""
        return mean_of((places[bot], count) for places, count in self._deals.items())

    def is_ahead(self, bot: int, other: int) -> bool:
        """Beyond chance. Among equals, 5 matches in 100 at most would find any bot ahead of any other."""
        leads = ((places[other] - places[bot], count) for places, count in self._deals.items())
        lead = mean_of(leads, doubt=0.05 / comb(self._bots, 2))
        return lead is not None and self.total >= FEWEST_DEALS and lead.value > (lead.error or 0)
