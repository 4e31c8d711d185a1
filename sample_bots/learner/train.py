"""Learns Durak from nothing by playing itself, and writes the result as a bot. Needs the `learn` extra.

    python train.py mybot
    referee match mybot random

The policy is one linear layer, and the method is REINFORCE: make the winner's moves likelier.
"""

import argparse
import json
import shutil
from pathlib import Path

import numpy as np

from referee.learn import env
from referee.sdk.encoding import ACTIONS, OBSERVATION_SIZE

STEP_SIZE = 0.01


def train(games: int) -> np.ndarray:
    durak, random = env(), np.random.default_rng(0)
    weights = np.zeros((len(ACTIONS), OBSERVATION_SIZE))
    for game in range(games):
        durak.reset(seed=game)
        decisions = {agent: [] for agent in durak.agents}
        for agent in durak.agent_iter():
            seen, reward, is_over, _, _ = durak.last()
            if is_over:
                for legal, surprise, present in decisions[agent]:
                    weights[legal[:, None], present] += STEP_SIZE * reward * surprise[:, None]
                durak.step(None)
                continue
            # Only whether a number is above 0 counts, which keeps all the inputs on one scale.
            legal, present = np.flatnonzero(seen["action_mask"]), np.flatnonzero(seen["observation"])
            scores = weights[legal[:, None], present].sum(axis=1)
            chances = np.exp(scores - scores.max())
            chances /= chances.sum()
            choice = np.argmax(scores + random.gumbel(size=len(legal)))  # a draw by those chances
            if len(legal) > 1:
                decisions[agent].append((legal, (legal == legal[choice]) - chances, present))
            durak.step(legal[choice])
    return weights


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="a new folder for the bot")
    parser.add_argument("--games", type=int, default=10_000)
    arguments = parser.parse_args()
    if arguments.folder.exists():
        parser.error(f"{arguments.folder} exists. Name a new folder for the bot.")
    arguments.folder.mkdir(parents=True)
    learnt = train(arguments.games)
    (arguments.folder / "weights.json").write_text(json.dumps(learnt.round(3).tolist()))
    (arguments.folder / "bot.toml").write_text('run = ["python3", "bot.py"]\n')
    shutil.copy(Path(__file__).with_name("bot.py"), arguments.folder)
