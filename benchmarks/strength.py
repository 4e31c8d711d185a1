"""How often does the search bot beat greedy at 250 ms a move, and is it ever late?

    python -m benchmarks.strength [--games N] [--games-per-setting N] [--jobs N]
                                  [--games-per-table N] [--table NAME]...

The bots run in the sandbox, with no bank. That is time for its full effort, about 0.3 s of a core a game.

And by how much does it beat greedy at each table? There it plays in this process, with greedy in all
other seats. It counts its effort in positions, so any machine plays the same games.
"""

import argparse
import sys
from dataclasses import dataclass

from referee.base.units import MILLISECOND
from referee.durak import Rules
from referee.durak.rules import Preset
from referee.records.lines import Conditions
from referee.runner.match import play_match
from referee.runner.venue import Venue
from referee.scoring.clock import Clock
from referee.scoring.match import DealPlaces
from referee.scoring.match_schedule import balanced_length
from referee.scoring.statistics import Mean
from referee.sdk.practice import play_games
from tests.samples.strategies import strategy_of

TARGET = 0.8
CLOCK = Clock(move_time_us=250 * MILLISECOND, bank_us=0)
# The target is for the default rules. Under these it must only keep to the rules and the clock.
OTHER_SETTINGS = {
    "beats=any-higher": Rules(beats="any-higher"),
    "beats=any-card": Rules(beats="any-card"),
    "ending=draw": Rules(ending="draw"),
    "attack_limit=6": Rules(attack_limit=6),
    "pile_on=true": Rules(pile_on=True),
}
TABLES = {
    **{
        f"{preset}, {players}": Rules.preset(preset, players=players)
        for preset in Preset
        for players in (2, 3, 4, 5)
    },
    **{f"{preset}, teams": Rules.preset(preset, teams=True) for preset in ("classic", "podkidnoy")},
}


@dataclass(frozen=True)
class Strength:
    games: int
    wins: int
    draws: int
    forfeits: int

    def __str__(self) -> str:
        return (
            f"won {self.wins:,} of {self.games:,} ({self.wins / self.games:.1%}), "
            f"drew {self.draws}, forfeited {self.forfeits}"
        )


def measure_strength(games: int, rules: Rules, jobs: int | None = None) -> Strength:
    conditions, venue = Conditions(rules, CLOCK), Venue(jobs=jobs)
    score = play_match(
        "search", "greedy", games=games, seed="strength", conditions=conditions, venue=venue
    ).score
    if score.forfeits[1]:
        sys.exit("Greedy forfeited, so the count of wins would mislead. Try a quieter machine.")
    return Strength(len(score.games), score.wins[0], score.draws, score.forfeits[0])


def mean_place(games: int, rules: Rules) -> Mean:
    deals = DealPlaces(rules.sides)
    played = play_games(
        strategy_of("search"),
        strategy_of("greedy"),
        balanced_length(games, rules.sides),
        seed="strength",
        rules=rules,
    )
    for deal in zip(*[played] * rules.sides, strict=True):
        deals.add([game.places for game in deal])
    return deals.mean_place(0)


def is_ahead_at(tables: list[str], games: int) -> bool:
    verdicts = []
    for name in tables:
        rules = TABLES[name]
        place, even = mean_place(games, rules), (rules.sides + 1) / 2
        verdicts.append(place.value + (place.error or 0) < even)
        print(
            f"{name:<18}mean place {place.value:.2f} ± {place.error or 0:.2f}; equals have {even:g}",
            flush=True,
        )
    return all(verdicts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--games", type=int, default=1000, help="under the default rules; 0 for none")
    parser.add_argument("--games-per-table", type=int, default=120, help="at each table; 0 for none")
    parser.add_argument(
        "--games-per-setting", type=int, default=40, help="under each other setting; 0 for none"
    )
    parser.add_argument("--table", action="append", choices=TABLES, help="only this table")
    parser.add_argument("--jobs", type=int, help="the most tables at once")
    options = parser.parse_args()
    holds = not options.games_per_table or is_ahead_at(options.table or list(TABLES), options.games_per_table)
    if options.games:
        usual = measure_strength(options.games, Rules(), options.jobs)
        print(f"{'default rules':<18}{usual}; target {TARGET:.0%}", flush=True)
        holds &= usual.wins >= TARGET * usual.games and not usual.forfeits
    for name, rules in OTHER_SETTINGS.items() if options.games_per_setting else ():
        strength = measure_strength(options.games_per_setting, rules, options.jobs)
        print(f"{name:<18}{strength}", flush=True)
        holds &= not strength.forfeits
    sys.exit(not holds)


if __name__ == "__main__":
    main()
