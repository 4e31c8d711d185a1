"""How long do a season's standings and ratings take, from a database of made-up results?

python -m benchmarks.standings
"""

import json
import random
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from itertools import combinations
from pathlib import Path

from referee.league.database import transaction
from referee.league.league import League
from referee.league.results.standings import season_table
from referee.records.formats import encode_line
from referee.scoring.ratings import rate, share_of
from referee.scoring.standings import Standing

_GAMES_IN_A_SERIES = 7


def made_up_league(folder: Path, bots: int, games: int) -> League:
    """As many round robins as it takes. Only the tables that standings read are filled."""
    league, chance = League.create(folder), random.Random(1)
    elos = {f"bot {number}": chance.gauss(0, 200) for number in range(bots)}
    pairs = list(combinations(elos, 2))
    with league.database() as db, transaction(db):
        for number, start in enumerate(range(0, games // _GAMES_IN_A_SERIES, len(pairs)), start=1):
            night, series_won = f"{number:03}-2030-01-01", Counter[str]()
            db.execute(
                "INSERT INTO nights (id, number, season, practice, committed, commitment, format, started, "
                "status, expected_series, records, revision) "
                "VALUES (?, ?, 'main', 0, 1, '', 'round-robin', '', 'finished', ?, 1, 1)",
                (night, number, len(pairs)),
            )
            for board, (first, second) in enumerate(pairs[: games // _GAMES_IN_A_SERIES - start]):
                first_wins = chance.random() < share_of(elos[first] - elos[second])
                winner, loser = (first, second) if first_wins else (second, first)
                series_won[winner] += 1
                finishes = json.dumps([[[winner, loser], 5], [[loser, winner], 2]])
                db.execute(
                    "INSERT INTO series VALUES (?, ?, 'round-robin', 1, 1, ?, ?, 'over', ?)",
                    (night, f"round-robin-1-{board}", board, winner, finishes),
                )
            for position, bot in enumerate(elos):
                row = encode_line(Standing(1, bot, series_won[bot], 0, 0, 0, 0)).decode()
                db.execute("INSERT INTO standings VALUES (?, ?, ?, '', ?)", (night, position, bot, row))
    return league


def season_seconds(sizes: Sequence[int], bots: int = 25) -> list[float]:
    """For a season of each number of games, the CPU time of its standings with ratings."""
    with tempfile.TemporaryDirectory() as folder:
        leagues = [made_up_league(Path(folder, str(games)), bots, games) for games in sizes]
        return _best_seconds([partial(season_table, league) for league in leagues])


def growth() -> float:
    """What 1,000,000 games cost, as a multiple of 100,000."""
    small, large = season_seconds([100_000, 1_000_000])
    return large / small


def rating_seconds(bots: int) -> float:
    """The CPU time of the ratings alone, after a round robin."""
    names = [f"bot {number}" for number in range(bots)]
    wins = {}
    for better, worse in combinations(names, 2):
        wins[better, worse], wins[worse, better] = 5, 2
    return _best_seconds([partial(rate, names, wins)], rounds=2)[0]


def _best_seconds(tasks: Sequence[Callable[[], object]], rounds: int = 7) -> list[float]:
    """The tasks take turns, so that noise falls on all alike. The first round also pays for imports."""
    best = [float("inf")] * len(tasks)
    for _ in range(rounds):
        for index, task in enumerate(tasks):
            began = time.thread_time()
            task()
            best[index] = min(best[index], time.thread_time() - began)
    return best


def main() -> None:
    held = []
    for bots in (25, 120):
        (seconds,) = season_seconds([50_000], bots)
        held.append(seconds < 0.2)
        print(f"50,000 games of {bots} bots: {seconds * 1000:.0f} ms (target: under 200 ms)", flush=True)
    ratio = growth()
    print(f"1,000,000 games against 100,000: {ratio:.1f}× (target: at most 11×)", flush=True)
    for bots in (200, 1_000):
        print(f"ratings after a round robin of {bots:,} bots: {rating_seconds(bots) * 1000:,.0f} ms")
    sys.exit(0 if all(held) and ratio <= 11 else 1)


if __name__ == "__main__":
    main()
