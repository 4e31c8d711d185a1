import subprocess
import sys
from functools import partial
from random import Random

import numpy as np
import pytest
from pettingzoo.test import api_test, seed_test

from referee.durak import STOP, Move, Rules, view_of
from referee.learn import env
from referee.protocol.messages import decode_request, encode_request
from referee.sdk import position, request_for
from referee.sdk.encoding import ACTIONS, OBSERVATION_SIZE, action_mask, action_of, observation
from tests.command import CHECKOUT, referee_json

TABLES = [
    *(
        {"preset": preset, "players": players}
        for preset in ("classic", "perevodnoy")
        for players in (2, 3, 4, 5)
    ),
    {"preset": "podkidnoy", "teams": True},
]


@pytest.mark.filterwarnings("ignore:Observation")  # PettingZoo excuses only its own games for having a mask
@pytest.mark.parametrize("rules", TABLES, ids=str)
def test_pettingzoos_own_tests_pass(rules):
    api_test(env(**rules), num_cycles=150)
    seed_test(partial(env, **rules), num_cycles=50)


@pytest.mark.parametrize("rules", TABLES[::4], ids=str)
def test_an_agent_sees_what_a_bot_would_and_is_rewarded_by_its_place(rules):
    durak, random, rewards = env(**rules), Random(0), {}
    durak.reset(seed=1)
    for agent in durak.agent_iter():
        seen, rewards[agent], is_over, _, _ = durak.last()
        if not is_over:
            request = decode_request(encode_request(request_for(durak.position)))
            assert seen["observation"].tobytes() == observation(request.view)
            assert [ACTIONS[action] for action in np.flatnonzero(seen["action_mask"])] == request.legal_moves
        durak.step(None if is_over else random.choice(np.flatnonzero(seen["action_mask"])))
    places = [durak.position.places[durak.rules.side_of(seat)] for seat in range(durak.rules.players)]
    by_seat = [rewards[agent] for agent in durak.possible_agents]
    assert (sum(by_seat), max(by_seat) > 0) == (pytest.approx(0), True)
    assert (
        np.argsort(by_seat, kind="stable").tolist()
        == np.argsort([-place for place in places], kind="stable").tolist()
    )


def test_an_illegal_action_forfeits():
    durak = env()
    durak.reset(seed=0)
    offender = durak.agent_selection
    durak.step(action_of(STOP))
    assert (durak.rewards[offender], sum(durak.rewards.values()), all(durak.terminations.values())) == (
        -1,
        0,
        True,
    )


def test_the_layout_is_the_one_that_the_guide_gives():
    state = position("6C", "7C AS", trump_card="KS", table="8D 9D 8H", stock_size=1, rules=Rules())
    numbers = observation(view_of(state._replace(discards=frozenset(), picked_up=state.hands[0]), 1))
    planes = [np.flatnonzero(numbers[start : start + 36]).tolist() for start in range(0, 432, 36)]
    assert planes == [[4, 35], list(range(3, 36, 4)), [31], [10], [10], [9], [13], [], [0], [], [], []]
    assert list(numbers[432:]) == [2, 0, 0, 1, 0, 0, 1, 1, 1, 0, 0, 0, *[0] * 18, 1, 0, 0]
    moves = map(Move.parse, ["attack 6C", "defend 6C", "take", "stop", "transfer AS"])
    assert (np.flatnonzero(action_mask(moves)).tolist(), OBSERVATION_SIZE) == ([0, 36, 72, 73, 109], 465)


def test_the_example_learns_to_beat_the_random_bot_in_a_real_match(tmp_path):
    train = [sys.executable, CHECKOUT / "sample_bots/learner/train.py"]
    subprocess.run([*train, "trained", "--games", "400"], cwd=tmp_path, check=True)
    match = referee_json("match", "trained", "random", "--games", "30", "--seed", "learner", cwd=tmp_path)
    assert (match["score"][0] >= 24, match["forfeits"]) == (True, [0, 0])
