"""Plays the policy that train.py has learnt."""

import json
from pathlib import Path

from referee.sdk import Move, Request, serve
from referee.sdk.encoding import action_of, observation

WEIGHTS = json.loads(Path(__file__).with_name("weights.json").read_text())


def choose(request: Request) -> Move:
    present = [index for index, number in enumerate(observation(request.view)) if number]
    return max(
        request.legal_moves, key=lambda move: sum(WEIGHTS[action_of(move)][index] for index in present)
    )


if __name__ == "__main__":
    serve(choose)
