"""A rule that is given as the wrong kind of value is refused, and never guessed at."""

import pytest

from referee.durak import DECK, Card, Rules, Suit, beats, deal
from referee.learn import env
from referee.sdk.practice import Clock, play_games

WRONG = [
    *((key, "false") for key in ("transfer", "pile_on", "teams")),
    ("transfer", None),
    ("players", "3"),
    ("players", 2.5),
    ("attack_limit", True),
    ("attack_limit", "none"),
]


@pytest.mark.parametrize("make", [Rules, Rules.preset, env])
@pytest.mark.parametrize(("key", "value"), WRONG)
def test_it_is_refused_by_name(make, key, value):
    with pytest.raises(ValueError, match=f"^{key} must be .*, and not {value!r}$"):
        make(**{key: value})


def test_a_value_that_can_mean_only_one_thing_is_stored_as_a_replay_needs_it():
    assert repr(Rules(players=3.0, transfer=1)) == repr(Rules(players=3, transfer=True))


def test_what_beats_a_card_may_be_given_by_name():
    low, high = Card("6C"), Card("AC")
    assert (beats(low, high, Suit.SPADES), beats(low, high, Suit.SPADES, "any-card")) == (False, True)
    with pytest.raises(ValueError, match="anything"):
        beats(low, high, Suit.SPADES, "anything")


def test_a_deal_a_clock_and_practice_guess_at_nothing_either():
    with pytest.raises(ValueError, match="first_game must be True or False"):
        deal(DECK, 0, first_game="false")
    with pytest.raises(ValueError, match="Fuel"):
        Clock(meter="Fuel")
    with pytest.raises(TypeError, match="rules must be a Rules"):
        next(play_games(min, min, rules="podkidnoy"))
