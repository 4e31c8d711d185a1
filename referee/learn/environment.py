"""The referee's own rules as a PettingZoo environment. An episode is one game, and an agent is a seat."""

from collections.abc import Sequence
from random import Random
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from pettingzoo import AECEnv

from referee.durak import DECK, IllegalMoveError, Rules, State, deal, view_of
from referee.learn.outcome import outcome_of
from referee.sdk.encoding import ACTIONS, LARGEST_NUMBER, OBSERVATION_SIZE, action_mask, observation

Observation = dict[str, NDArray[np.int8]]


class DurakEnv(AECEnv[str, Observation, int | None]):  # type: ignore[misc]
    metadata = {"name": "durak_v1", "render_modes": ["ansi", "human"], "is_parallelizable": False}  # noqa: RUF012

    def __init__(self, rules: Rules, render_mode: str | None = None) -> None:
        if render_mode not in (None, "ansi", "human"):
            raise ValueError(f'render_mode is "ansi", "human" or None, and not {render_mode!r}')
        self.rules, self.render_mode = rules, render_mode
        self.possible_agents = [f"player_{seat}" for seat in range(rules.players)]
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        # Each agent has spaces of its own, since they are seeded apart.
        self.action_spaces = {agent: spaces.Discrete(len(ACTIONS)) for agent in self._seats}
        self.observation_spaces = {agent: _observation_space() for agent in self._seats}
        self._random = Random()
        self.position: State  # with nothing hidden; there after the first reset

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        if seed is not None:
            self._random = Random(int(seed))
        deck, dealer = self._random.sample(DECK, len(DECK)), self._random.randrange(self.rules.players)
        self.position = deal(deck, dealer, self.rules, first_game=True)
        self.agents = list(self.possible_agents)
        self.agent_selection = self.agents[self.position.to_move]
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}

    def observe(self, agent: str) -> Observation:
        is_asked = agent == self.agent_selection and not self.terminations.get(agent, True)
        return {
            "observation": np.frombuffer(observation(view_of(self.position, self._seats[agent])), np.int8),
            "action_mask": np.frombuffer(
                action_mask(self.position.legal_moves() if is_asked else ()), np.int8
            ),
        }

    def step(self, action: int | None) -> None:
        """An illegal action forfeits the game, as at a league's table."""
        if self.terminations[self.agent_selection]:
            self._was_dead_step(action)
            return
        if action is None or not 0 <= action < len(ACTIONS):
            raise ValueError(f"an action is a whole number from 0 to {len(ACTIONS) - 1}, and not {action!r}")
        try:
            self.position = self.position.play(ACTIONS[action])
        except IllegalMoveError:
            forfeiter = self.rules.side_of(self.position.to_move)
            self._end([1 + (side == forfeiter) for side in range(self.rules.sides)])
            return
        if self.position.is_over:
            self._end(self.position.places)
        else:
            self.agent_selection = self.possible_agents[self.position.to_move]
        if self.render_mode == "human":
            self.render()

    def render(self) -> str | None:
        position = self.position
        piles = {"trump": [position.trump_card], "attacks": position.attacks, "defences": position.defences}
        hands = zip(self.possible_agents, map(sorted, position.hands), strict=True)
        text = "\n".join(f"{name}: {' '.join(map(str, cards))}" for name, cards in (*piles.items(), *hands))
        if self.render_mode != "human":
            return text
        print(text, end="\n\n")
        return None

    def close(self) -> None:
        pass

    def _end(self, places: Sequence[int]) -> None:
        self.rewards = {
            agent: outcome_of(self.rules.side_of(seat), places) for agent, seat in self._seats.items()
        }
        self.terminations = dict.fromkeys(self.agents, True)
        self._accumulate_rewards()


def _observation_space() -> spaces.Dict:
    return spaces.Dict(
        observation=spaces.Box(0, LARGEST_NUMBER, (OBSERVATION_SIZE,), np.int8),
        action_mask=spaces.Box(0, 1, (len(ACTIONS),), np.int8),
    )
