"""Seeded random games, under every combination of settings."""

import itertools
from random import Random

import pytest

from referee.durak import Beats, Ending, Rules, deal, shuffled_deck

EVERY_SETTING = [Rules(*values) for values in itertools.product(Beats, Ending, (None, 1, 6), (False, True))]
# Each value of each setting, for tests that cannot afford every combination.
EACH_SETTING = [
    Rules(),
    Rules(beats="any-higher", attack_limit=1),
    Rules(beats="any-card", ending="draw"),
    Rules(ending="draw", attack_limit=6, pile_on=True),
    Rules(pile_on=True),
]


def under(settings):
    names = [
        f"{each.beats} {each.ending} limit={each.attack_limit} pile_on={each.pile_on}" for each in settings
    ]
    return pytest.mark.parametrize("rules", settings, ids=names)


def random_game(seed, rules=None):
    """Each position, from the deal to the end."""
    random = Random(f"{seed} {rules}")
    state = deal(shuffled_deck(random.randbytes(8)), seed % 2, rules, first_game=seed % 3 == 0)
    yield state
    while not state.is_over:
        moves = state.legal_moves()
        # In every other game the players seldom take or stop, which makes for long bouts.
        state = state.play(random.choice(moves[:-1] * 4 * (seed % 2) + moves))
        yield state
