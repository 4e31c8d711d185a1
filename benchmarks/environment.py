"""How quickly does the environment step, beside PettingZoo's own Texas hold'em?

    python -m benchmarks.environment

Each takes random legal actions through PettingZoo's usual loop. They take turns, and the best round counts.
"""

import random
import time

import numpy as np
from pettingzoo import AECEnv
from pettingzoo.classic.rlcard_envs import texas_holdem

from referee.learn import env

_STEPS, _ROUNDS = 2_000, 5


def steps_per_second(game: AECEnv) -> float:
    steps, began = 0, time.process_time()
    while steps < _STEPS:
        game.reset()
        for _ in game.agent_iter():
            seen, _, is_over, is_cut_off, _ = game.last()
            game.step(None if is_over or is_cut_off else random.choice(np.flatnonzero(seen["action_mask"])))
            steps += 1
    return steps / (time.process_time() - began)


if __name__ == "__main__":
    games = {
        "two players": env(),
        "perevodnoy for five": env("perevodnoy", players=5),
        "texas_holdem": texas_holdem.env(),
    }
    rounds = [{name: steps_per_second(game) for name, game in games.items()} for _ in range(_ROUNDS)]
    best = {name: max(each[name] for each in rounds) for name in games}
    for name, speed in best.items():
        print(f"{name:20} {speed:8,.0f} steps a second {speed / best['texas_holdem']:6.2f}×")
    print("The target is 2×.")
