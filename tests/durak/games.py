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


_TABLES = [
    {"players": players, "transfer": transfer} for players in (2, 3, 4, 5) for transfer in (False, True)
]
# All but the table of two without transfer, each under both endings, with and without piling on.
EVERY_TABLE = [
    Rules(ending=ending, attack_limit=limit, pile_on=pile_on, **table)
    for table in [*_TABLES[1:], {"players": 4, "teams": True}]
    for ending, limit, pile_on in [
        ("first-out", None, False),
        ("first-out", 3, True),
        ("draw", 6, True),
        ("draw", None, False),
    ]
]


def under(settings):
    names = [" ".join(f"{key}={value}" for key, value in vars(each).items() if value) for each in settings]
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
