import json
import re

import pytest

from referee.durak import Rules, cards
from referee.replay.playback import positions
from referee.replay.writing import encode_body
from referee.web.storyboard import storyboard
from referee.web.viewer import game_script, viewer_page
from tests.web.games import MARKUP, Player, always_take, cheat_once_stuck, played


def cards_in(codes):
    return cards(" ".join(re.findall("..", codes)))


@pytest.mark.parametrize("rules", [Rules(), Rules(pile_on=True, ending="draw", attack_limit=6)])
def test_each_step_shows_the_position_that_the_rules_give(rules):
    replay = played(rules=rules)
    for step, state in zip(storyboard(replay).steps, positions(replay), strict=True):
        assert tuple(frozenset(cards_in(hand)) for hand in step.position.hands) == state.hands
        assert cards_in(step.position.attacks + step.position.defences) == state.attacks + state.defences
        assert step.position.stock_size == len(state.stock)


def test_house_rules_are_named_and_the_usual_ones_are_not():
    assert "pile_on = true" in storyboard(played(rules=Rules(pile_on=True))).facts
    assert not any("=" in fact for fact in storyboard(played()).facts)


def test_a_seat_knows_only_the_cards_that_the_other_was_seen_to_pick_up():
    steps = storyboard(played(second=Player(always_take))).steps
    assert steps[0].position.known == ("", "")
    taken = next(number for number, step in enumerate(steps) if step.says == "takes 1 card")
    assert steps[taken].position.known == ("", steps[taken - 1].card)


def test_a_forfeit_is_one_more_step_on_the_same_position():
    replay = played(second=Player(cheat_once_stuck), deal=3)
    *_, before, disputed = storyboard(replay).steps
    assert (disputed.disputed, disputed.seat, disputed.card) == (True, 1, replay.result.faults[1].card.code)
    assert disputed.position == before.position


def test_a_late_move_is_plotted_with_the_time_that_it_was_charged():
    assert storyboard(played(Player(late_from=5))).steps[-1].us == 6_310_000


def test_names_and_notes_cannot_end_the_element_that_holds_them():
    html = viewer_page(played(Player(note=MARKUP + "\u202e"), names=(MARKUP, "<!--")))
    assert "<img" not in html
    data = json.loads(re.search(r'id="storyboard">(.*?)</script>', html)[1])
    assert data["names"] == [MARKUP, "<!--"]
    assert MARKUP + "\\u202e" in {step.get("note") for step in data["steps"]}


def test_the_script_of_a_game_grows_as_its_replay_does():
    replay = played()
    assert len(game_script(replay)) < 2 * len(encode_body(replay))
