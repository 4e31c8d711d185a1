import json
import re
from itertools import pairwise

import pytest
from msgspec.structs import replace

from referee.api import positions
from referee.durak import Rules, cards, view_of
from referee.records.lines import encode_body
from referee.records.playback import Sight
from referee.web.viewer import game_script, storyboard, viewer_page
from tests.web.games import FIVE, MARKUP, TEAMS, Player, always_take, cheat_once_stuck, played


def cards_in(codes):
    return cards(" ".join(re.findall("..", codes)))


@pytest.mark.parametrize("rules", [Rules(), Rules(pile_on=True, ending="draw", attack_limit=6), FIVE, TEAMS])
def test_each_step_shows_the_position_that_the_rules_give(rules):
    replay = played(rules=rules)
    board = storyboard(replay)
    for step, state in zip(board.steps, positions(replay), strict=True):
        assert set(cards_in(board.discards)[: step.position.discarded]) == state.discards
        assert tuple(frozenset(cards_in(hand)) for hand in step.position.hands) == state.hands
        assert cards_in(step.position.attacks + step.position.defences) == state.attacks + state.defences
        assert step.position.stock_size == len(state.stock)


def test_house_rules_are_named_and_the_usual_ones_are_not():
    assert "pile_on = true" in storyboard(played(rules=Rules(pile_on=True))).facts
    assert not any("=" in fact for fact in storyboard(played()).facts)


def test_a_seat_knows_only_the_cards_that_the_other_was_seen_to_pick_up():
    steps = storyboard(played(None, Player(always_take))).steps
    assert steps[0].position.known == ["", ""]
    taken = next(number for number, step in enumerate(steps) if step.says == "takes 1 card")
    assert steps[taken].position.known == ["", steps[taken - 1].card]


def test_a_forfeit_is_one_more_step_on_the_same_position():
    replay = played(None, Player(cheat_once_stuck), deal=3)
    *_, before, disputed = storyboard(replay).steps
    assert [mark.words for mark in disputed.marks] == ["forfeit: illegal move"]
    assert (disputed.seat, disputed.private.card) == (1, replay.result.faults[1].card.code)
    assert disputed.position == before.position


def test_a_forfeit_in_mid_game_marks_the_first_move_that_the_referee_made():
    replay = played(None, Player(cheat_once_stuck), rules=FIVE)
    board = storyboard(replay)
    assert [number for number, step in enumerate(board.steps) if step.marks] == [replay.forfeited_move(1)]
    assert [step.by_referee for step in board.steps[1:]] == [line.by_referee for line in replay.moves]
    assert sorted(board.verdict.outcomes) == ["2nd", "3rd", "4th", "forfeits", "wins"]
    assert board.verdict.outcomes[1] == "forfeits"


def test_a_pile_that_was_added_to_is_counted_when_it_is_picked_up():
    replay = played(None, Player(always_take), rules=Rules(pile_on=True))
    held = [len(state.hands[1]) for state in positions(replay)]
    told = [re.search(r"Boris picks up (\d+)", step.then) for step in storyboard(replay).steps[1:]]
    assert [int(count[1]) if count else 0 for count in told] == [b - a for a, b in pairwise(held)]
    assert any(count and int(count[1]) > 1 for count in told)


@pytest.mark.parametrize("rules", [Rules(), TEAMS])
def test_a_file_for_one_seat_is_the_same_whatever_that_seat_could_not_know(rules):
    replay = played(Player(note="mine"), Player(cheat_once_stuck, note="theirs"), rules=rules, deal=3)
    deck, fault = list(replay.header.deck), replay.result.faults[1]
    unseen = [
        card
        for card in view_of(positions(replay)[-1], 0).unseen()
        if card.suit != deck[6 * rules.players].suit
    ]
    swapped = dict(zip(unseen, unseen[1:] + unseen[:1], strict=True))
    faults = tuple(each and replace(fault, card=unseen[0], detail="other") for each in replay.result.faults)
    other = replace(
        replay,
        header=replace(replay.header, deck=tuple(swapped.get(card, card) for card in deck)),
        moves=tuple(replace(line, note="x", charged_us=7) if line.seat else line for line in replay.moves),
        result=replace(replay.result, faults=faults),
    )
    assert viewer_page(other, Sight(0)) == viewer_page(replay, Sight(0))
    assert viewer_page(other) != viewer_page(replay)
    assert "mine" in viewer_page(replay, Sight(0))


def test_a_late_move_is_plotted_with_the_time_that_it_was_charged():
    assert storyboard(played(Player(late_from=5))).steps[-1].private.us == 6_310_000


def test_names_and_notes_cannot_end_the_element_that_holds_them():
    html = viewer_page(played(Player(note=MARKUP + "\u202e"), names=(MARKUP, "<!--")))
    assert "<img" not in html
    data = json.loads(re.search(r'id="storyboard">(.*?)</script>', html)[1])["game"]
    assert data["names"] == [MARKUP, "<!--"]
    assert MARKUP + "\\u202e" in {step.get("private", {}).get("note") for step in data["steps"]}


def test_the_script_of_a_game_grows_as_its_replay_does():
    replay = played()
    assert len(game_script(replay)) < 2 * len(encode_body(replay))
