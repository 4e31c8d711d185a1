"""How often does the search bot beat greedy at 100 ms a move, and is it ever late?

    python -m benchmarks.strength [--games N] [--games-per-setting N] [--jobs N]

The bots run in the sandbox, with no bank. A game takes over a second of one core.
"""

import argparse
import sys
from dataclasses import dataclass

from referee.base.units import MILLISECOND
from referee.durak import Rules
from referee.replay.lines import Conditions
from referee.runner.match import play_match
from referee.runner.venue import Venue
from referee.scoring.clock import Clock

TARGET = 0.8
CLOCK = Clock(move_time_us=100 * MILLISECOND, bank_us=0)
# The target is for the default rules. Under these it must only keep to the rules and the clock.
OTHER_SETTINGS = {
    "beats=any-higher": Rules(beats="any-higher"),
    "beats=any-card": Rules(beats="any-card"),
    "ending=draw": Rules(ending="draw"),
    "attack_limit=6": Rules(attack_limit=6),
    "pile_on=true": Rules(pile_on=True),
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--games", type=int, default=1000, help="under the default rules")
    parser.add_argument(
        "--games-per-setting", type=int, default=40, help="under each other setting; 0 for none"
    )
    parser.add_argument("--jobs", type=int, help="the most tables at once")
    options = parser.parse_args()
    usual = measure_strength(options.games, Rules(), options.jobs)
    print(f"{'default rules':<18}{usual}; target {TARGET:.0%}", flush=True)
    forfeits = usual.forfeits
    for name, rules in OTHER_SETTINGS.items() if options.games_per_setting else ():
        strength = measure_strength(options.games_per_setting, rules, options.jobs)
        print(f"{name:<18}{strength}", flush=True)
        forfeits += strength.forfeits
    sys.exit(usual.wins < TARGET * usual.games or forfeits > 0)


if __name__ == "__main__":
    main()
